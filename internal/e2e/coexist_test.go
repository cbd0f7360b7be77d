//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// siteResume is another autoscaler. It notes what it is given, and starts a slurmd for each node.
// Slurm can date a slurmd -b a second early and then ignores it, so none starts in the second of the resume.
const siteResume = `#!/bin/sh
export PATH=%[2]s
echo "resume $1 $(cat $SLURM_RESUME_FILE)" >>%[1]s/theirs.log
resumed=$(date +%%s)
until [ $(date +%%s) -gt $resumed ]; do sleep 0.1; done
for node in $(scontrol show hostnames "$1"); do boot=-b; %[3]s
done
`

const siteSuspend = `#!/bin/sh
export PATH=%[2]s
for node in $(scontrol show hostnames "$1"); do kill $(cat %[1]s/n/$node/slurmd.pid); done
echo "suspend $1" >>%[1]s/theirs.log
`

// sharedScript has every slurmd read the head node's own slurm.conf, as from a mount.
const sharedScript = `#!/bin/sh
[ "$1" = -V ] && exec %[1]s -V
for word; do [ "$flag" = -N ] && node=$word; [ $word = -b ] && boot=-b; flag=$word; done
mkdir -p %[2]s/n/$node && echo %[2]s/n/$node >>%[2]s/homes
SLURM_CONF=%[2]s/a/etc/slurm/slurm.conf exec %[1]s -D $boot -N $node
`

// noteNode is a prolog or an epilog that leaves its name and its node's in scripts.log.
const noteNode = "#!/bin/sh\necho %s $SLURMD_NODENAME >>%s/scripts.log\n"

// healthCheck is the link to ParallelCluster's prolog.
const healthCheck = "a/etc/slurm/scripts/prolog.d/90_pcluster_health_check_manager"

// shareConfig exports Slurm's folder, so that install needs no flag.
func (s *ownSite) shareConfig() {
	slurmd, err := exec.LookPath("slurmd")
	must(s.t, err)
	s.write("shims/slurmd", fmt.Sprintf(sharedScript, slurmd, s.work))
	s.write("a/etc/exports", s.work+"/a/etc/slurm 10.0.0.0/16(rw,no_root_squash)\n")
	s.base += fmt.Sprintf("SlurmdSpoolDir=%[1]s/n/%%n\nSlurmdPidFile=%[1]s/n/%%n/slurmd.pid\n", s.work)
	s.distribution = "--sync-command="
}

// tenPorts is a range that no other cluster takes.
func (s *ownSite) tenPorts() string {
	_, list, _ := strings.Cut(s.address("port[1-30]"), " Port=")
	ports := strings.Split(list, ",")
	for i := range len(ports) - 9 {
		first, err := strconv.Atoi(ports[i])
		must(s.t, err)
		if ports[i+9] == strconv.Itoa(first+9) {
			return ports[i] + "-" + ports[i+9]
		}
	}
	s.t.Fatalf("no ten ports in a row among %s", list)
	return ""
}

// parallelClusterScripts lays out prolog.d and epilog.d: a link to a script of ParallelCluster's, and one of
// the site's. ParallelCluster's prolog runs a Python that only its own nodes have.
func (s *ownSite) parallelClusterScripts() {
	for _, node := range []string{"q-dy-cr-1", "q-dy-cr-2"} {
		s.write("n/"+node+"/pyenv/bin/python", fmt.Sprintf(noteNode, "health-check", s.work))
	}
	for _, kind := range []string{"prolog", "epilog"} {
		s.write("a/etc/slurm/scripts/"+kind+".d/50_site", fmt.Sprintf(noteNode, "site-"+kind, s.work))
	}
	for name, text := range map[string]string{
		"prolog.d/90_pcluster_health_check_manager": "#!/bin/bash\n" + s.work + "/n/$SLURMD_NODENAME/pyenv/bin/python health_check_manager.py\n",
		"epilog.d/90_pcluster_noop":                 "#!/bin/bash\nexit 0\n",
	} {
		must(s.t, os.Symlink(s.write("a/etc/slurm/pcluster/.slurm_plugin/scripts/"+name, text), s.work+"/a/etc/slurm/scripts/"+name))
	}
}

