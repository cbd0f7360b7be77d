package page

import (
	"cmp"
	"maps"
	"slices"
)

// groupsOf gives the largest group first.
func groupsOf(starts []*start) []*tally {
	members := map[string][]*start{}
	for _, s := range starts {
		members[s.group] = append(members[s.group], s)
	}
	names := slices.SortedFunc(maps.Keys(members), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(members[b]), len(members[a])), cmp.Compare(a, b))
	})
	const most = 200
	var (
		groups []*tally
		others []*start
	)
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
