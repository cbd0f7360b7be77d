//go:build e2e

package e2e

import (
	"fmt"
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

// parallelCluster has the keys and the nested includes of a ParallelCluster head node, with shorter times.
func (s *ownSite) parallelCluster(selectParameters string) string {
	path := s.run("printenv", "PATH")
	s.write("a/etc/slurm/slurm_parallelcluster.conf", oneHost+"SuspendTime=5\nResumeTimeout=2100\nSelectTypeParameters="+selectParameters+
		"\n\ninclude "+s.write("pcluster/slurm_parallelcluster_q_partition.conf", s.address("q-dy-cr-[1-2]")+` CPUs=2 RealMemory=3891 State=CLOUD Feature=dynamic,c5.large,cr
NodeSet=q_nodes Nodes=q-dy-cr-[1-2]
PartitionName=q Nodes=q_nodes MaxTime=INFINITE State=UP Default=YES
`)+"\n")
	return fmt.Sprintf(`ReconfigFlags=KeepPartState
# CLOUD CONFIGS OPTIONS
SlurmctldParameters=idle_on_node_suspend,power_save_min_interval=2,cloud_dns
SuspendProgram=%s
ResumeProgram=%s
ResumeFailProgram=%[1]s
SuspendTimeout=120
PrivateData=cloud
ResumeRate=0
SuspendRate=0
PrologSlurmctld=%[3]s
TreeWidth=30
SelectType=select/cons_tres
GresTypes=gpu
include slurm_parallelcluster.conf
`,
		s.write("pcluster/slurm_suspend", fmt.Sprintf(siteSuspend, s.work, path)),
		s.write("pcluster/slurm_resume", fmt.Sprintf(siteResume, s.work, path, s.startNodeCommand())),
		s.write("pcluster/prolog", "#!/bin/sh\n[ \"$SLURM_JOB_NAME\" != forbidden ]\n"))
}

func TestBesideAnotherAutoscaler(t *testing.T) {
	t.Parallel()
	for _, selectParameters := range []string{"CR_CPU", "CR_CPU_Memory"} {
		t.Run(selectParameters, func(t *testing.T) {
			s := startOwnSite(t, strings.Replace(fourCores, `"2s"`, `"4s"`, 1))
			h := s.addController("a", "", s.parallelCluster(selectParameters))
			t.Cleanup(func() { t.Logf("the site's programs got:\n%s", s.read("theirs.log")) })
			h.install()
			h.awaitNode("p-n-1")
			s.wantSays("the running config", strings.Join(strings.Fields(s.run("scontrol", "show", "config")), " "),
				"SelectTypeParameters = "+strings.ToUpper(selectParameters)+" ", "SuspendTimeout = 120 ", "power_save_min_interval=2,cloud_dns")

			theirs := s.sbatch(held("theirs"), "-pq", "-wq-dy-cr-1")
			var ours []job
			for i := range 3 {
				ours = append(ours, s.sbatch(held(fmt.Sprint(i)), "-pp", "-n1"))
			}
			for i := range ours {
				s.awaitBegun(fmt.Sprint(i))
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
		})
	}
}
