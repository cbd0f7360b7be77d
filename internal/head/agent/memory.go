package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"syscall"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/head/placement"
	"github.com/nodewake/nodewake/internal/head/reclaim"
	"github.com/nodewake/nodewake/internal/head/reconfig"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// memoryFormat is the layout version of the state file.
const memoryFormat = 1

var (
	errDamaged    = errors.New("the agent's state file is damaged")
	errUnwritable = errors.New("the agent can't save its state")
)

// nodeMap is what the agent remembers about each node.
type nodeMap map[lifecycle.NodeName]noderules.Node

// memory is what the agent keeps across restarts. Losing it costs some timestamps, and what was
// under way for reclaimed jobs. It costs no instance, because Slurm's node comments have the wake ids.
type memory struct {
	Format int     `json:"format"`
	Epoch  int64   `json:"epoch"`
	Nodes  nodeMap `json:"nodes,omitempty"`
	// Evicted has the restart counts of the jobs that waited for a node when
	// we closed it.
	Evicted map[slurm.JobKey]int `json:"evicted,omitempty"`
	// Reclaimed has the jobs whose instances EC2 is taking, until they are back in the queue or have ended.
	Reclaimed reclaim.Jobs `json:"reclaimed,omitempty"`
	// HeldDependants has the jobs that we have held until one of those is requeued.
	HeldDependants []lifecycle.JobID `json:"held_dependants,omitempty"`
	// Tallies has the jobs that have been reclaimed, until they end.
	Tallies placement.Tallies `json:"tallies,omitempty"`
	// Favours has what is yet to be taken back from the jobs that we requeued.
	Favours placement.Favours `json:"favours,omitempty"`
	// Gates has the newest of each partition.
	Gates map[string]events.Gate `json:"gates,omitempty"`
	reconfig.Memory
}

// memoryFile stores the memory, and skips a write that would change nothing.
type memoryFile struct {
	host Host
	path string
	last memory
}

// load returns a usable memory even together with errDamaged.
func (f *memoryFile) load() (memory, error) {
	blank := func() memory {
		return memory{
			Nodes: nodeMap{}, Evicted: map[slurm.JobKey]int{}, Reclaimed: reclaim.Jobs{},
			Tallies: placement.Tallies{}, Favours: placement.Favours{}, Gates: map[string]events.Gate{},
		}
	}
	data, err := f.host.ReadFile(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return blank(), nil
	} else if err != nil {
		return blank(), err
	}
	m := blank()
	err = json.Unmarshal(data, &m) // It reads on past a field whose type a newer format has changed.
	if m.Format > memoryFormat {
		return blank(), fmt.Errorf("%s has format %d, but this version reads up to %d; upgrade nodewake, or delete the file", f.path, m.Format, memoryFormat)
	}
	if err != nil || m.Nodes == nil || m.Evicted == nil || m.Reclaimed == nil || m.Tallies == nil || m.Favours == nil || m.Gates == nil {
		return blank(), fmt.Errorf("%s: %w", f.path, errDamaged)
	}
	return m, nil
}

// preferSharedMemory takes another controller's later state, which a full disk may have had no room for.
func (a *agent) preferSharedMemory() {
	if a.SharedMemory == "" {
		return
	}
	shared, err := (&memoryFile{host: a.host, path: a.SharedMemory}).load()
	if err == nil && shared.Epoch > a.Epoch {
		a.memory = shared
	}
}

// saveIfPossible carries on without a disk, because Slurm's node comments have the wake ids too.
func (a *agent) saveIfPossible() error {
	err := a.file.save(a.memory)
	if err != nil && !errors.Is(err, errUnwritable) {
		return err
	}
	a.noteDisk(savingState, err)
	return nil
}

// storedNode adds the field by which a rolled-back agent knows that phase.
type storedNode struct {
	noderules.Node
	LeftFenced bool `json:"left_fenced,omitempty"`
}

func (f *memoryFile) save(m memory) error {
	if f.has(m) {
		return nil
	}
	f.last = memory{} // Two copies of 10,000 nodes are enough.
	all, stored := m.Nodes, map[lifecycle.NodeName]*storedNode{}
	m.Format, m.Nodes = memoryFormat, nodeMap{}
	for name, n := range all {
		if n.WorthStoring() {
			m.Nodes[name], stored[name] = n, &storedNode{n, n.Phase() == noderules.LeftFenced}
		}
	}
	data, err := json.Marshal(struct {
		memory
		Nodes map[lifecycle.NodeName]*storedNode `json:"nodes,omitempty"`
	}{m, stored})
	if err != nil {
		return err
	}
	if err := f.host.WriteFile(f.path, data); err != nil {
		if errno, ok := errors.AsType[syscall.Errno](err); ok {
			err = errno // The whole error names a temporary file, so each try would be logged as news.
		}
		return fmt.Errorf("%w in %s: %w", errUnwritable, f.path, err)
	}
	m.Evicted, m.Gates, m.Drained = maps.Clone(m.Evicted), maps.Clone(m.Gates), slices.Clone(m.Drained)
	m.Reclaimed, m.Tallies, m.Favours = maps.Clone(m.Reclaimed), maps.Clone(m.Tallies), maps.Clone(m.Favours)
	f.last = m
	return nil
}

// has says that the file has m already. Most turns change nothing, and this
// costs them far less than encoding it.
func (f *memoryFile) has(m memory) bool {
	kept := 0
	for name, n := range m.Nodes {
		if !n.WorthStoring() {
			continue
		}
		if n != f.last.Nodes[name] {
			return false
		}
		kept++
	}
	sameGate := func(a, b events.Gate) bool { return a.At.Equal(b.At) }
	sameJob := func(a, b reclaim.Job) bool { return reflect.DeepEqual(a, b) }
	sameReclaims := maps.EqualFunc(m.Reclaimed, f.last.Reclaimed, sameJob) && slices.Equal(m.HeldDependants, f.last.HeldDependants) &&
		maps.Equal(m.Tallies, f.last.Tallies) && maps.Equal(m.Favours, f.last.Favours)
	return sameReclaims && f.last.Format == memoryFormat && kept == len(f.last.Nodes) && m.Epoch == f.last.Epoch && maps.Equal(m.Evicted, f.last.Evicted) &&
		maps.EqualFunc(m.Gates, f.last.Gates, sameGate) && reflect.DeepEqual(m.Memory, f.last.Memory)
}
