package page

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/nodewake/nodewake/internal/analysis/startup"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

const listLength = 10

// list is a selection of starts, each with its waterfall.
type list struct {
	ID, Title  string
	Legend     []lifecycle.Phase
	Waterfalls []waterfall
}

// usual is the phases and the median time of the page's starts. An incomplete start is drawn against them.
type usual struct {
	phases  []lifecycle.Phase
	seconds float64
}

// expects says whether a phase gets a row although the start has no time for it.
func (u usual) expects(s *startup.Start, p lifecycle.Phase) bool {
	if p == lifecycle.PhaseUntilRegistered && (!s.LaunchRequestedAt.IsZero() || !s.RegisteredAt.IsZero()) {
		return false
	}
	return p != lifecycle.PhaseUnattributed && slices.Contains(u.phases, p)
}

func newLists(starts []*startup.Start, typical duration) (lists []list) {
	newest := slices.Clone(starts)
	slices.Reverse(newest)
	timed := slices.DeleteFunc(slices.Clone(newest), func(s *startup.Start) bool { return s.Seconds == nil })
	slices.SortStableFunc(timed, func(a, b *startup.Start) int { return cmp.Compare(*b.Seconds, *a.Seconds) })
	failed := slices.DeleteFunc(slices.Clone(newest), func(s *startup.Start) bool { return s.Outcome != lifecycle.Failed })

	usual := usual{knownPhases(starts), typical.seconds}
	add := func(id, title string, chosen []*startup.Start) {
		if len(chosen) > 0 {
			lists = append(lists, newList(id, title, chosen[:min(len(chosen), listLength)], usual))
		}
	}
	add("slowest", "Slowest starts", timed)
	// Leave this list out if the other two show every start.
	if len(timed) > listLength || len(failed) > listLength || len(timed)+len(failed) < len(starts) {
		add("latest", "Latest starts", newest)
	}
	add("failed", "Latest failures", failed)
	return lists
}

func newList(id, title string, starts []*startup.Start, usual usual) list {
	l := list{ID: id, Title: title, Legend: knownPhases(starts)}
	var longest float64
	for _, s := range starts {
		longest = max(longest, floats.Sum(phaseSeconds(s)))
	}
	for _, s := range starts {
		l.Waterfalls = append(l.Waterfalls, newWaterfall(s, longest, usual))
	}
	return l
}

// knownPhases lists the phases that at least one of the starts has a time for.
func knownPhases(starts []*startup.Start) (phases []lifecycle.Phase) {
	for i, phase := range lifecycle.AllPhases() {
		if slices.ContainsFunc(starts, func(s *startup.Start) bool { return shows(s.Spans[i]) }) {
			phases = append(phases, phase)
		}
	}
	return phases
}

func shows(span lifecycle.Span) bool {
	return span.Known && (span.Duration > 0 || !isFiller(span.Phase))
}
