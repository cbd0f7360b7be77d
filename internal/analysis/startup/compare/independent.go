package compare

import (
	"strings"

	"github.com/nodewake/nodewake/internal/analysis/startup"
)

// bond is something that starts share, and that makes them slow or fast together.
type bond struct {
	kind, name string
	second     int64
}

func bondsOf(s *startup.Start) []bond {
	var own []bond
	if s.Job != "" {
		// The tasks of an array count as one job if they got their nodes together.
		array, _, _ := strings.Cut(string(s.Job), "_")
		own = append(own, bond{"job", array, s.AllocatedAt.Unix()})
	}
	for _, a := range s.Attempts {
		if a.ID != "" {
			own = append(own, bond{kind: "launch", name: string(a.ID)})
		}
	}
	if len(s.Attempts) == 0 {
		// A log names no launches, but a pool's nodes that woke at once went in one.
		own = append(own, bond{"wake", s.Partition + " " + s.Pool, startup.Began(&s.Lifecycle).Unix()})
	}
	return own
}

// bonds holds those of the starts met so far.
type bonds map[bond]bool

// independent keeps one of the starts that share a job or a launch. It takes the
// first and not their mean, which would vary less the more nodes there were, and
// so make large launches look unlike small ones.
func (seen bonds) independent(starts []*startup.Start) []*startup.Start {
	var kept []*startup.Start
	for _, s := range starts {
		own, free := bondsOf(s), true
		for _, b := range own {
			free = free && !seen[b]
		}
		for _, b := range own {
			seen[b] = true
		}
		if free {
			kept = append(kept, s)
		}
	}
	return kept
}
