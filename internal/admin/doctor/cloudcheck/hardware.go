package cloudcheck

import (
	"context"
	"fmt"
	"slices"

	"github.com/nodewake/nodewake/internal/admin/doctor"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// leastSystemMiB is what the daemons need once jobs have all of RealMemory.
const leastSystemMiB = 100

// instanceGroup is instances with the same node line, type and CPUs. Its memory is the least among them.
type instanceGroup struct {
	instance
	nodes []lifecycle.NodeName
}

func (a instanceGroup) String() string {
	if a.finished {
		return fmt.Sprintf("%s (%s, at its last wake)", doctor.Some(a.nodes), a.InstanceType)
	}
	return fmt.Sprintf("%s (%s)", doctor.Some(a.nodes), a.InstanceType)
}

func (x *exam) checkHardware(ctx context.Context, f *doctor.Findings) error {
	instances, err := x.instances(ctx)
	if err != nil {
		return err
	}
	if len(instances) == 0 {
		f.Skip("no node has reported its CPUs and memory; run a job, and then doctor again")
		return nil
	}
	for _, group := range groupInstances(instances) {
		judgeCPUs(f, group)
		judgeMemory(f, group)
	}
	if t, _ := x.trip(); t.agent.Config.Lingering != "" {
		f.Skip("layouts were compared with the policies in force, and some nodes still have earlier lines: " + t.agent.Config.Lingering)
	}
	f.Pass(fmt.Sprintf("nodes have the CPUs and memory that their lines say; nodes compared: %d", len(instances)))
	return nil
}

func groupInstances(instances []instance) (groups []instanceGroup) {
	type groupKey struct {
		poolType
		shape      string
		processors record.Hardware
	}
	index := map[groupKey]int{}
	for _, m := range instances {
		key := groupKey{poolTypeOf(m.Lifecycle), m.pool.Shape(), m.hardware}
		key.processors.MemoryMiB = 0
		if _, seen := index[key]; !seen {
			index[key] = len(groups)
			groups = append(groups, instanceGroup{instance: m})
		}
		group := &groups[index[key]]
		group.nodes = append(group.nodes, m.Node)
		group.hardware.MemoryMiB = min(group.hardware.MemoryMiB, m.hardware.MemoryMiB)
	}
	return groups
}

func judgeCPUs(f *doctor.Findings, a instanceGroup) {
	have, line := a.hardware.CPUs, a.pool.CPUs()
	counts := fmt.Sprintf("%s: the line has CPUs=%d, and the machine %d", a, line, have)
	switch {
	case have < line:
		f.Fail(counts+", so Slurm drains the node",
			`take CpuOptions out of your launch template, and nosmt or maxcpus off the image's kernel; for one thread a core, set "smt" to false`)
	case have == line:
		judgeLayout(f, a)
	case a.finished: // The node may have kept an earlier, larger line while a job needed it.
	case !isLargerAlternative(a):
		f.Warn(counts+", so jobs can't use all that is paid for", `set "smt" to true, or give the pool the instance type that its nodes have`)
	}
}

// isLargerAlternative says that the extra CPUs come from one of the pool's other types, or from a type that a
// later push removed.
func isLargerAlternative(a instanceGroup) bool {
	return !slices.ContainsFunc(a.pool.Types(), func(t catalog.InstanceType) bool {
		return t.Name == a.InstanceType && a.hardware.CPUs > policy.Pool{Type: t, SMT: a.pool.SMT}.CPUs()
	})
}

// judgeLayout compares sockets and threads. A flat node line states no layout. Any other counts a NUMA node as a socket.
func judgeLayout(f *doctor.Findings, a instanceGroup) {
	line, hardware := a.partition.Policy.Layout(a.pool), a.hardware
	if line.Flat() || hardware.Sockets == 0 {
		return
	}
	const effect = ", so jobs are bound to the wrong CPUs"
	if hardware.ThreadsPerCore != line.ThreadsPerCore {
		f.Fail(fmt.Sprintf("%s: the line has ThreadsPerCore=%d, and the machine %d%s", a, line.ThreadsPerCore, hardware.ThreadsPerCore, effect),
			`take CpuOptions out of your launch template, and choose the threads with "smt"`)
	}
	claimsSockets := a.pool.NUMANodes() > 0
	if claimsSockets && hardware.NUMANodes > 0 && hardware.NUMANodes != line.Sockets {
		f.Fail(fmt.Sprintf("%s: the line has SocketsPerBoard=%d, and the machine has sockets: %d, NUMA nodes: %d%s", a, line.Sockets, hardware.Sockets, hardware.NUMANodes, effect),
			"take any numa= option off the image's kernel; if it has none, report these figures as a bug in nodewake, and use another instance type meanwhile")
	}
}

func judgeMemory(f *doctor.Findings, a instanceGroup) {
	total := a.hardware.MemoryMiB
	fits := func(pool policy.Pool) bool { return total-pool.RealMemory >= leastSystemMiB }
	if fits(a.pool) {
		return
	}
	// Suggest twice the minimum, because a kernel's memory varies a little between boots.
	headroom := a.pool.Type.MemoryMiB - total + 2*leastSystemMiB
	fix := fmt.Sprintf(`set "memory_headroom" of pool %s/%s to "%dM" or more`, a.partition.Name, a.pool.Name, headroom)
	next, kept := a.partition.Policy.Pool(a.pool.Name)
	if kept && next.Type.Name == a.pool.Type.Name && fits(next) {
		fix = fmt.Sprintf("let the node's jobs end; it then gets RealMemory=%d from the policy in force", next.RealMemory)
	}
	f.Fail(fmt.Sprintf("%s: the line has RealMemory=%d, and the kernel %d MiB; that leaves the system under %d MiB, so a job that fills its memory may be killed",
		a, a.pool.RealMemory, total, leastSystemMiB), fix)
}
