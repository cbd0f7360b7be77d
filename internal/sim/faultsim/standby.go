package faultsim

import (
	"fmt"
	"time"

	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/shared/policy"
)

// One run in standbyEvery has spare nodes, a schedule, or jobs and reservations to wake ahead for.
const standbyEvery = 3

// standby is what the admin's policies say of the nodes that are up without a job.
type standby struct {
	a, b, c poolStandby
	// window is pool a's schedule, unless it is zero.
	window window
}

// poolStandby is one pool's spare_nodes and wake_ahead. An empty wake_ahead is the default.
type poolStandby struct {
	spare int
	ahead policy.WakeAhead
}

// window opens every day, at a time after midnight in UTC.
type window struct {
	opens, lasts  time.Duration
	static, spare int
}

func (s *standby) of(pool string) *poolStandby {
	switch pool {
	case "a":
		return &s.a
	case "b":
		return &s.b
	}
	return &s.c
}

func (p poolStandby) fields() (text string) {
	if p.spare > 0 {
		text += fmt.Sprintf(`,"spare_nodes":%d`, p.spare)
	}
	if p.ahead != "" {
		text += fmt.Sprintf(`,"wake_ahead":%q`, p.ahead)
	}
	return text
}

func (win window) fields() string {
	if win.lasts == 0 {
		return ""
	}
	clock := func(d time.Duration) string { return time.Time{}.Add(d).Format("15:04") }
	return fmt.Sprintf(`,"schedules":[{"from":%q,"to":%q,"static_nodes":%d,"spare_nodes":%d}]`,
		clock(win.opens), clock(win.opens+win.lasts), win.static, win.spare)
}

// covers says whether the window is open at a moment, if it opened and closed so much earlier and later.
func (win window) covers(t time.Time, earlier, later time.Duration) bool {
	opened := t.Add(earlier - win.opens)
	return win.lasts > 0 && opened.Sub(opened.Truncate(day)) < earlier+win.lasts+later
}

// staticNodes is how many pool a has now.
func (w *world) staticNodes() int {
	if win := w.admin.standby.window; win.covers(w.clock.Now(), 0, 0) {
		return win.static
	}
	return w.admin.static
}

// spareNodesAt is how many the admin wants a pool to have.
func (w *world) spareNodesAt(pool string, t time.Time) int {
	switch win := w.admin.standby.window; {
	case pool == "a" && win.covers(t, 0, 0):
		return win.spare
	case w.removed(pool):
		return 0
	}
	return w.admin.standby.of(pool).spare
}

// removed says that the policies lack a pool, though Slurm may still have it.
func (w *world) removed(pool string) bool {
	return (pool == "b" && w.admin.typeOfB == "") || (pool == "c" && !w.admin.second)
}

func (w *world) spareNodes(pool string) int { return w.spareNodesAt(pool, w.clock.Now()) }

func (w *world) wakesAhead(pool string) bool {
	return w.admin.standby.of(pool).ahead != policy.AheadOff
}

func (w *world) withStandby(seed uint64) *world {
	if seed%standbyEvery == 1 {
		w.useStandby()
	}
	return w
}

// useStandby gives a run its first settings, its users' plans and the admin's changes of mind.
func (w *world) useStandby() {
	w.standsBy, w.steadyBoots, w.encores = true, w.oneIn(2), pick(w, 1, 1, 2)
	w.slurm.NoticeDelay = pick(w, 0, time.Minute)
	w.steerPolicies = func(a *admin) {
		ahead := pick(w, policy.AheadOff, "", policy.AheadPredicted, policy.AheadPredicted, policy.AheadPredicted)
		a.standby = standby{
			a: poolStandby{pick(w, 0, 0, 1, 1, 2), ahead},
			b: poolStandby{pick(w, 0, 0, 0, 1), pick(w, ahead, ahead, ahead, policy.AheadOff)},
			c: poolStandby{pick(w, 0, 1), ahead},
		}
		a.second = a.second || w.oneIn(8)
		if w.oneIn(4) {
			a.standby.window = w.aWindow(w.upTo(faultsLast))
		}
	}
	for range w.random.IntN(4) {
		w.clock.After(w.upTo(faultsLast), w.makePlan)
	}
	for range pick(w, 0, 0, 1, 2) {
		w.clock.After(w.upTo(faultsLast), w.changeStandby)
	}
}

// aWindow opens on the first whole minute after a wait.
func (w *world) aWindow(wait time.Duration) window {
	opensAt := w.clock.Now().Add(wait + time.Minute).Truncate(time.Minute)
	return window{
		opens: opensAt.Sub(opensAt.Truncate(day)), lasts: time.Duration(1+w.random.IntN(5)) * time.Minute,
		static: w.random.IntN(3), spare: w.random.IntN(3),
	}
}

func (w *world) changeStandby() {
	switch s := &w.admin.standby; w.random.IntN(6) {
	case 0, 1:
		s.a.spare = (s.a.spare + 1 + w.random.IntN(2)) % 3
	case 2:
		s.b.spare = 1 - s.b.spare
	case 3:
		s.of(pick(w, "a", "a", "b")).ahead = pick(w, policy.AheadOff, policy.AheadScheduled, policy.AheadPredicted)
	case 4:
		s.window = pick(w, window{}, w.aWindow(w.upTo(3*time.Minute)))
	case 5:
		w.count(spareNodesDeleted, w.admin.second && s.c.spare > 0)
		w.admin.second = !w.admin.second
	}
	w.count(standbyChanged, true)
	w.pushPolicies()
}

// poolsOf groups the nodes, which Slurm lists pool by pool.
func poolsOf(nodes []*model.Node) (pools [][]*model.Node) {
	for first, i := 0, 1; i <= len(nodes); i++ {
		if i == len(nodes) || nodes[i].Pool != nodes[first].Pool {
			pools, first = append(pools, nodes[first:i]), i
		}
	}
	return pools
}
