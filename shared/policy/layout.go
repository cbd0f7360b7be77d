package policy

import (
	"fmt"
	"slices"

	"github.com/nodewake/nodewake/shared/catalog"
)

// Layout is how a node's line in slurm.conf arranges its CPUs.
type Layout struct {
	Sockets, CoresPerSocket, ThreadsPerCore int
}

// Flat says that the layout gives only a number of CPUs, by calling each a
// socket. slurmd then binds a job to single threads, whatever the hardware is.
func (l Layout) Flat() bool { return l.CoresPerSocket == 1 && l.ThreadsPerCore == 1 }

// String gives the layout as sinfo does, as sockets:cores:threads.
func (l Layout) String() string {
	return fmt.Sprintf("%d:%d:%d", l.Sockets, l.CoresPerSocket, l.ThreadsPerCore)
}

// Layout gives the hardware's real cores and threads, or else a flat layout.
// Nothing in between works: from 23.11 slurmd binds a line's cores to real cores, so a
// line that calls each thread a core leaves half of them unused.
func (p Partition) Layout(pool Pool) Layout {
	threads := pool.ThreadsPerCore()
	otherThreads := func(t catalog.InstanceType) bool { return Pool{Type: t, SMT: pool.SMT}.ThreadsPerCore() != threads }
	// Slurm never splits a core between jobs, so one-CPU jobs would fill only
	// half of a shared node whose line has two threads a core.
	wouldPackBadly := threads > 1 && !p.givesWholeNodes()
	if wouldPackBadly || slices.ContainsFunc(pool.Alternatives, otherThreads) {
		return Layout{Sockets: pool.CPUs(), CoresPerSocket: 1, ThreadsPerCore: 1}
	}
	// If the NUMA nodes are unknown, one socket is safe: slurmd binds by those it finds.
	sockets := max(1, pool.NUMANodes())
	return Layout{sockets, pool.Type.Cores / sockets, threads}
}

func (p Partition) givesWholeNodes() bool {
	return p.Exclusive || p.Slurm["OverSubscribe"] == "EXCLUSIVE"
}

// NUMANodes is the count that all of the pool's types share. It is 0 if that is unknown, or if
// the types differ in NUMA nodes or cores.
func (p Pool) NUMANodes() int {
	count := p.Type.NUMANodes()
	differs := func(t catalog.InstanceType) bool { return t.NUMANodes() != count || t.Cores != p.Type.Cores }
	if count == 0 || p.Type.Cores%count != 0 || slices.ContainsFunc(p.Alternatives, differs) {
		return 0
	}
	return count
}
