package page

import (
	"cmp"
	"maps"
	"slices"

	"github.com/nodewake/nodewake/internal/analysis/startup"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// groupsOf gives the largest group first.
func groupsOf(starts []*startup.Start, groupOf func(lifecycle.Lifecycle) string) []*tally {
	members := map[string][]*startup.Start{}
	for _, s := range starts {
		name := cmp.Or(groupOf(*s.Lifecycle), "unknown")
		members[name] = append(members[name], s)
	}
	names := slices.SortedFunc(maps.Keys(members), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(members[b]), len(members[a])), cmp.Compare(a, b))
	})
	const most = 200
	var groups []*tally
	var others []*startup.Start
	for i, name := range names {
		if i < most {
			groups = append(groups, newTally(name, members[name]))
		} else {
			others = append(others, members[name]...)
		}
	}
	if len(others) > 0 {
		rest := newTally(count(len(names)-most, "smaller group"), others)
		rest.merged = true
		groups = append(groups, rest)
	}
	return groups
}

func byName(a, b *tally) int {
	switch {
	case a.merged:
		return 1
	case b.merged:
		return -1
	}
	return cmp.Compare(a.Name, b.Name)
}

type groupRow struct {
	Tally *tally
	Stack []bar
}

func newGroupRows(groups []*tally) (rows []groupRow) {
	var slowest float64
	for _, g := range groups {
		slowest = max(slowest, g.Times.Mean().seconds)
	}
	for _, g := range slices.SortedFunc(slices.Values(groups), byName) {
		rows = append(rows, groupRow{g, g.stack(slowest)})
	}
	return rows
}
