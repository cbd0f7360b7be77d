package reconfig

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/hostlist"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// includeFile is the part of slurm.conf that nodewake writes.
type includeFile struct {
	text []byte
	// names has the nodes in the file's order.
	names []lifecycle.NodeName
	nodes map[lifecycle.NodeName]*nodeLine
	// partitions has each one's DefMemPerCPU.
	partitions map[string]int
	// free has the nodes that another file may drop or reshape.
	free map[lifecycle.NodeName]bool
}

// nodeLine is what one NodeName line says.
type nodeLine struct {
	// origin is empty where no comment gives it, as in an earlier release's file.
	origin             place
	cpus, memory, gpus int
	gpuModel           string
	features           []string
	// cpuSettings is the text that a job's allocation depends on, besides the GPUs.
	cpuSettings string
	layout      policy.Layout
}

func readIncludeFile(text []byte) (includeFile, error) {
	file := includeFile{text: text, nodes: map[lifecycle.NodeName]*nodeLine{}, partitions: map[string]int{}}
	var origin place
	for line := range strings.Lines(string(text)) {
		if strings.HasPrefix(line, "#") {
			var p place
			if _, err := fmt.Sscanf(line, slurmconf.OriginFormat, &p.partition, &p.pool, &p.shape); err == nil {
				origin = p
			}
			continue
		}
		settings := map[string]string{}
		for field := range strings.FieldsSeq(line) {
			key, value, _ := strings.Cut(field, "=")
			settings[key] = strings.Trim(value, `"`)
		}
		if name := settings["PartitionName"]; name != "" {
			file.partitions[name], _ = strconv.Atoi(settings["DefMemPerCPU"])
		}
		if list := settings["NodeName"]; list == "" || list == slurmconf.Placeholder {
			origin = place{}
		} else if err := file.addNodes(list, readNodeLine(origin, settings)); err != nil {
			return file, err
		}
	}
	return file, nil
}

func (f *includeFile) addNodes(list string, line *nodeLine) error {
	names, err := hostlist.Expand(list)
	for _, name := range names {
		f.names, f.nodes[name] = append(f.names, name), line
	}
	return err
}

func readNodeLine(origin place, settings map[string]string) *nodeLine {
	line := &nodeLine{origin: origin, features: strings.FieldsFunc(settings["Features"], func(r rune) bool { return r == ',' })}
	line.cpus, _ = strconv.Atoi(settings["CPUs"])
	line.memory, _ = strconv.Atoi(settings["RealMemory"])
	var given []string
	for _, key := range []string{"CPUs", "Boards", "Sockets", "SocketsPerBoard", "CoresPerSocket", "ThreadsPerCore"} {
		if settings[key] != "" {
			given = append(given, key+"="+settings[key])
		}
	}
	line.cpuSettings = strings.Join(given, " ")
	cores, _ := strconv.Atoi(settings["CoresPerSocket"])
	threads, _ := strconv.Atoi(settings["ThreadsPerCore"])
	cores, threads = max(1, cores), max(1, threads)
	line.layout = policy.Layout{Sockets: max(1, line.cpus/cores/threads), CoresPerSocket: cores, ThreadsPerCore: threads}
	for item := range strings.SplitSeq(settings["Gres"], ",") {
		if words := strings.Split(item, ":"); words[0] == "gpu" && len(words) > 1 {
			line.gpus, _ = strconv.Atoi(words[len(words)-1])
			line.gpuModel = strings.Join(words[1:len(words)-1], ":")
		}
	}
	return line
}

func (l *nodeLine) hasAll(features []string) bool {
	return !slices.ContainsFunc(features, func(f string) bool { return !slices.Contains(l.features, f) })
}

// keeps says whether a node's jobs and instance carry on under this line. No
// job can hold a GPU that the old line lacked.
func (l *nodeLine) keeps(old *nodeLine) bool {
	sameOrigin := l.origin == old.origin || l.origin == place{} || old.origin == place{}
	return sameOrigin && l.cpuSettings == old.cpuSettings && (old.gpus == 0 || l.gpus == old.gpus)
}

func (f includeFile) defines(name lifecycle.NodeName) bool { return f.nodes[name] != nil }

func (f includeFile) hasPartition(name string) bool {
	_, has := f.partitions[name]
	return has
}

func (f includeFile) hasGPUs() bool {
	return slices.ContainsFunc(f.names, func(name lifecycle.NodeName) bool { return f.nodes[name].gpus > 0 })
}

// canReplace is the last guard before a restart. At its start slurmctld ends
// every job whose node is gone or reshaped, and it exits on a name that is
// defined twice. The cloud can't know the site's names, and an emptied table
// looks like no policy at all.
func (f includeFile) canReplace(old includeFile, nodes []slurm.Node, partitions map[string]slurm.PartitionState) error {
	for _, name := range old.names {
		if !old.free[name] && (!f.defines(name) || !f.nodes[name].keeps(old.nodes[name])) {
			return fmt.Errorf("the policies drop or reshape node %s, and the stack has no record of an earlier policy for it; "+
				"push a policy that keeps it as it is, and then the change", name)
		}
	}
	for _, n := range nodes {
		if f.defines(n.Name) && !old.defines(n.Name) {
			return fmt.Errorf("slurm.conf already has a node named %s; rename it there", n.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f.partitions)) {
		if _, exists := partitions[name]; exists && !old.hasPartition(name) {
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
