package catalog

import (
	_ "embed"
	"strconv"
	"strings"
)

//go:embed numa.txt
var numaTable string

// NUMANodes is how many NUMA nodes share the type's cores equally, or 0 if that
// is unknown. A socket has one or more. It goes by the name, so it also knows
// a type that was stored earlier or that a survey found.
func (t InstanceType) NUMANodes() int {
	family, size, _ := strings.Cut(t.Name, ".")
	_, rest, listed := strings.Cut(numaTable, "\n"+family+" ")
	if !listed {
		return 0
	}
	row, _, _ := strings.Cut(rest, "\n")
	words := strings.Fields(row)
	for _, word := range words[1:] {
		if count, named := strings.CutPrefix(word, size+"="); named {
			nodes, _ := strconv.Atoi(count)
			return nodes
		}
	}
	if mostCores, _ := strconv.Atoi(words[0]); t.Cores <= mostCores {
		return 1
	}
	return 0
}
