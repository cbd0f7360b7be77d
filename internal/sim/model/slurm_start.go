package model

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/conffile"
	"github.com/nodewake/nodewake/internal/slurm/hostlist"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

type partition struct {
	name                 string
	state                slurm.PartitionState
	isDefault, exclusive bool
	cpusOnly             bool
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
	partitions, nodes, err := readConfig(config)
	if err != nil {
		return err
	}
	for _, p := range partitions {
		p.cpusOnly = s.CPUsOnly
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
		if j.WantsNodes() {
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
	n.Origin, n.line, n.index, n.Free = fresh.Origin, fresh.line, fresh.index, fresh.Free
	for _, j := range n.Jobs {
		n.Free = n.Free.plus(j.Held(n), -1)
	}
	n.line.nodes[n.index], n.LastBusyAt, n.available = n, s.second(), false
	n.syncAvailable()
	return n
}

// readConfig relies on each partition's line following those of its nodes.
func readConfig(text []byte) (partitions []*partition, nodes []*Node, err error) {
	file, err := slurmconf.Read(text)
	if err != nil {
		return nil, nil, fmt.Errorf("read Slurm's config: %w", err)
	}
	p := &partition{}
	for _, line := range file.Lines {
		names, _ := hostlist.Expand(line.Get("NodeName")) // Read has checked the list.
		switch {
		case len(names) > 0 && file.HasNode(names[0]):
			nodes = append(nodes, p.addNodes(names, file.Nodes[names[0]], line.Int("Weight"))...)
		case line.Get("PartitionName") != "":
			p.read(line)
			partitions, p = append(partitions, p), &partition{}
		}
	}
	return partitions, nodes, nil
}

func (p *partition) addNodes(names []lifecycle.NodeName, each *slurmconf.Node, weight int) []*Node {
	l := &nodeLine{
		partition: p, size: Resources{CPUs: each.CPUs, MemoryMiB: each.MemoryMiB, GPUs: each.GPUs},
		weight: weight, features: each.Features, awake: newRooms(len(names)), asleep: newRooms(len(names)),
	}
	for i, name := range names {
		l.nodes = append(l.nodes, &Node{Name: name, Origin: each.Origin, Flags: PoweredDown, Free: l.size, line: l, index: i, available: true})
	}
	p.lines = append(p.lines, l)
	return l.nodes
}

func (p *partition) read(line conffile.Line) {
	p.name, p.state = line.Get("PartitionName"), cmp.Or(slurm.PartitionState(line.Get("State")), slurm.PartitionUp)
	p.isDefault, p.exclusive = line.Get("Default") == "YES", line.Get("OverSubscribe") == "EXCLUSIVE"
	p.memoryPerCPU, p.resumeTimeout = line.Int("DefMemPerCPU"), time.Duration(line.Int("ResumeTimeout"))*time.Second
	p.queues = map[Request]*queue{}
	slices.SortStableFunc(p.lines, func(a, b *nodeLine) int { return a.weight - b.weight })
}
