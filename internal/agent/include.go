package agent

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/hostlist"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurmconf"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// includeFile is the part of slurm.conf that nodewake writes.
type includeFile struct {
	text []byte
	// shapes has each node's settings that a job's allocation depends on.
	shapes     map[lifecycle.NodeName]string
	partitions []string
}

func readIncludeFile(text []byte) (includeFile, error) {
	file := includeFile{text: text, shapes: map[lifecycle.NodeName]string{}}
	for line := range strings.Lines(string(text)) {
		fields := strings.Fields(line)
		if len(fields) == 0 || fields[0] == "NodeName="+slurmconf.Placeholder {
			continue
		}
		switch key, value, _ := strings.Cut(fields[0], "="); key {
		case "PartitionName":
			file.partitions = append(file.partitions, value)
		case "NodeName":
			names, err := hostlist.Expand(value)
			if err != nil {
				return file, err
			}
			shape := strings.Join(slices.DeleteFunc(fields, func(field string) bool {
				key, _, _ := strings.Cut(field, "=")
				return !slices.Contains([]string{"CPUs", "Sockets", "SocketsPerBoard", "CoresPerSocket", "ThreadsPerCore", "Gres"}, key)
			}), " ")
			for _, name := range names {
				file.shapes[name] = shape
			}
		}
	}
	return file, nil
}

func (f includeFile) defines(name lifecycle.NodeName) bool {
	_, ok := f.shapes[name]
	return ok
}

// canReplace is the last guard before a restart. At its start slurmctld ends
// every job whose node or partition is gone or reshaped, and it exits on a
// name that is defined twice. The cloud refuses such policies, but it can't
// know the site's names, and an emptied table looks like no policy at all.
func (f includeFile) canReplace(old includeFile, nodes []slurm.Node, partitions map[string]slurm.PartitionState) error {
	for _, name := range slices.Sorted(maps.Keys(old.shapes)) {
		if shape, kept := f.shapes[name]; !kept || shape != old.shapes[name] {
			return fmt.Errorf("the policies drop or reshape node %s, which would end its jobs; push a policy that keeps it as it is", name)
		}
	}
	for _, n := range nodes {
		if f.defines(n.Name) && !old.defines(n.Name) {
			return fmt.Errorf("slurm.conf already has a node named %s; rename it there", n.Name)
		}
	}
	for _, name := range f.partitions {
		if _, exists := partitions[name]; exists && !slices.Contains(old.partitions, name) {
			return fmt.Errorf("slurm.conf already has a partition named %s; rename it there", name)
		}
	}
	return nil
}

// withStates is the file with its partitions starting in the given states.
func (f includeFile) withStates(states map[string]slurm.PartitionState) []byte {
	var out bytes.Buffer
	for line := range strings.Lines(string(f.text)) {
		name, _, _ := strings.Cut(strings.TrimPrefix(line, "PartitionName="), " ")
		if state := states[name]; strings.HasPrefix(line, "PartitionName=") && state != "" && state != slurm.PartitionUp {
			fields := slices.DeleteFunc(strings.Fields(line), func(field string) bool { return strings.HasPrefix(field, "State=") })
			line = strings.Join(fields, " ") + " State=" + string(state) + "\n"
		}
		out.WriteString(line)
	}
	return out.Bytes()
}
