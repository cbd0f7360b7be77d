package install_test

import (
	"os/exec"
	"strings"
	"testing"
)

const jobEndHook = "usr/local/libexec/nodewake/job-end"

func TestTheSitesCompletionScriptRunsAfterOursAndWithout(t *testing.T) {
	h := newHeadNode(t, "24.11.5", plainConf)
	h.steer("site", "#!/bin/sh\necho \"site $JOBID $PATH\"\n")
	h.write(slurmConf, "JobCompType=jobcomp/script\nJobCompLoc="+h.bin+"/site\n"+h.read(slurmConf))
	before := h.files()
	must(t, h.install())
	must(t, h.install())
	run := func() string {
		cmd := exec.CommandContext(t.Context(), h.path(jobEndHook))
		cmd.Env = []string{"JOBID=7", "PATH=/bin"}
		out, err := cmd.Output()
		must(t, err)
		return strings.ReplaceAll(string(out), string(h.host.Root), "")
	}
	if got, want := run(), "hook --state-dir /var/lib/nodewake --include-file /etc/slurm/nodewake.conf job-end\nsite 7 /bin\n"; got != want {
		t.Errorf("the hook printed %q, want %q", got, want)
	}
	h.steer("nodewake", "#!/bin/sh\nexit 2\n") // As a version without the hook does.
	if got, want := run(), "site 7 /bin\n"; got != want {
		t.Errorf("with a failing nodewake the hook printed %q, want %q", got, want)
	}
	must(t, h.uninstall())
	h.wantFiles(before)
}

func TestAnotherCompletionPluginIsLeftAlone(t *testing.T) {
	const own = "JobCompType=jobcomp/filetxt\nJobCompLoc=/var/log/jobs\n"
	h := newHeadNode(t, "24.11.5", own+plainConf)
	must(t, h.install())
	if conf := h.read(slurmConf); !strings.Contains(conf, own) || strings.Count(conf, "JobComp") != 2 {
		t.Errorf("slurm.conf is now:\n%s", conf)
	}
	wantIn(t, h.notes, "slurm.conf:2: JobCompType=jobcomp/filetxt stays")
}

func TestAnUnusedJobCompLocIsNotRun(t *testing.T) {
	h := newHeadNode(t, "22.05.8", "JobCompType=jobcomp/none\nJobCompLoc=/var/log/jobs\n"+plainConf)
	before := h.files()
	must(t, h.install())
	if script := h.read(jobEndHook); strings.Contains(script, "/var/log/jobs") {
		t.Errorf("the hook is:\n%s", script)
	}
	must(t, h.uninstall())
	h.wantFiles(before)
}

// slurmctld 24.11 doesn't start with jobcomp/script and no script.
func TestUninstallLeavesNoPluginWithoutItsScript(t *testing.T) {
	h := newHeadNode(t, "24.11.5", plainConf)
	must(t, h.install())
	h.replace(slurmConf, "# nodewake set JobCompType", "#")
	h.replace(slurmConf, "# nodewake set JobCompLoc", "#")
	must(t, h.uninstall())
	if conf := h.read(slurmConf); strings.Contains(conf, "JobComp") {
		t.Errorf("slurm.conf is now:\n%s", conf)
	}
}

func TestControllersShareTheJournal(t *testing.T) {
	h := newHeadNode(t, "24.11.5", "SlurmctldHost=a\nSlurmctldHost=b\n"+plainConf)
	h.write("save/heartbeat", "")
	h.write(slurmConf, "StateSaveLocation="+h.path("save")+"\n"+h.read(slurmConf))
	h.settings.Controller, h.host.Live = "a", false
	must(t, h.install())
	wantIn(t, h.read(jobEndHook), "--state-dir '/save/nodewake/jobs'")
	wantIn(t, h.read(jobEndHook), "NODEWAKE_AGENT_DIR='/var/lib/nodewake'")
}
