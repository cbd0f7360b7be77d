package install_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/slurm/conffile"
)

const (
	prologs     = "opt/slurm/etc/scripts/prolog.d"
	healthCheck = prologs + "/90_pcluster_health_check_manager"
	linkTarget  = "opt/slurm/etc/pcluster/.slurm_plugin/scripts/prolog.d/90_pcluster_health_check_manager"
)

// newParallelCluster has a prolog of ParallelCluster's and one of the site's, each of which says that it ran.
func newParallelCluster(t *testing.T) *headNode {
	h := newHeadNode(t, "24.11.5", plainConf+"Prolog=/"+prologs+"/*\n")
	for name, says := range map[string]string{linkTarget: "theirs", prologs + "/50_pcluster_mounts": "site"} {
		h.write(name, "#!/bin/sh\necho "+says+"\n")
		must(t, os.Chmod(h.path(name), 0o755))
	}
	h.linkHealthCheck()
	h.write("etc/slurm/nodewake.conf", "# Written by nodewake\nNodeName=q-dy-[1-3] State=CLOUD\nNodeName=q-dy-cr-2-[1] State=CLOUD\n")
	return h
}

func (h *headNode) linkHealthCheck() {
	must(h.t, os.RemoveAll(h.path(healthCheck)))
	must(h.t, os.Symlink(h.path(linkTarget), h.path(healthCheck)))
}

// wantPrologs runs them as a node's slurmd would.
func (h *headNode) wantPrologs(node, want string) {
	h.t.Helper()
	var said []string
	for _, path := range conffile.Matches(h.path(prologs + "/*")) {
		cmd := exec.Command(path)
		cmd.Env = []string{"SLURMD_NODENAME=" + node}
		out, err := cmd.Output()
		must(h.t, err)
		said = append(said, strings.Fields(string(out))...)
	}
	if got := strings.Join(said, " "); got != want {
		h.t.Errorf("on %s the prologs said %q, want %q", node, got, want)
	}
}

func TestParallelClustersPrologSkipsOnlyOurNodes(t *testing.T) {
	for name, arrange := range map[string]func(*headNode){
		"a link": func(*headNode) {},
		"an edited copy": func(h *headNode) {
			must(h.t, os.Rename(h.path(linkTarget), h.path(healthCheck)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newParallelCluster(t)
			arrange(h)
			before := h.files()
			delete(before, "etc/slurm/nodewake.conf")

			must(t, h.install())
			h.wantPrologs("q-dy-2", "site")
			h.wantPrologs("q-dy-cr-2", "site theirs")
			installed := h.files()
			must(t, h.install())
			h.wantFiles(installed)

			h.replace(slurmConf, "\nProlog=", "\n#Prolog=")
			must(t, h.install())
			before[slurmConf] = strings.Replace(before[slurmConf], "\nProlog=", "\n#Prolog=", 1)
			must(t, h.uninstall())
			h.wantFiles(before)
		})
	}
}

// The same goes for a head node that an earlier release joined.
func TestALostGuardComesBackWithoutARestart(t *testing.T) {
	h := newParallelCluster(t)
	must(t, h.install())
	h.linkHealthCheck()
	h.calls()
	must(t, h.install())
	h.wantPrologs("q-dy-2", "site")
	if calls := h.calls(); strings.Contains(calls, "restart slurmctld") {
		t.Errorf("it ran:\n%s", calls)
	}
}

func TestAFailedInstallPutsTheLinkBack(t *testing.T) {
	h := newParallelCluster(t)
	before := h.files()
	h.steer("fails", "systemctl enable nodewake-agent.service")
	wantError(t, h.install(), "everything was put back")
	h.wantFiles(before)
}

func TestAGuardThatCantTellDrainsNoNode(t *testing.T) {
	h := newParallelCluster(t)
	must(t, h.install())
	must(t, os.RemoveAll(h.path("etc/slurm")))
	h.wantPrologs("q-dy-2", "site")
}

// An earlier release's uninstall knows nothing of guards.
func TestAGuardThatOutlivesNodewakeRunsTheScript(t *testing.T) {
	h := newParallelCluster(t)
	must(t, h.install())
	must(t, os.Remove(filepath.Join(h.path("etc/slurm"), "nodewake.conf")))
	h.wantPrologs("q-dy-cr-2", "site theirs")
}