// parallelCluster has the keys, scripts and nested includes of a ParallelCluster head node. Its power-saving
// times are shorter, and it lacks the cgroup plugins, which would act on this machine.
func (s *ownSite) parallelCluster(selectParameters, moreParameters string) string {
	s.shareConfig()
	s.parallelClusterScripts()
	s.base = regexp.MustCompile(`SlurmctldPort=\d+`).ReplaceAllString(s.base, "SlurmctldPort="+s.tenPorts())
	s.base = strings.NewReplacer("task/none", "task/affinity", "AuthInfo=", "AuthInfo=cred_expire=70,").Replace(s.base)
	path := s.run("printenv", "PATH")
	s.write("a/etc/slurm/pcluster/custom_slurm_settings_include_file_slurm.conf",
		"PrologSlurmctld="+s.write("pcluster/prolog", "#!/bin/sh\n[ \"$SLURM_JOB_NAME\" != forbidden ]\n")+"\n")
	s.write("a/etc/slurm/slurm_parallelcluster.conf", oneHost+"SuspendTime=5\nResumeTimeout=2100\nSelectTypeParameters="+selectParameters+
		"\n\ninclude "+s.write("a/etc/slurm/pcluster/slurm_parallelcluster_q_partition.conf", s.address("q-dy-cr-[1-2]")+` CPUs=2 RealMemory=3891 State=CLOUD Feature=dynamic,c5.large,cr
NodeSet=q_nodes Nodes=q-dy-cr-[1-2]
PartitionName=q Nodes=q_nodes MaxTime=INFINITE State=UP Default=YES
`)+"\n")
	return fmt.Sprintf(`ReconfigFlags=KeepPartState
SlurmctldParameters=idle_on_node_suspend,power_save_min_interval=2,node_reg_mem_percent=75%[4]s
TreeWidth=30
SuspendProgram=%[1]s
ResumeProgram=%[2]s
ResumeFailProgram=%[1]s
SuspendTimeout=120
PrivateData=cloud
ResumeRate=0
SuspendRate=0
Prolog=%[3]s/prolog.d/*
Epilog=%[3]s/epilog.d/*
SchedulerParameters=nohold_on_prolog_fail
BatchStartTimeout=180
SlurmctldTimeout=300
SlurmdTimeout=180
UnkillableStepTimeout=180
MessageTimeout=60
EnforcePartLimits=ALL
SchedulerType=sched/backfill
ReturnToService=1
GresTypes=gpu
SelectType=select/cons_tres
include slurm_parallelcluster.conf
include pcluster/custom_slurm_settings_include_file_slurm.conf
`,
		s.write("pcluster/slurm_suspend", fmt.Sprintf(siteSuspend, s.work, path)),
		s.write("pcluster/slurm_resume", fmt.Sprintf(siteResume, s.work, path, s.startNodeCommand())),
		s.work+"/a/etc/slurm/scripts", moreParameters)
}

func TestBesideAnotherAutoscaler(t *testing.T) {
	t.Parallel()
	// ParallelCluster sets cloud_dns before 3.9.3.
	for selectParameters, moreParameters := range map[string]string{"CR_CPU": "", "CR_CPU_Memory": ",cloud_dns"} {
		t.Run(selectParameters, func(t *testing.T) {
			s := startOwnSite(t, strings.Replace(fourCores, `"2s"`, `"4s"`, 1))
			h := s.addController("a", "", s.parallelCluster(selectParameters, moreParameters))
			t.Cleanup(func() { t.Logf("the site's programs got:\n%s", s.read("theirs.log")) })
			link := s.run("readlink", healthCheck)
			h.install()
			h.awaitNode("p-n-1")
			s.wantSays("the running config", strings.Join(strings.Fields(s.run("scontrol", "show", "config")), " "),
				"SelectTypeParameters = "+strings.ToUpper(selectParameters)+" ", "SuspendTimeout = 120 ",
				"power_save_min_interval=2,node_reg_mem_percent=75"+moreParameters)

			theirs := s.sbatch(held("theirs"), "-pq", "-wq-dy-cr-1")
			var ours []job
			for i := range 3 {
				ours = append(ours, s.sbatch(held(fmt.Sprint(i)), "-pp", "-n1"))
			}
			for i := range ours {
				s.await("a job to begin on our node", func() bool {
					if state := s.slurmState("p-n-1"); strings.Contains(state, "DRAIN") {
						t.Fatalf("our node is %s", state)
					}
					return s.read(fmt.Sprint(i, ".trace")) != ""
				})
			}
			forbidden := s.sbatch("touch forbidden.ran", "-pp", "-n1", "--no-requeue", "--job-name=forbidden")
			if o := s.awaitEnd(forbidden); o.state == "COMPLETED" || s.run("find", ".", "-maxdepth", "1", "-name", "forbidden.ran") != "" {
				t.Errorf("the job that the site's prolog refuses ran, and is %s", o.state)
			}
			for i, j := range ours {
				if o := s.let(fmt.Sprint(i), j); o.nodes != "p-n-1" {
					t.Errorf("job %s ran on %s, want all three on p-n-1", j, o.nodes)
				}
			}
			s.let("theirs", theirs)

			s.awaitQuiet()
			s.wantLaunched(1)
			s.await("the site's program to release its node", func() bool { return strings.Contains(s.read("theirs.log"), "suspend q-dy-cr-1\n") })
			log := s.read("theirs.log")
			s.wantSays("what the site's programs got", log, "resume q-dy-cr-1 {", `"job_id":`+string(theirs))
			if strings.Contains(log, "p-n-") {
				t.Errorf("the site's programs were told of our nodes:\n%s", log)
			}
			ran := slices.Compact(slices.Sorted(strings.Lines(s.read("scripts.log"))))
			want := "health-check q-dy-cr-1\nsite-epilog p-n-1\nsite-epilog q-dy-cr-1\nsite-prolog p-n-1\nsite-prolog q-dy-cr-1\n"
			if got := strings.Join(ran, ""); got != want {
				t.Errorf("these scripts ran:\n%swant:\n%s", got, want)
			}

			report, _, _ := s.try("nodewake", "doctor", "--root", h.root)
			s.wantSays("doctor", regexp.MustCompile(`(?m)^ok +scripts .*`).FindString(report), "prolog.d/50_site", "epilog.d/50_site")
			s.run("nodewake", h.args("uninstall")...)
			if got := s.run("readlink", healthCheck); got != link {
				t.Errorf("after uninstall ParallelCluster's prolog leads to %s, want %s", got, link)
			}
		})
	}
}
