package agent

import "time"

// remindOfDeadlines reports a node again as its idle timeout runs out. Nothing runs in the cloud between events, so the
// release would otherwise wait for a sweep. The report is repeated a few times, since the cloud's clock may be behind.
func (a *agent) remindOfDeadlines(shown shownNodes, nodes nodeMap) {
	since, now := a.deadlinesAt, a.host.Now()
	a.deadlinesAt = now
	for name, n := range nodes {
		if n.IdleAt.IsZero() || n.Standby.Purpose != "" { // The end of a standby is reported anyway.
			continue
		}
		pool, in := a.standingBy.decider.Pool(&n), a.inputFor(&n, shown)
		if pool == nil || !n.InService(&in) {
			continue
		}
		deadline := n.IdleDeadline(pool, in.Gating, now)
		if deadline.IsZero() {
			continue
		}
		next := nextReminder(deadline, since)
		if !next.IsZero() && !next.After(now) {
			a.repeat[name], next = true, nextReminder(deadline, now)
		}
		a.lookAgainAt(next)
	}
}

// nextReminder is the first after a moment, or zero once the sweeps are soon enough.
func nextReminder(deadline, after time.Time) time.Time {
	for late := time.Duration(0); late <= lastDeadlineReminder; late = max(2*late, firstDeadlineRepeat) {
		if at := deadline.Add(late); at.After(after) {
			return at
		}
	}
	return time.Time{}
}
