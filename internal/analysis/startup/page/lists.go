package page

import (
	"cmp"
	"slices"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

const listLength = 10

// list is a choice of starts, each with its waterfall.
type list struct {
	ID, Title  string
	Legend     []lifecycle.Phase
	Waterfalls []waterfall
}

// usual is what the page's starts are like, to set one that is cut short against.
type usual struct {
	phases  []lifecycle.Phase
	seconds float64
}

// misses says that a phase which the start lacks deserves a row.
func (u usual) misses(s *start, p lifecycle.Phase) bool {
	if p == lifecycle.PhaseUntilRegistered && (!s.LaunchRequestedAt.IsZero() || !s.RegisteredAt.IsZero()) {
		return false
	}
	return p != lifecycle.PhaseUnattributed && slices.Contains(u.phases, p)
}

func newLists(starts []*start, typical duration) (lists []list) {
	newest := slices.Clone(starts)
	slices.Reverse(newest)
	timed := slices.DeleteFunc(slices.Clone(newest), func(s *start) bool { return !s.took.Known })
	slices.SortStableFunc(timed, func(a, b *start) int { return cmp.Compare(b.took.seconds, a.took.seconds) })
	failed := slices.DeleteFunc(slices.Clone(newest), func(s *start) bool { return s.Outcome != lifecycle.Failed })

	usual := usual{knownPhases(starts), typical.seconds}
	add := func(id, title string, chosen []*start) {
		if len(chosen) > 0 {
			lists = append(lists, newList(id, title, chosen[:min(len(chosen), listLength)], usual))
		}
	}
	add("slowest", "Slowest starts", timed)
	// A few starts are all in the other lists already.
	if len(timed) > listLength || len(failed) > listLength || len(timed)+len(failed) < len(starts) {
		add("latest", "Latest starts", newest)
	}
	add("failed", "Latest failures", failed)
	return lists
}

func newList(id, title string, starts []*start, usual usual) list {
	l := list{ID: id, Title: title, Legend: knownPhases(starts)}
	var longest float64
	for _, s := range starts {
		longest = max(longest, s.length())
	}
	for _, s := range starts {
		l.Waterfalls = append(l.Waterfalls, newWaterfall(s, longest, usual))
	}
	return l
}

// knownPhases lists those that at least one of the starts shows.
func knownPhases(starts []*start) (phases []lifecycle.Phase) {
	for i, phase := range lifecycle.AllPhases() {
		if slices.ContainsFunc(starts, func(s *start) bool { return shows(s.spans[i]) }) {
			phases = append(phases, phase)
		}
	}
	return phases
}

func shows(span lifecycle.Span) bool {
	return span.Known && (span.Duration > 0 || !isFiller(span.Phase))
}
