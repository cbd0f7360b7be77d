//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// oneHost is the controller of a site that has no backup.
const oneHost = "SlurmctldHost=localhost(127.0.0.1)\n"

// configlessScript gives slurmd a /run of its own, where it looks for munged and leaves a link to its config.
const configlessScript = `#!/bin/sh
for conf; do [ "$flag" = -N ] && node=$conf; [ $conf = -b ] && boot=-b; flag=$conf; done
mkdir -p %[2]s/n/$node && echo %[2]s/n/$node >>%[2]s/homes
unset SLURM_CONF
exec %[3]s sh -c "mount --no-mtab -t tmpfs none /run && mkdir /run/munge && ln -s %[2]s/c/run/munge /run/munge/munge.socket.2 &&
	exec %[1]s -D $boot -N $node --conf-server 127.0.0.1:%[4]s"
`

func (s *ownSite) goConfigless() {
	slurmd, err := exec.LookPath("slurmd")
	must(s.t, err)
	port := regexp.MustCompile(`SlurmctldPort=(\d+)`).FindStringSubmatch(s.base)[1]
	s.write("shims/slurmd", fmt.Sprintf(configlessScript, slurmd, s.work, apart("--mount"), port))
	s.base += fmt.Sprintf("SlurmctldParameters=enable_configless\nSlurmdSpoolDir=%[1]s/n/%%n\nSlurmdPidFile=%[1]s/n/%%n/slurmd.pid\n", s.work)
	s.distribution, s.nodeConf = "--configless", "conf-cache/slurm.conf"
}

func TestInstallBesideARunningJob(t *testing.T) {
	t.Parallel()
	const policy = `{"partition": "p", "pools": [{"name": "n", "instance_type": "c7a.xlarge", "max_nodes": 2}]}`
	t.Run("copies", func(t *testing.T) { joinAndLeave(t, startOwnSite(t, policy)) })
	t.Run("configless", func(t *testing.T) {
		s := startOwnSite(t, policy)
		s.goConfigless()
		joinAndLeave(t, s)
	})
}

func joinAndLeave(t *testing.T, s *ownSite) {
	h := s.addController("a", "", oneHost+`selecttype = select/cons_tres   # Ours since 2021.
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=bf_continue,\
bf_window=2880
DefMemPerCPU=100
NodeName=DEFAULT CPUs=2 RealMemory=1000
PartitionName=DEFAULT MaxTime=60
`+s.address("metal1")+`
PartitionName=metal Nodes=metal1 Default=YES
PartitionName=night Nodes=metal1
`)
	original := h.conf("slurm.conf")
	h.awaitSlurmctld()
	s.run("sh", "-c", "node=metal1; "+s.startNodeCommand())
	old := s.sbatch(held("old"), "-pmetal")
	s.awaitBegun("old")
	s.run("scontrol", "update", "PartitionName=night", "State=DOWN")

	s.wantSays("the diff", h.install("--dry-run"), "+Include nodewake.conf", "bf_window=2880,batch_sched_delay=0")
	if h.conf("slurm.conf") != original || h.conf("nodewake.conf") != "" {
		t.Error("a dry run changed Slurm's files")
	}
	h.install()
	h.awaitNode("p-n-1")
	s.wantSays("a second install, without its flags", s.run("nodewake", "install", "--root", h.root, "--systemctl", h.root+"/bin/systemctl"), "nothing has to change")
	s.wantSays("our partition", s.run("scontrol", "show", "partition", "p"), "MaxTime=UNLIMITED")

	// Every slurmd has a copy of its own, from before the new pool. The step starts on an old node.
	cloud := s.sbatch(held("cloud"), "-pp", "-wp-n-1")
	s.awaitBegun("cloud")
	s.run("nodewake", "policy", "push", s.write("more.json", `{"partition": "p", "pools": [{"name": "n", "instance_type": "c7a.xlarge", "max_nodes": 2},
		{"name": "z", "instance_type": "c7a.large", "max_nodes": 1}]}`))
	s.wantCompleted(s.sbatch("SLURM_CONF=${0%/job*}/"+s.nodeConf+" srun -N2 printenv SLURMD_NODENAME >across", "-pp", "-N2", "-wp-n-1,p-z-1"))
	if ran := slices.Sorted(strings.FieldsSeq(s.read("across"))); !slices.Equal(ran, []string{"p-n-1", "p-z-1"}) {
		t.Errorf("srun -N2 ran on %v, want the old node and the new one", ran)
	}
	s.wantCompleted(s.sbatch("true", "-pmetal"))

	if _, said, exit := s.try("nodewake", h.args("uninstall")...); exit != 1 || !strings.Contains(said, "nodewake policy delete p") {
		t.Errorf("uninstall with a job on our node: exit %d saying %q, want a refusal with the steps", exit, said)
	}
	s.let("cloud", cloud)
	s.run("nodewake", "policy", "push", "--yes", s.write("idle.json", strings.Replace(s.read("more.json"), `"pools"`, `"idle_timeout": "1s", "pools"`, 1)))
	s.awaitQuiet()
	s.run("nodewake", h.args("uninstall")...)

	if got := h.conf("slurm.conf"); got != original {
		t.Errorf("after uninstall slurm.conf is\n%s\nwant\n%s", got, original)
	}
	if left, err := os.ReadDir(h.root + "/etc/slurm"); err != nil || len(left) != 2 {
		t.Errorf("Slurm's folder holds %v, error %v; want slurm.conf and cgroup.conf", left, err)
	}
	if got := s.run("sinfo", "--noheader", "--all", "--format=%R %a"); got != "metal up\nnight down" {
		t.Errorf("the partitions are %q, want the site's as they were", got)
	}
	s.let("old", old)
	s.wantLaunched(2)
}
