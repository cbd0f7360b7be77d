package install

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/shared/policy"
)

// Slurm's defaults.
const (
	defaultKillWait       = 30
	defaultResumeRate     = 300
	defaultSuspendRate    = 60
	defaultResumeTimeout  = 60
	defaultSuspendTimeout = 30
	defaultTreeWidth      = 50
)

// advise notes how our settings affect the site's nodes, and how the site's settings affect ours.
func (s *installer) advise() {
	s.advisePacking()
	s.adviseDelays()
	s.adviseAddresses()
	s.adviseJobEnds()
	if s.raisesKillWait() {
		s.note("KillWait is %.0f s in place of %d, so that a job on a reclaimed spot instance can save its work. On any node, a job that outlasts SIGTERM when it is cancelled or out of time now keeps the node that long.",
			slurmconf.KillWait.Seconds(), s.number("KillWait", defaultKillWait))
	}
	if s.hasAutoscaler() {
		s.adviseOtherAutoscaler()
	} else if s.conf.Get("RebootProgram") != "" {
		s.note("With power saving on, Slurm sends a job's --reboot to ResumeProgram and not to RebootProgram, so it no longer reboots your nodes. `scontrol reboot` still does.")
	}
	for _, line := range s.gres {
		if line.Get("Name") != "" && line.Get("NodeName") == "" {
			s.note("%s applies to nodewake's nodes too, whose slurmd exits if the device is missing. Start it with NodeName= and your nodes.", line.Place())
		}
	}
	if plugin := strings.ToLower(s.conf.Get("TopologyPlugin")); strings.HasSuffix(plugin, "tree") || strings.HasSuffix(plugin, "block") {
		s.note("TopologyPlugin=%s: add nodewake's nodes to topology.conf, or jobs can't span them.", plugin)
	}
	if hosts := s.conf.Controllers(); len(hosts) > 1 {
		s.note("The cluster has backup controllers. Run this command on each of %s before you push a policy.", strings.Join(hosts, ", "))
	}
	if slices.ContainsFunc(s.Policies, func(p policy.Partition) bool { return p.Default }) {
		for name, line := range s.conf.Named("PartitionName") {
			if strings.EqualFold(line.Get("Default"), "YES") {
				s.note("%s stays the default partition, although a policy asks to be, because its line comes later.", name)
			}
		}
	}
}

func (s *installer) advisePacking() {
	parameters := cmp.Or(s.SelectTypeParameters, s.conf.Get("SelectTypeParameters"))
	switch lower := strings.ToLower(parameters); {
	case strings.Contains(lower, "cr_socket"), strings.Contains(lower, "cr_lln"):
		s.note("SelectTypeParameters=%s spreads jobs over more instances than they need. --select-type-parameters CR_CPU_Memory packs them, on all of the cluster's nodes.", parameters)
	case parameters != "" && !strings.Contains(lower, "memory"):
		s.note("SelectTypeParameters=%s packs jobs without counting their memory. --select-type-parameters CR_CPU_Memory counts it, on all of the cluster's nodes.", parameters)
	}
	countsMemory := func(parameters string) bool { return strings.Contains(strings.ToLower(parameters), "memory") }
	startsCounting := countsMemory(s.SelectTypeParameters) && !countsMemory(s.conf.Get("SelectTypeParameters"))
	if startsCounting && s.conf.Get("DefMemPerCPU")+s.conf.Get("DefMemPerNode") == "" {
		s.note("With memory counted, a job that names none takes all of one of your own nodes, unless its partition has DefMemPerCPU.")
	}
	if strings.HasSuffix(s.conf.Get("SelectType"), "cons_res") {
		s.note("select/cons_res doesn't know --gpus. select/cons_tres does, and can replace it without loss of jobs.")
	}
}

func (s *installer) adviseDelays() {
	for _, delay := range []keyValue{
		{controllerParameters, "power_save_min_interval"}, {controllerParameters, "power_save_interval"}, {"SchedulerParameters", "batch_sched_delay"},
	} {
		if seconds, _ := s.conf.Item(delay.key, delay.value); seconds != "" && seconds != "0" {
			s.note("%s=%s stays, and adds up to %[2]s s to each wake. Set it to 0 if your own nodes don't need it.", delay.value, seconds)
		}
	}
}

func (s *installer) adviseAddresses() {
	if s.hasParameter("cloud_dns") {
		s.note("cloud_dns stays, so srun finds nodewake's nodes by name alone. Deploy the stack with names=route53, and add its Domain to this host's search list.")
	}
	if s.version < takesAddressesFrom && s.hasAutoscaler() && !s.hasParameter("cloud_reg_addrs") {
		s.note("cloud_reg_addrs is added, and applies to your own State=CLOUD nodes too: NodeAddr becomes the address that a node registers from, and its name once it is off. Slurm 23.11 does so always.")
	}
	if width := s.number("TreeWidth", defaultTreeWidth); s.flattensTree() && len(s.conf.Nodes()) > width {
		s.note("TreeWidth rises from %d, because no node knows a cloud node's address. slurmctld then contacts each of your %d nodes itself.", width, len(s.conf.Nodes()))
	}
}

func (s *installer) adviseOtherAutoscaler() {
	s.note("%s keeps all nodes but nodewake's. If its own tools rewrite slurm.conf, run this command again.", s.programs[resumeKey][0])
	if rate := s.number("ResumeRate", defaultResumeRate); rate != 0 {
		s.note("ResumeRate stays at %d, so both autoscalers together wake at most that many nodes a minute. 0 lifts the limit.", rate)
	}
	if rate := s.number("SuspendRate", defaultSuspendRate); rate != 0 {
		s.note("SuspendRate stays at %d, so both together release at most that many nodes a minute, and the rest are paid for meanwhile. 0 lifts the limit.", rate)
	}
	timeout := s.number("SuspendTimeout", defaultSuspendTimeout)
	s.note("SuspendTimeout stays at %d s, because it is how long your own nodes are unusable after each release. "+
		"Slurm would accept an instance that boots later than that after its release, so the agent drains a node that it releases in mid-boot.", timeout)
	if patience := 5 * (timeout + s.number("ResumeTimeout", defaultResumeTimeout)); s.version < showsSleepersFrom && patience < 600 {
		s.note("srun and salloc give up on a booting node after %d s, five times the sum of SuspendTimeout and ResumeTimeout.", patience)
	}
}
