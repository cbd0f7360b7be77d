package faultsim

import (
	"time"

	"github.com/nodewake/nodewake/internal/sim/model"
)

const (
	// tripsAfter failed boots in a row close a pool, for longer than staysClosed.
	tripsAfter, staysClosed = 3, 3 * coolDown
	// warmRetryAfter is the least time for which a warm pool isn't refilled after a failed boot.
	warmRetryAfter = 4 * coolDown
)

// brokenPool is pool a while none of its boots can succeed.
type brokenPool struct {
	flaw model.Boot
	// doomed has the instances that have booted for a node since the faults stopped, and failures those that have ended.
	doomed   map[*model.Instance]bool
	failures int
	failedAt time.Time
	// boots counts every boot since then, from firstAt on.
	boots   int
	firstAt time.Time
	// seemedGood says that one has stood by with a flaw that only a job shows, which may reset the breaker.
	seemedGood bool
}

// checkDoomedBoot limits a broken pool's boots to a first round of its nodes, and then two probes and a refill of the
// warm pool for each time that it has been closed. The second can wake while the first has registered and isn't yet refused.
func (w *world) checkDoomedBoot(b *brokenPool, i *model.Instance) {
	if !w.faults.stopped || !w.undisturbedFor(faultDelays) {
		*b = brokenPool{flaw: b.flaw}
		return
	}
	if b.boots == 0 {
		b.firstAt, b.doomed = w.clock.Now(), map[*model.Instance]bool{}
	}
	b.boots++
	b.doomed[i] = true
	rounds := 1 + int(w.clock.Since(b.firstAt)/warmRetryAfter)
	if most := tripsAfter + 2*w.admin.maxNodes + rounds*(2+w.admin.warm); b.boots > most {
		w.violate(bootsBounded, string(i.ID), "a broken pool has had %d boots in %s, and may have %d", b.boots, w.clock.Since(b.firstAt).Round(time.Second), most)
	}
}

// noteAccepted starts the count afresh, as the breaker does, because a new policy may have mended the pool.
func (w *world) noteAccepted(at time.Time) {
	if b := w.faults.broken; b != nil && b.boots > 0 && at.After(b.firstAt) {
		*b = brokenPool{flaw: b.flaw}
	}
}

// noteFailedBoot counts a doomed instance that was a node's as it ends.
func (w *world) noteFailedBoot(i *model.Instance) {
	if b := w.faults.broken; b != nil && b.doomed[i] && !i.Alive() {
		delete(b.doomed, i)
		if w.checker.nodeOf[i.ID] != "" {
			b.failures, b.failedAt = b.failures+1, w.clock.Now()
		}
	}
}

// noteIdleBoot runs while a node is up and idle.
func (w *world) noteIdleBoot(n *model.Node) {
	if b := w.faults.broken; b != nil && n.Slurmd.Defect == model.FailsProlog && !w.static(n) && w.standsBy {
		b.seemedGood = true
	}
}

// checkResume requires the breaker to have counted every failure, whatever its kind.
func (w *world) checkResume(n *model.Node) {
	b := w.faults.broken
	if b == nil || n.Pool != "a" || b.failures < tripsAfter || b.seemedGood {
		return
	}
	w.count(brokenPoolProbed, true)
	if since := w.clock.Since(b.failedAt); since < staysClosed {
		w.violate(bootsBounded, string(n.Name), "%s woke %s after its pool's failed boot number %d", n.Name, since.Round(time.Second), b.failures)
	}
}
