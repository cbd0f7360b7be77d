package model

import (
	"slices"
	"strings"
)

// meets evaluates a constraint as Slurm does: from left to right, brackets
// first. A count, as in gpu*2, is taken to be asked of every node.
func (l *nodeLine) meets(constraint string) bool {
	type group struct {
		met      bool
		operator byte
	}
	// Each open bracket has a group.
	open := []group{{true, '&'}}
	join := func(met bool) {
		if g := &open[len(open)-1]; g.operator == '|' {
			g.met = g.met || met
		} else {
			g.met = g.met && met
		}
	}
	for rest := constraint; rest != ""; {
		length := strings.IndexAny(rest+"&", "&|()[]")
		switch c, last := rest[0], len(open)-1; {
		case length > 0:
			if feature, _, _ := strings.Cut(rest[:length], "*"); feature != "" {
				join(slices.Contains(l.features, feature))
			}
		case c == '&' || c == '|':
			open[last].operator = c
		case c == '(' || c == '[':
			open = append(open, group{true, '&'})
		case last == 0:
			return false
		default:
			met := open[last].met
			open = open[:last]
			join(met)
		}
		rest = rest[max(length, 1):]
	}
	return len(open) == 1 && open[0].met
}
