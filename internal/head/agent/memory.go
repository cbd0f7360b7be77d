package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/reconfig"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// memoryFormat is the layout version of the state file.
const memoryFormat = 1

var errDamaged = errors.New("the agent's state file is damaged")

// memory is what the agent keeps across restarts. Losing it costs some
// timestamps and nothing else, because Slurm's node comments hold the wake ids.
type memory struct {
	Format int                            `json:"format"`
	Epoch  int64                          `json:"epoch"`
	Nodes  map[lifecycle.NodeName]tracked `json:"nodes,omitempty"`
	// Evicted has the restart counts of the jobs that waited for a node when
	// we closed it.
	Evicted map[slurm.JobKey]int `json:"evicted,omitempty"`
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
		return memory{Nodes: map[lifecycle.NodeName]tracked{}, Evicted: map[slurm.JobKey]int{}, Gates: map[string]events.Gate{}}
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
		return blank(), fmt.Errorf("%s has format %d, but this release reads up to %d; upgrade nodewake, or delete the file", f.path, m.Format, memoryFormat)
	}
	if err != nil || m.Nodes == nil || m.Evicted == nil || m.Gates == nil {
		return blank(), fmt.Errorf("%s: %w", f.path, errDamaged)
	}
	return m, nil
}

func (f *memoryFile) save(m memory) error {
	if f.holds(m) {
		return nil
	}
	all := m.Nodes
	m.Format, m.Nodes = memoryFormat, map[lifecycle.NodeName]tracked{}
	for name, t := range all {
		if t.worthKeeping() {
			m.Nodes[name] = t
		}
	}
	f.last = memory{} // Two copies of 10,000 nodes are enough.
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	if err := f.host.WriteFile(f.path, data); err != nil {
		return err
	}
	m.Evicted, m.Gates, m.Restarting, m.Drained = maps.Clone(m.Evicted), maps.Clone(m.Gates), maps.Clone(m.Restarting), slices.Clone(m.Drained)
	f.last = m
	return nil
}

// worthKeeping includes an admin's hold, which Slurm may erase while the agent is away.
func (t tracked) worthKeeping() bool {
	return t.Wake != "" || t.LeftFenced || t.Hold.By == events.HeldByAdmin
}

// holds says that the file has m already. Most turns change nothing, and this
// costs them far less than encoding it.
func (f *memoryFile) holds(m memory) bool {
	kept := 0
	for name, t := range m.Nodes {
		if !t.worthKeeping() {
			continue
		}
		if kept++; t != f.last.Nodes[name] {
			return false
		}
	}
	sameGate := func(a, b events.Gate) bool { return a.At.Equal(b.At) }
	return f.last.Format == memoryFormat && kept == len(f.last.Nodes) && m.Epoch == f.last.Epoch && maps.Equal(m.Evicted, f.last.Evicted) &&
		maps.EqualFunc(m.Gates, f.last.Gates, sameGate) && reflect.DeepEqual(m.Memory, f.last.Memory)
}
