package standby

import (
	"time"

	"github.com/nodewake/nodewake/internal/head/noderules"
)

// startUpsKept is how many of a pool's latest start-ups count.
const startUpsKept = 9

// startUp is how long a pool's nodes take from the resume to the registration.
type startUp struct{ usual, slow time.Duration }

func startUpKey(id noderules.PoolID) string { return id.Partition + "/" + id.Pool }

// NoteStartUp times a node that has registered. The caller leaves out one that had to wait for its instance.
// A start-up can outlast boot_timeout only through an outage, which says nothing of the next.
func (d *Decider) NoteStartUp(n *noderules.Node) {
	p, took := d.poolOf(n), n.RegisteredAt.Sub(n.ResumedAt)
	drawnOut := p != nil && took > p.BootTimeout
	if !n.ResumedAt.IsZero() && took > 0 && !drawnOut {
		sample := Sample{Of: string(n.Node), At: n.RegisteredAt, Took: took}
		d.addSample(&d.StartUps, startUpKey(noderules.PoolID{Partition: n.Partition, Pool: n.Pool}), sample, startUpsKept)
	}
}

// UsualStartUp is the median of a pool's latest start-ups, or 0 if it has had none.
func (d *Decider) UsualStartUp(id noderules.PoolID) time.Duration {
	return d.StartUps[startUpKey(id)].startUp().usual
}

// startUp leaves the slowest out once there are five, so that one bad boot doesn't make every wake early.
func (s Samples) startUp() startUp {
	took := s.durations()
	if len(took) == 0 {
		return startUp{}
	}
	return startUp{usual: took[len(took)/2], slow: took[len(took)-1-len(took)/5]}
}

// startUpOf gives a pool that has never woken the start-up of the slowest that has.
func (d *Decider) startUpOf(p *pool) startUp {
	if own := d.StartUps[startUpKey(p.id)]; len(own) > 0 {
		return own.startUp()
	}
	var found startUp
	for id := range d.pools {
		other := d.StartUps[startUpKey(id)].startUp()
		found = startUp{max(found.usual, other.usual), max(found.slow, other.slow)}
	}
	if found.usual == 0 {
		found = startUp{UnknownStartUp, UnknownStartUp}
	}
	return startUp{min(found.usual, p.BootTimeout), min(found.slow, p.BootTimeout)}
}
