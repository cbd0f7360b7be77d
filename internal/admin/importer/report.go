package importer

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
)

var indexes = regexp.MustCompile(`\[\d+\]`)

// Report gives the notes for a person to read, and a summary last.
func (r Result) Report(file string) string {
	var out strings.Builder
	for _, section := range []struct {
		outcome Outcome
		title   string
	}{{Skipped, "Not carried over"}, {Changed, "Carried over with a difference"}} {
		notes := slices.DeleteFunc(slices.Clone(r.Notes), func(n Note) bool { return n.Outcome != section.outcome || n.Reason == emptyValue })
		if len(notes) == 0 {
			continue
		}
		fmt.Fprintf(&out, "%s:\n", section.title)
		for _, group := range groupAlike(notes) {
			writeGroup(&out, file, group)
		}
		out.WriteByte('\n')
	}
	writeEmpty(&out, r.Notes)
	pools, nodes := 0, 0
	for _, p := range r.Policies {
		for _, pool := range p.Pools {
			pools, nodes = pools+1, nodes+pool.MaxNodes
		}
	}
	fmt.Fprintf(&out, "Imported from %s: %s, %s, %s.\n", r.Format, text.Count(len(r.Policies), "partition"), text.Count(pools, "pool"), text.Count(nodes, "node"))
	return out.String()
}

// writeEmpty lists empty values briefly, since an exported config has many nulls.
func writeEmpty(out *strings.Builder, notes []Note) {
	var paths distinct
	for _, n := range notes {
		if n.Reason != emptyValue {
			continue
		}
		path := indexes.ReplaceAllString(n.Path, "[]")
		if len(n.Keys) > 0 {
			path += ", with its keys " + strings.Join(n.Keys, ", ")
		}
		paths.add(path)
	}
	if len(paths.items) > 0 {
		fmt.Fprintf(out, "Empty, so there is nothing to carry over:\n  %s\n\n", strings.Join(paths.items, "\n  "))
	}
}

// groupAlike groups the notes that give one reason for the same key in several items of a
// list.
func groupAlike(notes []Note) (groups [][]Note) {
	places := map[noteKey]int{}
	for _, n := range notes {
		key := noteKey{indexes.ReplaceAllString(n.Path, ""), n.explanation()}
		if _, seen := places[key]; !seen {
			places[key], groups = len(groups), append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], n)
	}
	return groups
}

func writeGroup(out *strings.Builder, file string, group []Note) {
	first := group[0]
	fmt.Fprintf(out, "  %s:%d: %s: %s\n", file, first.Line, first.Path, first.explanation())
	var keys, lines distinct
	keys.add(first.Keys...)
	for _, n := range group[1:] {
		keys.add(n.Keys...)
		lines.add(fmt.Sprint(n.Line))
	}
	if len(keys.items) > 0 {
		fmt.Fprintf(out, "      with its keys %s\n", strings.Join(keys.items, ", "))
	}
	if len(group) > 1 {
		fmt.Fprintf(out, "      and %d more like it (line %s)\n", len(group)-1, text.List(lines.items, 6))
	}
}
