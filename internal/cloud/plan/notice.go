package plan

import (
	"fmt"
	"slices"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/text"
)

// takeNotices notes on an instance's record what EC2 has said of it. A node's
// instance keeps its first notice. Of several at once, the earlier row wins.
func (r *round) takeNotices(instance *record.Instance, sightings []record.Sighting) {
	find := func(t record.NoticeType) int {
		return slices.IndexFunc(r.seen.Notices, func(n record.Notice) bool { return n.Instance == instance.ID && n.Type == t })
	}
	told := func(t record.NoticeType) bool { return find(t) >= 0 }
	if i := find(record.SpotWarning); i >= 0 {
		sentAt := firstKnown(r.seen.Notices[i].At, r.now)
		instance.InterruptedAt = firstKnown(instance.InterruptedAt, r.now)
		instance.ReclaimAt = firstKnown(instance.ReclaimAt, sentAt.Add(record.SpotWarningLead))
	}
	if told(record.Rebalance) { // It has no row, because a later notice must take its place.
		instance.RebalanceAt = firstKnown(instance.RebalanceAt, r.now)
	}
	for _, row := range []struct {
		notice record.NoticeType
		text   string
		// shown says that the instance's state amounts to the notice.
		shown bool
	}{
		{record.SpotWarning, "is being reclaimed by EC2", false},
		{record.TerminatedOutside, howEnded("terminated", sightings), instance.State.Going()},
		{record.StoppedOutside, howEnded("stopped", sightings), instance.State == record.Stopping || instance.State == record.Stopped},
		{record.Impaired, "fails EC2's status checks", false},
	} {
		if instance.Owner == record.OwnedByNode && instance.Notice == "" && (row.shown || told(row.notice)) {
			instance.Notice, instance.NoticeText = row.notice, row.text
		}
	}
}

// howEnded says that an instance was terminated or stopped, and why if EC2 has said.
func howEnded(verb string, sightings []record.Sighting) string {
	if reason := stateReason(sightings); reason != "" {
		return "was " + verb + ": " + reason
	}
	return "was " + verb + " from outside"
}

func stateReason(sightings []record.Sighting) string {
	for _, s := range sightings {
		if s.Reason != "" {
			return oneLine(s.Reason)
		}
	}
	return ""
}

// WantsReason says that an event is the first word of an end or a stop that nodewake didn't ask for.
func WantsReason(instance record.Instance, event record.Sighting) bool {
	stops := event.State == record.Stopping || event.State == record.Stopped
	if instance.Owner == record.OwnedByWarmPool {
		return event.State.Going()
	}
	return instance.Owner == record.OwnedByNode && instance.Notice == "" && (event.State.Going() || stops)
}

func (r *round) hasNotice(n *record.Node) (string, bool) {
	id := n.Wake.InstanceID
	if r.state.Instances.Get(id).Notice == "" {
		return "", false
	}
	return fmt.Sprintf("instance %s %s", id, r.state.Instances.Get(id).NoticeText), true
}

// noticeInBoot finds an instance that died while it booted, as when EC2 can't
// decrypt its disk. A spot interruption says nothing against the pool.
func (r *round) noticeInBoot(n *record.Node) (string, bool) {
	reason, found := r.hasNotice(n)
	return reason, found && n.Wake.RegisteredAt.IsZero() && n.Wake.InterruptedAt.IsZero()
}

// maintenanceDue finds a node on which a job could run into EC2's scheduled event. Each
// sweep reads the events afresh, so one that is put off or cancelled in time costs nothing.
// With no MaxTime, any job that starts from now on could.
func (r *round) maintenanceDue(n *record.Node) (string, bool) {
	for _, notice := range r.seen.Notices {
		if notice.Type != record.ScheduledEvent || notice.Instance != n.Wake.InstanceID {
			continue
		}
		longestJob := r.state.Partitions.Get(n.Slurm.Partition).Policy.MaxTime()
		if longestJob == 0 || r.reached(notice.At.Add(-max(maintenanceLead, longestJob+maintenanceMargin))) {
			return fmt.Sprintf("EC2 has scheduled maintenance of instance %s for %s", notice.Instance, text.Moment(notice.At)), true
		}
	}
	return "", false
}
