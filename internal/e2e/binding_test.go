//go:build e2e

package e2e

import (
	"fmt"
	"math/big"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

// machine is hardware that hwloc makes up for a slurmd. As on EC2, the first
// threads of all cores are numbered before the second ones.
type machine struct{ sockets, numaNodes, cores, threads int }

func (m machine) cpus() int { return m.cores * m.threads }

func (m machine) synthetic() string {
	var numbers []string
	for core := range m.cores {
		for thread := range m.threads {
			numbers = append(numbers, strconv.Itoa(thread*m.cores+core))
		}
	}
	return fmt.Sprintf("package:%d l3:%d [numa] core:%d pu:%d(indexes=%s)",
		m.sockets, m.numaNodes/m.sockets, m.cores/m.numaNodes, m.threads, strings.Join(numbers, ","))
}

func (m machine) cpusOfNUMANode(node int) (cpus []int) {
	for cpu := range m.cpus() {
		if cpu%m.cores/(m.cores/m.numaNodes) == node {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

// boundNode is the one node of a partition, on made-up hardware. A task can't
// start on CPUs that this machine lacks, so its mask comes from slurmd's log.
type boundNode struct {
	*cluster
	machine
	partition string
}

func (n boundNode) name() string { return n.partition + "-n-1" }

// syntheticSlurmd gives each node the hardware that a file names.
const syntheticSlurmd = `#!/bin/sh
[ "$1" = -V ] || export HWLOC_THISSYSTEM=1 HWLOC_SYNTHETIC="$(cat %[2]s/$4.hardware)"
exec %[1]s "$@"
`

func TestJobsAreBoundToEveryCPU(t *testing.T) {
	t.Parallel()
	type check func(boundNode)
	whole, filled, byNUMA := boundNode.wantWholeJobGetsAll, boundNode.wantSmallJobsGetOneEach, boundNode.wantATaskOnEachNUMANode
	cases := []struct {
		partition, instanceType, fields string
		machine                         machine
		checks                          []check
	}{
		{"smt", "m6i.xlarge", ``, machine{1, 1, 2, 2}, []check{whole, filled}},
		{"cores", "m6i.xlarge", `"smt": false,`, machine{1, 1, 2, 1}, []check{whole, filled}},
		{"twosmt", "c3.8xlarge", ``, machine{2, 2, 16, 2}, []check{whole, filled}},
		{"twocores", "c3.8xlarge", `"smt": false,`, machine{2, 2, 16, 1}, []check{whole, filled, byNUMA}},
		{"twowhole", "c3.8xlarge", `"exclusive": true,`, machine{2, 2, 16, 2}, []check{whole, byNUMA}},
		{"whole", "m6i.xlarge", `"exclusive": true,`, machine{1, 1, 2, 2}, []check{whole}},
		// The catalogue lacks this type's NUMA nodes, so the line names none.
		{"unknown", "c8in.8xlarge", `"smt": false,`, machine{2, 2, 16, 1}, []check{whole, filled}},
		{"numa", "c6a.8xlarge", `"smt": false,`, machine{1, 2, 16, 1}, []check{whole, byNUMA}},
	}
	c := newCluster(t)
	slurmd, err := exec.LookPath("slurmd")
	must(t, err)
	shim := c.write("shims/slurmd", fmt.Sprintf(syntheticSlurmd, slurmd, c.work))
	c.env[0] = "PATH=" + filepath.Dir(shim) + ":" + os.Getenv("PATH")
	var policies []string
	for _, tc := range cases {
		c.write(tc.partition+"-n-1.hardware", tc.machine.synthetic())
		// slurmd reports this machine's memory, so the nodes must claim little.
		policies = append(policies, fmt.Sprintf(`{"partition": %q, %s "memory_headroom": "99%%",
			"pools": [{"name": "n", "instance_type": %q, "max_nodes": 1}]}`, tc.partition, tc.fields, tc.instanceType))
	}
	c.up("[" + strings.Join(policies, ",") + "]")
	c.editing("slurm.conf",
		"TaskPlugin=task/none", "TaskPlugin=task/affinity",
		"SlurmdParameters=config_overrides\n", "",
		"SlurmdLogFile=/dev/null", "SlurmdLogFile="+c.work+"/%n.log\nSlurmdDebug=verbose")
	c.run("nodewake", "local", "restart-slurmctld")
	c.run("scontrol", "update", "NodeName="+c.run("sinfo", "--noheader", "--format=%N"), "State=POWER_UP")

	for _, tc := range cases {
		t.Run(tc.partition, func(t *testing.T) {
			own := *c
			own.t = t
			n := boundNode{&own, tc.machine, tc.partition}
			n.awaitState(n.name(), lifecycle.Idle)
			for _, check := range tc.checks {
				check(n)
			}
		})
	}
}

func (n boundNode) wantWholeJobGetsAll() {
	all := make([]int, n.cpus())
	for cpu := range all {
		all[cpu] = cpu
	}
	j := n.sbatch("true", "-p"+n.partition, fmt.Sprint("-c", n.cpus()))
	n.wantCompleted(j)
	if got := n.loggedMasks(`(?:job |JobId=)` + string(j) + ` .*final HW mask for node: (\S+)`)[0]; !slices.Equal(got, all) {
		n.t.Errorf("a job of all %d CPUs is bound to %v", n.cpus(), got)
	}

	tasks := fmt.Sprint("-n", n.cpus())
	j = n.allocate(1, tasks)[0]
	defer n.run("scancel", string(j))
	n.wantOneCPUEach("the tasks of one job", n.stepMasks(j, tasks))
}

func (n boundNode) wantSmallJobsGetOneEach() {
	var masks [][]int
	for _, j := range n.allocate(n.cpus(), "-n1") {
		masks = append(masks, n.stepMasks(j, "-n1")...)
	}
	n.run("scancel", "-p"+n.partition)
	n.wantOneCPUEach("one-CPU jobs", masks)
}

func (n boundNode) wantOneCPUEach(who string, masks [][]int) {
	used := slices.Sorted(slices.Values(slices.Concat(masks...)))
	if len(masks) != n.cpus() || len(used) != n.cpus() || len(slices.Compact(used)) != n.cpus() {
		n.t.Errorf("%s are bound to %v, want each of %d CPUs once", who, masks, n.cpus())
	}
}

// wantATaskOnEachNUMANode asks as an MPI job with a rank for each would.
func (n boundNode) wantATaskOnEachNUMANode() {
	ranks := []string{fmt.Sprint("-n", n.numaNodes), fmt.Sprint("-c", n.cpus()/n.numaNodes), "--ntasks-per-socket=1"}
	j := n.allocate(1, append(ranks, fmt.Sprint("--sockets-per-node=", n.numaNodes), fmt.Sprint("--cores-per-socket=", n.cores/n.numaNodes))...)[0]
	defer n.run("scancel", string(j))
	binding := "--cpu-bind=sockets"
	if n.numaNodes > n.sockets {
		binding = "--cpu-bind=cores" // To slurmd, a socket is still the real one.
	}
	masks := n.stepMasks(j, append(ranks, binding)...)
	for node := range n.numaNodes {
		if want := n.cpusOfNUMANode(node); len(masks) != n.numaNodes || !slices.Equal(masks[node], want) {
			n.t.Errorf("the ranks are bound to %v, want rank %d on %v", masks, node, want)
		}
	}
}

// allocate holds CPUs with no process, for jobs that must all fit at once.
// They ask side by side, because each salloc takes 3 s on Slurm 22.05.
func (n boundNode) allocate(count int, flags ...string) (jobs []job) {
	n.t.Helper()
	salloc := fmt.Sprintf("salloc --no-shell --immediate=60 -p%s %s 2>&1 &\n", n.partition, strings.Join(flags, " "))
	said := n.run("sh", "-c", strings.Repeat(salloc, count)+"wait")
	for _, granted := range regexp.MustCompile(`Granted job allocation (\d+)`).FindAllStringSubmatch(said, -1) {
		jobs = append(jobs, job(granted[1]))
	}
	if len(jobs) != count {
		n.t.Fatalf("%d of %d jobs with %v fit the node:\n%s", len(jobs), count, flags, said)
	}
	return jobs
}

// stepMasks doesn't wait for srun, which takes seconds to give up on a task that can't start.
func (n boundNode) stepMasks(j job, flags ...string) [][]int {
	n.t.Helper()
	srun := n.command(n.t.Context(), "srun", append(flags, "--jobid="+string(j), "true")...)
	must(n.t, srun.Start())
	n.t.Cleanup(func() { _ = srun.Wait() })
	return n.loggedMasks(`jobid \[` + string(j) + `\]: \S+ (\S+)`)
}

// loggedMasks gives the CPUs of each mask in a list that slurmd logs.
func (n boundNode) loggedMasks(pattern string) (masks [][]int) {
	n.t.Helper()
	var line []string
	n.await("slurmd to log "+pattern, func() bool {
		line = regexp.MustCompile(pattern + `\n`).FindStringSubmatch(n.read(n.name() + ".log"))
		return line != nil
	})
	for text := range strings.SplitSeq(line[1], ",") {
		mask, isNumber := new(big.Int).SetString(text, 0)
		if !isNumber {
			n.t.Fatalf("%q is no mask", text)
		}
		var cpus []int
		for cpu := range mask.BitLen() {
			if mask.Bit(cpu) == 1 {
				cpus = append(cpus, cpu)
			}
		}
		masks = append(masks, cpus)
	}
	return masks
}
