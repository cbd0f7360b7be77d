// Package compare tells whether start-up time differs between two sets of starts, and in which phase.
package compare

import (
	"maps"
	"slices"

	"github.com/nodewake/nodewake/internal/analysis/startup"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Side is one of the two sets.
type Side struct {
	Name       string
	Lifecycles []lifecycle.Lifecycle
	// FromLog says that the starts have only the timestamps that Slurm's log gives.
	FromLog bool
}

// Result is the JSON output of `nodewake startup compare`. Changes are from A to B.
type Result struct {
	Verdict Verdict `json:"verdict"`
	// Phase is the one that the verdict names, if any.
	Phase      lifecycle.Phase `json:"phase,omitempty"`
	Text       string          `json:"text"`
	Confidence float64         `json:"confidence"`
	A          Counts          `json:"a"`
	B          Counts          `json:"b"`
	// By is the dimensions in which two starts must agree to be compared.
	By     []startup.Dimension `json:"by"`
	Total  Change              `json:"total"`
	Groups []GroupChange       `json:"groups"`
	Phases []PhaseChange       `json:"phases"`
	// MeanChanged says that the mean differs, though a typical start shows no change.
	MeanChanged bool `json:"mean_changed"`
	// FailsMore is "A" or "B" if that side's starts fail significantly more often.
	FailsMore string `json:"fails_more,omitempty"`
	// OnlyA and OnlyB are the groups that have timed starts on one side alone.
	OnlyA []startup.Key `json:"only_a"`
	OnlyB []startup.Key `json:"only_b"`
	Notes []string      `json:"notes"`
}

// Counts describes a side.
type Counts struct {
	Name   string `json:"name"`
	Count  int    `json:"count"`
	Failed int    `json:"failed"`
	// Compared counts the starts with a known start-up time, in a group that both sides have.
	Compared int `json:"compared"`
	// Independent is Compared, with the starts that share a job or a launch counted once.
	Independent int `json:"independent"`
}

// GroupChange is the change of start-up time within one group.
type GroupChange struct {
	Key startup.Key `json:"key"`
	Change
}

// PhaseChange is the change of one phase, over all groups.
type PhaseChange struct {
	Phase lifecycle.Phase `json:"phase"`
	Change
}

// Compare compares each start with those of the other side that agree with it in the dimensions by. If the
// sides don't differ, the chance that it reports any change is at most 1-confidence.
func Compare(a, b Side, by []startup.Dimension, confidence float64) Result {
	a, b = withSameStamps(a, b)
	startsA, startsB := startup.NewStarts(a.Lifecycles), startup.NewStarts(b.Lifecycles)
	r := Result{
		Confidence: confidence, A: count(a.Name, startsA), B: count(b.Name, startsB), By: append([]startup.Dimension{}, by...),
		Groups: []GroupChange{}, Phases: []PhaseChange{}, OnlyA: []startup.Key{}, OnlyB: []startup.Key{}, Notes: []string{},
	}
	shared := r.match(group(by, startup.Pick(startsA, timed), startup.Pick(startsB, timed)))
	for _, s := range shared {
		alone := []stratum{s}
		r.Groups = append(r.Groups, GroupChange{startup.KeyOf(s.all[0][0].Lifecycle, by), measure(withIndependent(alone), total, confidence)})
	}
	shared = withIndependent(shared)
	for _, s := range shared {
		r.A.Compared, r.A.Independent = r.A.Compared+len(s.all[0]), r.A.Independent+len(s.independent[0])
		r.B.Compared, r.B.Independent = r.B.Compared+len(s.all[1]), r.B.Independent+len(s.independent[1])
	}
	r.Total = measure(shared, total, confidence)
	for i, p := range lifecycle.AllPhases() {
		c := measure(shared, phase(i), confidence)
		if c.MeanA != nil && (p != lifecycle.PhaseUnattributed || *c.MeanA+*c.MeanB > 0) {
			r.Phases = append(r.Phases, PhaseChange{p, c})
		}
	}
	r.markChanges()
	r.markMean(shared)
	r.markFailures(withIndependent(group(by, startup.Pick(startsA, ended), startup.Pick(startsB, ended))))
	r.judge()
	return r
}

func count(name string, starts []startup.Start) Counts {
	return Counts{Name: name, Count: len(starts), Failed: len(startup.Pick(starts, failed))}
}

// withSameStamps cuts both sides down to a log's timestamps if either is from a log, so that a phase means the
// same on both.
func withSameStamps(a, b Side) (Side, Side) {
	if !a.FromLog && !b.FromLog {
		return a, b
	}
	resumed := func(l lifecycle.Lifecycle) bool { return !l.ResumedAt.IsZero() }
	bothResume := slices.ContainsFunc(a.Lifecycles, resumed) && slices.ContainsFunc(b.Lifecycles, resumed)
	for _, s := range []*Side{&a, &b} {
		s.Lifecycles = slices.Clone(s.Lifecycles)
		for i := range s.Lifecycles {
			l := &s.Lifecycles[i]
			kept := lifecycle.Timestamps{AllocatedAt: l.AllocatedAt, RegisteredAt: l.RegisteredAt, JobStartedAt: l.JobStartedAt}
			if bothResume || !l.JobWaited() {
				kept.ResumedAt = l.ResumedAt
			}
			l.Timestamps = kept
		}
	}
	return a, b
}

func timed(s *startup.Start) bool { return s.Seconds != nil }

func failed(s *startup.Start) bool { return s.Outcome == lifecycle.Failed }

func ended(s *startup.Start) bool { return s.Outcome != lifecycle.Unfinished }

// stratum is one group's starts on side A and on side B.
type stratum struct{ all, independent [2][]*startup.Start }

func group(by []startup.Dimension, a, b []*startup.Start) (strata []stratum) {
	byID := map[string]stratum{}
	for side, starts := range [][]*startup.Start{a, b} {
		for _, start := range starts {
			id := startup.GroupID(start.Lifecycle, by)
			s := byID[id]
			s.all[side] = append(s.all[side], start)
			byID[id] = s
		}
	}
	for _, id := range slices.Sorted(maps.Keys(byID)) {
		strata = append(strata, byID[id])
	}
	return strata
}

// match returns the groups that both sides have, and lists the others in OnlyA and OnlyB.
func (r *Result) match(strata []stratum) (shared []stratum) {
	for _, s := range strata {
		switch {
		case len(s.all[1]) == 0:
			r.OnlyA = append(r.OnlyA, startup.KeyOf(s.all[0][0].Lifecycle, r.By))
		case len(s.all[0]) == 0:
			r.OnlyB = append(r.OnlyB, startup.KeyOf(s.all[1][0].Lifecycle, r.By))
		default:
			shared = append(shared, s)
		}
	}
	return shared
}
