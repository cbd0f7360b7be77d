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

// Layout is the hardware's own, with each NUMA node as a socket, or else flat.
// Nothing in between works: from 23.11 slurmd binds a line's cores to real
// cores, so a line that calls each thread a core leaves half of them unused.
func (p Partition) Layout(pool Pool) Layout {
	flat := Layout{Sockets: pool.CPUs(), CoresPerSocket: 1, ThreadsPerCore: 1}
	hardware, known := pool.hardware()
	if !known {
		return flat
	}
	// Slurm never splits a core between jobs, so one-CPU jobs would fill only
	// half of a node whose line has two threads a core. Such a line is worth
	// having only where jobs get whole nodes, and there are sockets to ask for.
	socketsMatter := hardware.Sockets > 1 && p.givesWholeNodes()
	if hardware.ThreadsPerCore > 1 && !socketsMatter {
		return flat
	}
	return hardware
}

func (p Partition) givesWholeNodes() bool {
	return p.Exclusive || p.Slurm["OverSubscribe"] == "EXCLUSIVE"
}

// hardware is the layout that every instance of the pool is known to have.
func (p Pool) hardware() (_ Layout, known bool) {
	of := func(t catalog.InstanceType) Layout {
		sockets := t.NUMANodes()
		if sockets == 0 || t.Cores%sockets != 0 {
			return Layout{}
		}
		return Layout{sockets, t.Cores / sockets, Pool{Type: t, SMT: p.SMT}.ThreadsPerCore()}
	}
	own := of(p.Type)
	differs := func(t catalog.InstanceType) bool { return of(t) != own }
	return own, own != Layout{} && !slices.ContainsFunc(p.Alternatives, differs)
}
