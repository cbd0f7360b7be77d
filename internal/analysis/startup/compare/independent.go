package compare

import (
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/analysis/startup"
)

// cause is a job or a launch that starts share. Starts with a common cause are slow or fast together.
type cause struct {
	kind, name string
	second     int64
}

func causesOf(s *startup.Start) []cause {
	var own []cause
	if s.Job != "" {
		// The tasks of an array count as one job if they got their nodes together.
		array, _, _ := strings.Cut(string(s.Job), "_")
		own = append(own, cause{"job", array, s.AllocatedAt.Unix()})
	}
	for _, a := range s.Attempts {
		if a.ID != "" {
			own = append(own, cause{kind: "launch", name: string(a.ID)})
		}
	}
	if len(s.Attempts) == 0 {
		// A log names no launches, but a pool's nodes that woke in the same second shared one.
		own = append(own, cause{"wake", s.Partition + " " + s.Pool, startup.Began(s.Lifecycle).Unix()})
	}
	return own
}

// independent keeps the first of the starts that share a cause. Their mean would be wrong to use: it varies
// less the more nodes there are, so large launches would seem to differ from small ones.
func independent(starts []*startup.Start, seen map[cause]bool) (kept []*startup.Start) {
	for _, s := range starts {
		causes := causesOf(s)
		if !slices.ContainsFunc(causes, func(c cause) bool { return seen[c] }) {
			kept = append(kept, s)
		}
		for _, c := range causes {
			seen[c] = true
		}
	}
	return kept
}

// withIndependent fills in each stratum's independent starts. A job that spans several strata counts in the first.
func withIndependent(strata []stratum) []stratum {
	strata = slices.Clone(strata)
	for side := range 2 {
		seen := map[cause]bool{}
		for i := range strata {
			strata[i].independent[side] = independent(strata[i].all[side], seen)
		}
	}
	return strata
}
