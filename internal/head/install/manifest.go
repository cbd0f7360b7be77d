package install

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/nodewake/nodewake/internal/head/hook"
)

// Unit is the agent's systemd service.
const Unit = "nodewake-agent.service"

const (
	manifestFormat = 1
	includeName    = "nodewake.conf"
)

// Root is the folder that nodewake's own files go under. Empty is /.
type Root string

func (r Root) path(path string) string { return filepath.Join(cmp.Or(string(r), "/"), path) }

// contains says whether a path is within the folder.
func (r Root) contains(path string) bool { return strings.HasPrefix(path, string(r)+"/") }

// ManifestFile is outside the state folder, which SlurmUser can write: root acts on what it says.
func (r Root) ManifestFile() string { return r.path("etc/nodewake/install.json") }

// EnvFile is the admin's own variables for the agent.
func (r Root) EnvFile() string { return r.path("etc/nodewake/agent.env") }

func (r Root) unitFile() string { return r.path("etc/systemd/system/" + Unit) }
func (r Root) dropIn() string   { return r.path("etc/systemd/system/slurmctld.service.d/nodewake.conf") }
func (r Root) stateDir() string { return r.path(hook.DefaultStateDir) }
func (r Root) hookDir() string  { return r.path("usr/local/libexec/nodewake") }
func (r Root) backups() string  { return r.path("var/backups/nodewake") }

// Settings are the admin's choices. A later run keeps those that it isn't given.
type Settings struct {
	Cluster    string `json:"cluster"`
	Region     string `json:"region"`
	AWSProfile string `json:"aws_profile,omitempty"`
	SlurmConf  string `json:"slurm_conf"`

	// Configless, SharedDir and SyncCommand are the ways for the config to reach other hosts.
	Configless  bool   `json:"configless,omitempty"`
	SharedDir   string `json:"shared_dir,omitempty"`
	SyncCommand string `json:"sync_command,omitempty"`

	SelectTypeParameters string `json:"select_type_parameters,omitempty"`
	RestartCommand       string `json:"restart_command"`
	// Controller is this host's SlurmctldHost, where its host name doesn't say.
	Controller string   `json:"controller,omitempty"`
	AgentArgs  []string `json:"agent_args,omitempty"`
}

// Manifest is what install did on one host.
type Manifest struct {
	Format   int      `json:"format"`
	Settings Settings `json:"settings"`
	// Program is the path of nodewake. Its digest tells an upgrade from a run that changes nothing.
	Program       string `json:"program"`
	ProgramSHA256 string `json:"program_sha256"`
	UnitFile      string `json:"unit_file"`
	StateDir      string `json:"state_dir"`
	IncludeFile   string `json:"include_file"`
	// Hooks has our script for each key of slurm.conf.
	Hooks        map[string]string `json:"hooks"`
	SitePrograms SitePrograms      `json:"site_programs,omitempty"`
	// Files has the SHA-256 of each hook and of the unit, as written.
	Files map[string]string `json:"files"`
	// Guards are in the place of ParallelCluster's prologs and epilogs.
	Guards []string `json:"guards,omitempty"`
	// CreatedGresConf says that the site had none.
	CreatedGresConf bool `json:"created_gres_conf,omitempty"`
}

// ReadManifest says whether nodewake is installed, and how.
func ReadManifest(root Root) (m Manifest, installed bool, err error) {
	data, err := os.ReadFile(root.ManifestFile())
	if errors.Is(err, fs.ErrNotExist) {
		return m, false, nil
	} else if err != nil {
		return m, false, err
	}
	if err := json.Unmarshal(data, &m); err != nil || m.Format == 0 {
		return m, false, fmt.Errorf("%s is damaged; delete it, and run nodewake install with all its flags again", root.ManifestFile())
	}
	if m.Format > manifestFormat {
		return m, false, fmt.Errorf("%s has format %d, but this version reads up to %d; use the version that wrote it", root.ManifestFile(), m.Format, manifestFormat)
	}
	return m, true, nil
}

// FindSlurmConf looks where Slurm's packages and ParallelCluster put it.
func FindSlurmConf(root Root) (string, error) {
	if path := os.Getenv("SLURM_CONF"); path != "" && root == "" {
		return filepath.Abs(path)
	}
	folders := []string{"/etc/slurm", "/opt/slurm/etc", "/usr/local/etc"}
	for _, folder := range folders {
		path := root.path(folder + "/slurm.conf")
		if _, err := os.Stat(path); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("there is no slurm.conf in %s; give its path with --slurm-conf", strings.Join(folders, ", "))
}

// includeFile is beside slurm.conf unless the site shares another folder.
func (s Settings) includeFile() string {
	return filepath.Join(cmp.Or(s.SharedDir, filepath.Dir(s.SlurmConf)), includeName)
}

func (s Settings) validate(root Root, earlier Manifest) error {
	for flag, text := range map[string]string{"--root": string(root), "--shared-dir": s.SharedDir, "--select-type-parameters": s.SelectTypeParameters} {
		if strings.ContainsFunc(text, func(c rune) bool {
			return unicode.IsSpace(c) || unicode.IsControl(c) || strings.ContainsRune(`#"\%*`, c)
		}) {
			return fmt.Errorf(`%s %q can't go into slurm.conf; give one without blanks or any of #"\%%*`, flag, text)
		}
	}
	if earlier.Format == 0 {
		return nil
	}
	if was := earlier.Settings; was.Cluster != s.Cluster || was.Region != s.Region {
		return fmt.Errorf("this host serves cluster %s in %s, which would lose sight of its instances; run nodewake uninstall first", was.Cluster, was.Region)
	}
	if earlier.IncludeFile != s.includeFile() {
		return fmt.Errorf("nodewake's nodes are in %s, and can't move to %s while in use; run nodewake uninstall first", earlier.IncludeFile, s.includeFile())
	}
	return nil
}
