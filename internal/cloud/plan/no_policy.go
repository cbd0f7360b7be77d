package plan

import (
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// A lost or restored table can leave a node with no policy, and so with none of its timeouts.

const noPool = "no stored policy has its pool; push the policy again"

func (r *round) lacksPool(n *record.Node) (string, bool) { return noPool, !r.pool(n).known }

// followPolicy notes since when no stored policy has had the node's pool.
func (r *round) followPolicy(n *record.Node) {
	if r.pool(n).known {
		n.Wake.NoPolicyAt = time.Time{}
	} else {
		n.Wake.NoPolicyAt = firstKnown(n.Wake.NoPolicyAt, r.now)
	}
}

// outlivedPolicy says whether it is time for an empty node that has no policy to go, and why or why not.
func (r *round) outlivedPolicy(n *record.Node) (why string, due bool) {
	at := latest(n.Wake.NoPolicyAt, n.Slurm.IdleClock()).Add(noPolicyGrace)
	switch {
	case r.kept(n):
		return noPool, false
	case r.reached(at):
		return "empty for " + text.Duration(noPolicyGrace) + ", and no stored policy has its pool", true
	}
	return noPool + " before " + at.Format(time.RFC3339), false
}

func (r *round) serveWithoutPolicy(n *record.Node) decision {
	why, due := r.outlivedPolicy(n)
	if due {
		return releaseIdle(n.Slurm.IdleClock(), why)
	}
	return decide(lifecycle.Idle, events.Up, why)
}
