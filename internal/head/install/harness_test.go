package install_test

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/head/install"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

const plainConf = "SelectType=select/cons_tres\nNodeName=metal[1-2]\nPartitionName=metal Nodes=metal[1-2]\n"

// fakeCommands stands in for Slurm's commands and systemctl. Files in its folder steer it.
const fakeCommands = `#!/bin/sh
cd "${0%/*}"
name=${0##*/}
case "$name $*" in
"slurmctld -V") echo "slurm $(cat release)" ;;
"scontrol ping") [ -e down ] || echo "Slurmctld(primary) at head is UP" ;;
"scontrol show config") echo "SelectType = select/cons_tres"; cat running ;;
*"show partitions") echo "PartitionName=metal State=$(cat state)" ;;
*"show nodes") cat nodes ;;
squeue*) ;;
*)
	echo "$name $*" >>calls
	[ "$name $*" != "$(cat fails)" ] || exit 1
	case "$*" in
	"restart slurmctld")
		grep -i '^ResumeProgram=' $SLURM_CONF >running; echo UP >state; rm -f down
		! grep -qf fatal $SLURM_CONF || touch down ;;
	update*) echo ${3#State=} >state ;;
	esac
esac
`

// headNode is a host whose files are all under one folder.
type headNode struct {
	t        *testing.T
	bin      string
	host     install.Host
	settings install.Settings
	notes    string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newHeadNode(t *testing.T, release, conf string) *headNode {
	h := &headNode{t: t, bin: t.TempDir()}
	for name, text := range map[string]string{
		"slurmctld": fakeCommands, "scontrol": fakeCommands, "squeue": fakeCommands, "systemctl": fakeCommands, "nodewake": "#!/bin/sh\necho \"$@\"\n",
		"release": release, "state": "UP", "running": "", "fails": "", "fatal": "", "calls": "",
	} {
		h.steer(name, text)
	}
	h.showNode("metal1", "IDLE")
	t.Setenv("PATH", h.bin+":/usr/bin:/bin")
	h.host = install.Host{
		Root: install.Root(t.TempDir()), Env: os.Environ(), Systemctl: h.bin + "/systemctl", Live: true, Patience: time.Minute, Program: h.bin + "/nodewake",
	}
	h.host.Sleep = func(d time.Duration) { h.steer("calls", h.calls()+"sleep "+d.String()+"\n") }
	h.settings = install.Settings{
		Cluster: "eda", Region: "us-east-1", SlurmConf: h.path(slurmConf), Configless: true, RestartCommand: h.bin + "/systemctl restart slurmctld",
	}
	me, err := user.Current()
	must(t, err)
	h.write(slurmConf, "SlurmUser="+me.Username+"\n"+conf)
	return h
}

const slurmConf = "etc/slurm/slurm.conf"

func (h *headNode) steer(name, text string) {
	must(h.t, os.WriteFile(filepath.Join(h.bin, name), []byte(text), 0o755))
}

func (h *headNode) showNode(name, state string) {
	h.steer("nodes", fmt.Sprintf("NodeName=%s\n   CPUAlloc=0\n   State=%s\n", name, state))
}

// calls returns the commands that changed something since it was last called.
func (h *headNode) calls() string {
	text, err := os.ReadFile(filepath.Join(h.bin, "calls"))
	must(h.t, err)
	h.steer("calls", "")
	return string(text)
}

func (h *headNode) path(name string) string { return filepath.Join(string(h.host.Root), name) }

func (h *headNode) write(name, text string) {
	must(h.t, os.MkdirAll(filepath.Dir(h.path(name)), 0o755))
	must(h.t, os.WriteFile(h.path(name), []byte(text), 0o644))
}

func (h *headNode) read(name string) string {
	h.t.Helper()
	text, err := os.ReadFile(h.path(name))
	must(h.t, err)
	return strings.ReplaceAll(string(text), string(h.host.Root), "")
}

func (h *headNode) replace(name, old, with string) {
	h.t.Helper()
	text, err := os.ReadFile(h.path(name))
	must(h.t, err)
	wantIn(h.t, string(text), old)
	h.write(name, strings.Replace(string(text), old, with, 1))
}

func (h *headNode) withPolicy(text string) {
	docs, err := policy.Read(catalog.Builtin(), policy.File{Name: "p.json", Data: []byte(text)})
	must(h.t, err)
	h.host.Policies = []policy.Partition{docs[0].Partition}
}

func (h *headNode) apply(cs *install.Changeset, err error) error {
	if err != nil {
		return err
	}
	h.notes = strings.Join(cs.Notes, "\n")
	return cs.Apply(h.t.Context(), io.Discard)
}

func (h *headNode) install() error {
	return h.apply(install.Install(h.t.Context(), h.host, h.settings))
}

func (h *headNode) uninstall() error {
	manifest, installed, err := install.ReadManifest(h.host.Root)
	if err != nil || !installed {
		h.t.Fatalf("there is no manifest: %v", err)
	}
	return h.apply(install.Uninstall(h.t.Context(), h.host, manifest))
}

// files has every file's mode and text, but for the backups.
func (h *headNode) files() map[string]string {
	files := map[string]string{}
	must(h.t, fs.WalkDir(os.DirFS(string(h.host.Root)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasPrefix(name, "var/backups/") {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			files[name] = info.Mode().String() + "\n" + h.read(name)
		}
		return err
	}))
	return files
}

func (h *headNode) wantFiles(want map[string]string) {
	h.t.Helper()
	if diff := cmp.Diff(want, h.files()); diff != "" {
		h.t.Errorf("files differ (-want +got):\n%s", diff)
	}
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	wantIn(t, fmt.Sprint(err), parts...)
}
