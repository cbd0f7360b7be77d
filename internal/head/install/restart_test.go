package install_test

import (
	"context"
	"io"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/head/install"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
)

const (
	quiesced    = "scontrol update PartitionName=metal State=DOWN\nsleep 500ms\n"
	includeFile = "etc/slurm/nodewake.conf"
	cloudPolicy = `{"partition": "p", "pools": [{"name": "n", "instance_type": "g4dn.xlarge"}]}`
)

func (h *headNode) wantState(want string) {
	h.t.Helper()
	if state, _ := os.ReadFile(h.bin + "/state"); strings.TrimSpace(string(state)) != want {
		h.t.Errorf("the partition is %s, want %s", state, want)
	}
}

func (h *headNode) wantNoRestart() {
	h.t.Helper()
	if calls := h.calls(); strings.Contains(calls, "restart slurmctld") {
		h.t.Errorf("it ran:\n%s", calls)
	}
}

// withoutInclude has a job on one of our nodes, and a slurm.conf that a tool has restored.
func withoutInclude(t *testing.T) *headNode {
	h := newHeadNode(t, "22.05.8", plainConf)
	original := h.read(slurmConf)
	must(t, h.install())
	h.withPolicy(cloudPolicy)
	h.write(includeFile, string(slurmconf.Render(h.host.Policies)))
	h.showNode("p-n-1", "ALLOCATED")
	h.write(slurmConf, original)
	h.calls()
	return h
}

func TestALostIncludeFileEndsNoJob(t *testing.T) {
	for name, lose := range map[string]func(*headNode){
		"missing":           func(h *headNode) { must(h.t, os.Remove(h.path(includeFile))) },
		"empty":             func(h *headNode) { h.write(includeFile, "") },
		"from before":       func(h *headNode) { h.write(includeFile, string(slurmconf.Render(nil))) },
		"slurmctld is down": func(h *headNode) { h.write(includeFile, ""); h.steer("down", "") },
	} {
		t.Run(name, func(t *testing.T) {
			h := withoutInclude(t)
			lose(h)
			before := h.files()
			wantError(t, h.install(), "nodewake.conf: ", "nodewake policy render", "nothing was changed")
			h.wantFiles(before)
			h.wantNoRestart()

			h.write(includeFile, string(slurmconf.Render(h.host.Policies)))
			must(t, h.install())
		})
	}
}

func TestAStandbyTakesTheSharedIncludeFile(t *testing.T) {
	for _, own := range []string{"", string(slurmconf.Render(nil))} {
		h := newHeadNode(t, "22.05.8", plainConf)
		h.write("state/heartbeat", strings.Repeat("\x00", 15)+"\x01")
		h.write(slurmConf, h.read(slurmConf)+"SlurmctldHost=a\nSlurmctldHost=b\nStateSaveLocation="+h.path("state")+"\n")
		h.settings.Controller = "a"
		h.withPolicy(cloudPolicy)
		h.showNode("p-n-1", "ALLOCATED")
		h.write(includeFile, own)
		h.write("state/nodewake/nodewake.conf", string(slurmconf.Render(h.host.Policies)))
		must(t, h.install())
		wantIn(t, h.read(includeFile)+h.read("etc/slurm/nodewake-gres.conf"), "NodeName=p-n-[1-10] CPUs", "/dev/nvidia0")
	}
}

func TestAJobThatStartsDuringThePromptStopsTheRestart(t *testing.T) {
	h := withoutInclude(t)
	h.write(includeFile, "")
	h.showNode("p-n-1", "IDLE")
	before := h.files()
	cs, err := install.Install(t.Context(), h.host, h.settings)
	must(t, err)
	h.showNode("p-n-1", "ALLOCATED")
	wantError(t, cs.Apply(t.Context(), io.Discard), "node p-n-1: ")
	h.wantFiles(before)
	h.wantNoRestart()
	h.wantState("UP")
}

func TestOldFilesThatWouldEndJobsDoNotReturn(t *testing.T) {
	h := withoutInclude(t)
	h.steer("fails", "scontrol reconfigure")
	wantError(t, h.install(), "the new files stay")
	wantIn(t, h.read(slurmConf), "Include nodewake.conf")
	if calls := h.calls(); strings.Count(calls, "restart slurmctld") != 1 || !strings.Contains(calls, "start nodewake-agent") {
		t.Errorf("it ran:\n%s", calls)
	}
	h.wantState("UP")
}

func TestNoJobStartsJustBeforeARestart(t *testing.T) {
	h := newHeadNode(t, "22.05.8", plainConf)
	must(t, h.install())
	wantIn(t, h.calls(), quiesced+"systemctl restart slurmctld\n")
	h.steer("state", "DRAIN")
	must(t, h.uninstall())
	wantIn(t, h.calls(), "State=INACTIVE\nsleep 500ms\nsystemctl restart slurmctld\n")
	h.wantState("DRAIN")
}

func TestPartitionsReopenAfterAFailedRestart(t *testing.T) {
	h := newHeadNode(t, "22.05.8", plainConf)
	h.steer("fails", "systemctl restart slurmctld")
	wantError(t, h.install(), "restart slurmctld")
	wantIn(t, h.calls(), quiesced)
	h.wantState("UP")
}

func TestPartitionsReopenAfterAnInterrupt(t *testing.T) {
	h := newHeadNode(t, "22.05.8", plainConf)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	h.host.Sleep = func(time.Duration) { h.wantState("DOWN"); interrupt() }
	cs, err := install.Install(ctx, h.host, h.settings)
	must(t, err)
	wantError(t, cs.Apply(ctx, io.Discard), "everything was put back")
	h.wantNoRestart()
	h.wantState("UP")
}

func TestTheNextRunReopensWhatAKilledOneClosed(t *testing.T) {
	h := newHeadNode(t, "22.05.8", plainConf)
	sleep := h.host.Sleep
	h.host.Sleep = func(time.Duration) { runtime.Goexit() }
	var killed sync.WaitGroup
	killed.Go(func() { _ = h.install() })
	killed.Wait()
	h.wantState("DOWN")

	h.host.Sleep = sleep
	must(t, h.install())
	h.wantState("UP")
}

func TestTheAgentsOwnDownIsNotKept(t *testing.T) {
	h := newHeadNode(t, "22.05.8", plainConf)
	must(t, h.install())
	h.steer("state", "DOWN")
	h.write(includeFile+".restarting", `{"metal": "UP"}`)
	must(t, h.uninstall())
	h.wantState("UP")
}
