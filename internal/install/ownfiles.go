package install

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/nodewake/nodewake/internal/slurmconf"
	"github.com/nodewake/nodewake/internal/spool"
)

// folders are SlurmUser's. The socket that the agent makes there takes their group.
func (s *site) folders() []folder {
	return slices.DeleteFunc([]folder{
		{s.Root.stateDir(), 0o750 | fs.ModeSetgid, s.owner},
		{spool.In(s.Root.stateDir()).Dir(), 0o750 | fs.ModeSetgid, s.owner},
	}, folder.isRight)
}

func (s *site) draftOwnFiles() error {
	err := s.draft.put(s.Root.unitFile(), ownFile, s.unit(), 0o644)
	for _, key := range hookKeys() {
		// Slurm turns power saving off if a hook is group-writable.
		err = errors.Join(err, s.draft.put(s.Root.hook(key), ownFile, s.hookScript(key), 0o755))
	}
	include, readErr := readContent(s.includeFile())
	if !strings.Contains(include.text, "NodeName=") {
		// The agent adds the policies, with all its checks.
		include.text = string(slurmconf.Render(nil))
		err = errors.Join(err, s.draft.put(s.includeFile(), includedFile, include.text, 0o644))
	}
	if _, missing := os.Stat(gresFileOf(s.includeFile())); missing != nil {
		err = errors.Join(err, s.draft.put(gresFileOf(s.includeFile()), includedFile, string(slurmconf.Gres([]byte(include.text))), 0o644))
	}
	return errors.Join(err, readErr)
}

func gresFileOf(includeFile string) string {
	return filepath.Join(filepath.Dir(includeFile), slurmconf.GresFile)
}

func (s *site) unit() string {
	command := []string{
		s.Program, "agent", "--state-dir=" + s.Root.stateDir(), "--include-file=" + s.includeFile(),
		"--restart-command=" + s.RestartCommand, "--reconfigure",
	}
	if s.SyncCommand != "" {
		command = append(command, "--sync-command="+s.SyncCommand)
	}
	if s.Controller != "" {
		command = append(command, "--controller="+s.Controller)
	}
	command = append(command, s.AgentArgs...)
	for i, word := range command {
		if i > 0 { // systemd expands no variable in the program's own path.
			word = strings.ReplaceAll(word, "$", "$$")
		}
		command[i] = unitWord(word)
	}
	var environment strings.Builder
	for _, variable := range []string{
		"NODEWAKE_CLUSTER=" + s.Cluster, "AWS_REGION=" + s.Region, "AWS_PROFILE=" + s.AWSProfile, "SLURM_CONF=" + s.SlurmConf, "PATH=" + unitPath(),
	} {
		if !strings.HasSuffix(variable, "=") {
			environment.WriteString("Environment=" + unitWord(variable) + "\n")
		}
	}
	return ownHeader + `[Unit]
Description=nodewake agent, which links Slurm to the cluster's stack
Wants=network-online.target
After=network-online.target remote-fs.target slurmctld.service
StartLimitIntervalSec=0

[Service]
# Naming the user sets HOME, where the AWS SDK looks for profiles.
User=root
` + environment.String() + "EnvironmentFile=-" + s.Root.EnvFile() + "\nExecStart=" + strings.Join(command, " ") + `
Restart=always
RestartSec=1

[Install]
WantedBy=multi-user.target
`
}

// unitWord quotes text so that systemd reads it back unchanged.
func unitWord(text string) string {
	text = strings.ReplaceAll(text, "%", "%%")
	if quoted := strconv.Quote(text); quoted != `"`+text+`"` || strings.ContainsAny(text, " ';") || text == "" {
		return quoted
	}
	return text
}

// unitPath is systemd's own, and wherever Slurm's commands are.
func unitPath() string {
	folders := []string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"}
	for _, program := range []string{"slurmctld", "scontrol"} {
		if path, err := exec.LookPath(program); err == nil && !slices.Contains(folders, filepath.Dir(path)) {
			folders = slices.Insert(folders, 0, filepath.Dir(path))
		}
	}
	return strings.Join(folders, ":")
}

func (s *site) draftManifest() error {
	gres, err := s.draft.file(gresConfOf(s.SlurmConf))
	if err != nil {
		return err
	}
	m := Manifest{
		Format: manifestFormat, Settings: s.Settings, Program: s.Program,
		UnitFile: s.Root.unitFile(), StateDir: s.Root.stateDir(), IncludeFile: s.includeFile(),
		Hooks: map[string]string{}, SitePrograms: s.programs, Files: map[string]string{s.Root.unitFile(): digest(s.unit())},
		CreatedGresConf: s.earlier.CreatedGresConf || !gres.before.exists,
	}
	for _, key := range hookKeys() {
		m.Hooks[key], m.Files[s.Root.hook(key)] = s.Root.hook(key), digest(s.hookScript(key))
	}
	if m.ProgramSHA256, err = digestFile(s.Program); err != nil {
		return err
	}
	data, err := json.MarshalIndent(m, "", "  ")
	return errors.Join(err, s.draft.put(s.Root.ManifestFile(), ownFile, string(data)+"\n", 0o644))
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func digestFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}
