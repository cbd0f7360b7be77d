package install_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/head/install"
)

func TestAFailureAtAnyStepPutsAllBack(t *testing.T) {
	for _, failing := range []string{"systemctl copy", "scontrol reconfigure", "systemctl enable nodewake-agent.service", "systemctl restart nodewake-agent.service"} {
		h := newHeadNode(t, "22.05.8", plainConf)
		h.settings.SyncCommand = h.bin + "/systemctl copy"
		h.steer("fails", failing)
		before := h.files()
		wantError(t, h.install(), failing)
		h.wantFiles(before)
	}
}

func TestTheOldFilesReturnIfSlurmctldDoesNot(t *testing.T) {
	h := newHeadNode(t, "22.05.8", plainConf)
	h.host.Patience = 5 * time.Second
	h.steer("fatal", "nodewake.conf\n")
	h.steer("state", "DRAIN")
	before := h.files()
	wantError(t, h.install(), "didn't answer")
	h.wantFiles(before)
	wantIn(t, h.calls(), "systemctl restart slurmctld\nsystemctl restart slurmctld\n")
	backups, _ := filepath.Glob(h.path("var/backups/nodewake/*") + h.path(slurmConf))
	if len(backups) != 1 {
		t.Errorf("the backups of slurm.conf are %v, want one", backups)
	}
}

func TestPartitionsKeepTheirStates(t *testing.T) {
	h := newHeadNode(t, "22.05.8", plainConf)
	h.steer("state", "DRAIN")
	must(t, h.install())
	wantIn(t, h.calls(), "scontrol reconfigure\nscontrol update PartitionName=metal State=DRAIN\n")
}

func TestAnEditDuringThePromptIsNotLost(t *testing.T) {
	h := newHeadNode(t, "22.05.8", plainConf)
	cs, err := install.Install(t.Context(), h.host, h.settings)
	must(t, err)
	h.write(slurmConf, h.read(slurmConf)+"MaxJobCount=5\n")
	before := h.files()
	wantError(t, cs.Apply(t.Context(), io.Discard), "has changed since")
	h.wantFiles(before)
}

func TestModesAndLinksAreKept(t *testing.T) {
	h := newHeadNode(t, "22.05.8", plainConf)
	must(t, os.Rename(h.path(slurmConf), h.path("etc/real.conf")))
	must(t, os.Chmod(h.path("etc/real.conf"), 0o664))
	must(t, os.Symlink("../real.conf", h.path(slurmConf)))
	must(t, h.install())
	files := h.files()
	wantIn(t, files["etc/real.conf"], "-rw-rw-r--\n", "Include nodewake.conf")
	wantIn(t, files[slurmConf], "Lrwx")
	wantIn(t, files["usr/local/libexec/nodewake/resume"], "-rwxr-xr-x\n")
}

func TestAnUpgradeRestartsOnlyTheAgent(t *testing.T) {
	h := newHeadNode(t, "22.05.8", plainConf)
	must(t, h.install())
	h.calls()
	h.steer("nodewake", "a later release")
	must(t, h.install())
	if calls := h.calls(); !strings.Contains(calls, "restart nodewake-agent") || strings.Contains(calls, "slurmctld") {
		t.Errorf("it ran:\n%s", calls)
	}
	h.steer("release", "24.11.5")
	must(t, h.install())
	if conf := h.read(slurmConf); strings.Contains(conf, "cloud_reg_addrs") || strings.Contains(conf, "PrivateData") {
		t.Errorf("after an upgrade of Slurm, slurm.conf still has what only 22.05 needs:\n%s", conf)
	}
	h.settings.Cluster = "other"
	wantError(t, h.install(), "serves cluster eda")
}

func TestASecondRunFinishesWithTheRestart(t *testing.T) {
	h := newHeadNode(t, "22.05.8", plainConf)
	h.host.Live = false
	must(t, h.install())
	if calls := h.calls(); calls != "systemctl enable nodewake-agent.service\n" {
		t.Errorf("told to restart nothing, it ran:\n%s", calls)
	}
	h.host.Live = true
	must(t, h.install())
	wantIn(t, h.calls(), "restart slurmctld")
}

func TestAStandbyLeavesTheControllerInChargeAlone(t *testing.T) {
	h := newHeadNode(t, "22.05.8", plainConf)
	h.write("state/heartbeat", strings.Repeat("\x00", 15)+"\x01")
	h.write(slurmConf, h.read(slurmConf)+"SlurmctldHost=a\nSlurmctldHost=b\nStateSaveLocation="+h.path("state")+"\n")
	h.settings.Controller = "a"
	before := h.files()
	must(t, h.install())
	wantIn(t, h.read("etc/systemd/system/slurmctld.service.d/nodewake.conf"), "\nExecStartPre=", "--catch-up", "--controller=a")
	must(t, h.uninstall())
	h.wantFiles(before)
	if calls := h.calls(); strings.Contains(calls, "scontrol") || strings.Count(calls, "restart slurmctld") != 2 {
		t.Errorf("it ran:\n%s", calls)
	}
}
