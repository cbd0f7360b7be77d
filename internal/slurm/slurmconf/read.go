package slurmconf

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nodewake/nodewake/internal/slurm/conffile"
	"github.com/nodewake/nodewake/internal/slurm/hostlist"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// Origin is the version of a pool that a NodeName line was rendered from.
type Origin struct{ Partition, Pool, Shape string }

// Node is what a NodeName line says of each of its nodes.
type Node struct {
	// Origin is empty for a line with no origin comment above it, such as one that --config-filter added.
	Origin                Origin
	CPUs, MemoryMiB, GPUs int
	GPUModel              string
	Features              []string
	// CPUSettings is the part of the line from CPUs= to ThreadsPerCore=. Running jobs' allocations depend on it.
	CPUSettings string
	Layout      policy.Layout
}

// HasFeatures says whether the node has all of the features.
func (n *Node) HasFeatures(features []string) bool {
	return !slices.ContainsFunc(features, func(f string) bool { return !slices.Contains(n.Features, f) })
}

// File is a parsed include file.
type File struct {
	Text  []byte
	Lines conffile.Config
	// Names lists the nodes in the file's order, without the placeholder.
	Names      []lifecycle.NodeName
	Nodes      map[lifecycle.NodeName]*Node
	Partitions map[string]*conffile.Line
}

// Read parses what Render wrote, possibly after the admin's --config-filter has changed it.
func Read(text []byte) (File, error) {
	f := File{Text: text, Lines: conffile.Parse("", string(text)), Nodes: map[lifecycle.NodeName]*Node{}}
	f.Partitions = f.Lines.Named("PartitionName")
	var origin Origin
	end := 0
	for _, line := range f.Lines {
		origin, end = originAfter(origin, string(text[end:line.Start])), line.End
		list := line.Get("NodeName")
		if list == "" || list == Placeholder {
			origin = Origin{}
			continue
		}
		names, err := hostlist.Expand(list)
		if err != nil {
			return f, err
		}
		node := readNode(line, origin)
		for _, name := range names {
			f.Names, f.Nodes[name] = append(f.Names, name), node
		}
	}
	return f, nil
}

// originAfter reads the comments and blank lines between two settings. An origin
// comment covers the NodeName lines directly below it, since a filter may split a line.
func originAfter(origin Origin, gap string) Origin {
	for line := range strings.Lines(gap) {
		var o Origin
		_, err := fmt.Sscanf(line, OriginFormat, &o.Partition, &o.Pool, &o.Shape)
		if err == nil || !strings.HasPrefix(line, "#") {
			origin = o
		}
	}
	return origin
}

func readNode(line conffile.Line, origin Origin) *Node {
	n := &Node{Origin: origin, CPUs: line.Int("CPUs"), MemoryMiB: line.Int("RealMemory")}
	n.Features = strings.FieldsFunc(line.Get("Features"), func(r rune) bool { return r == ',' })
	var given []string
	for _, key := range []string{"CPUs", "Boards", "Sockets", "SocketsPerBoard", "CoresPerSocket", "ThreadsPerCore"} {
		if value := line.Get(key); value != "" {
			given = append(given, key+"="+value)
		}
	}
	n.CPUSettings = strings.Join(given, " ")
	cores, threads := max(1, line.Int("CoresPerSocket")), max(1, line.Int("ThreadsPerCore"))
	n.Layout = policy.Layout{Sockets: max(1, n.CPUs/cores/threads), CoresPerSocket: cores, ThreadsPerCore: threads}
	for item := range strings.SplitSeq(line.Get("Gres"), ",") {
		if words := strings.Split(item, ":"); words[0] == "gpu" && len(words) > 1 {
			n.GPUs, _ = strconv.Atoi(words[len(words)-1])
			n.GPUModel = strings.Join(words[1:len(words)-1], ":")
		}
	}
	return n
}

// HasNode says whether the file defines a node.
func (f File) HasNode(name lifecycle.NodeName) bool { return f.Nodes[name] != nil }

// HasPartition says whether the file defines a partition.
func (f File) HasPartition(name string) bool { return f.Partitions[name] != nil }

// HasGPUs says whether any of the file's nodes has a GPU.
func (f File) HasGPUs() bool {
	return slices.ContainsFunc(f.Names, func(name lifecycle.NodeName) bool { return f.Nodes[name].GPUs > 0 })
}

// DefMemPerCPU is a partition's default memory, or 0.
func (f File) DefMemPerCPU(partition string) int {
	return cmp.Or(f.Partitions[partition], &conffile.Line{}).Int("DefMemPerCPU")
}
