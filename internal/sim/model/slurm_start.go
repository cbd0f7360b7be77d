package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/hostlist"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

type partition struct {
	name                 string
	state                slurm.PartitionState
	isDefault, exclusive bool
	memoryPerCPU         int
	resumeTimeout        time.Duration
	lines                []*nodeLine

	queues map[Request]*queue
	// waiting has the queues with jobs, and freed the nodes that have gained room since the last pass.
	waiting []*queue
	freed   []*Node
	passes  int
}

// nodeLine is the alike nodes of one line of the config.
type nodeLine struct {
	partition     *partition
	size          Resources
	weight        int
	features      []string
	nodes         []*Node
	awake, asleep rooms
}

// Start starts or restarts slurmctld with what slurmconf has rendered. As the
// real one does, it ends every job whose partition or node is gone or reshaped.
func (s *Slurm) Start(config []byte) error {
	s.away = true
	partitions, nodes, err := readConfig(string(config))
	if err != nil {
		return err
	}
	jobs := s.unfinished()
	s.partitions, s.away = partitions, false
	next := make(map[lifecycle.NodeName]*Node, len(nodes))
	for _, n := range nodes {
		next[n.Name] = n
	}
	for _, j := range jobs {
		s.endIfUnplaced(j, next)
	}
	for i, n := range nodes {
		nodes[i] = s.recover(n)
		next[n.Name] = nodes[i]
	}
	s.nodes, s.byName = nodes, next
	for _, j := range jobs {
		if j.State == slurm.JobPending && !j.delayed {
			s.enqueue(j)
		}
	}
	for _, n := range nodes {
		s.changed(n)
	}
	for _, do := range s.overdue {
		s.later(0, do)
	}
	s.overdue = nil
	return nil
}

func (s *Slurm) unfinished() []*Job {
	return slices.DeleteFunc(slices.SortedFunc(maps.Values(s.jobs), byNumber), (*Job).Ended)
}

func (s *Slurm) endIfUnplaced(j *Job, next map[lifecycle.NodeName]*Node) {
	lost := func(n *Node) bool {
		now := next[n.Name]
		return now == nil || now.line.size.CPUs != n.line.size.CPUs || now.line.size.GPUs < n.line.size.GPUs
	}
	if s.partition(j.Partition) == nil || slices.ContainsFunc(j.On, lost) {
		s.evict(j, false)
	}
}

// recover gives a node of the new config its saved state. That lacks its busy
// clock, and one that is marked as not responding gets no job.
func (s *Slurm) recover(fresh *Node) *Node {
	n := s.byName[fresh.Name]
	if n == nil {
		return fresh
	}
	n.Partition, n.Pool, n.Shape, n.line, n.index, n.Free = fresh.Partition, fresh.Pool, fresh.Shape, fresh.line, fresh.index, fresh.Free
	for _, j := range n.Jobs {
		n.Free = n.Free.plus(j.share(n), -1)
	}
	n.line.nodes[n.index], n.LastBusyAt, n.available = n, s.second(), false
	n.syncAvailable()
	return n
}

// readConfig relies on each partition's line following those of its nodes.
func readConfig(text string) (partitions []*partition, nodes []*Node, err error) {
	var origin Node
	p := &partition{}
	for line := range strings.Lines(text) {
		fields := strings.Fields(line)
		switch {
		case strings.HasPrefix(line, "# partition="):
			origin = Node{Partition: setting(fields, "partition"), Pool: setting(fields, "pool"), Shape: setting(fields, "shape")}
		case strings.HasPrefix(line, "NodeName=") && setting(fields, "NodeName") != slurmconf.Placeholder:
			l, err := readNodes(fields, origin, p)
			if err != nil {
				return nil, nil, err
			}
			p.lines, nodes = append(p.lines, l), append(nodes, l.nodes...)
		case strings.HasPrefix(line, "PartitionName="):
			p.read(fields)
			partitions, p = append(partitions, p), &partition{}
		}
	}
	return partitions, nodes, nil
}

func readNodes(fields []string, origin Node, p *partition) (*nodeLine, error) {
	names, err := hostlist.Expand(setting(fields, "NodeName"))
	if err != nil {
		return nil, fmt.Errorf("read Slurm's config: %w", err)
	}
	l := &nodeLine{
		partition: p, size: Resources{CPUs: number(fields, "CPUs"), MemoryMiB: number(fields, "RealMemory")},
		weight: number(fields, "Weight"), features: strings.Split(setting(fields, "Features"), ","),
		awake: newRooms(len(names)), asleep: newRooms(len(names)),
	}
	gres := setting(fields, "Gres")
	l.size.GPUs, _ = strconv.Atoi(gres[strings.LastIndex(gres, ":")+1:])
	for i, name := range names {
		n := origin
		n.Name, n.Flags, n.Free, n.line, n.index, n.available = name, PoweredDown, l.size, l, i, true
		l.nodes = append(l.nodes, &n)
	}
	return l, nil
}

func (p *partition) read(fields []string) {
	p.name, p.state = setting(fields, "PartitionName"), cmp.Or(slurm.PartitionState(setting(fields, "State")), slurm.PartitionUp)
	p.isDefault, p.exclusive = setting(fields, "Default") == "YES", setting(fields, "OverSubscribe") == "EXCLUSIVE"
	p.memoryPerCPU, p.resumeTimeout = number(fields, "DefMemPerCPU"), time.Duration(number(fields, "ResumeTimeout"))*time.Second
	p.queues = map[Request]*queue{}
	slices.SortStableFunc(p.lines, func(a, b *nodeLine) int { return a.weight - b.weight })
}

func setting(fields []string, key string) string {
	for _, field := range fields {
		if name, value, _ := strings.Cut(field, "="); name == key {
			return value
		}
	}
	return ""
}

// number is 0 for a setting that isn't there.
func number(fields []string, key string) int {
	n, _ := strconv.Atoi(setting(fields, key))
	return n
}
