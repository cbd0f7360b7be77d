package slurmlog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func (t *tracker) finish(end instant) Result {
	for _, n := range t.nodes {
		t.closeAtEnd(n, end)
	}
	all := make([]lifecycle.Lifecycle, len(t.wakes))
	for i, w := range t.wakes {
		all[i] = w.lifecycle()
	}
	slices.SortStableFunc(all, func(a, b lifecycle.Lifecycle) int {
		return cmp.Or(began(a.Timestamps).Compare(began(b.Timestamps)), cmp.Compare(a.Node, b.Node))
	})
	if t.wentBack {
		all = withoutCopies(all)
	}
	fillPartitions(all)
	trimPools(all, t.partitions)
	r := Result{Lifecycles: all}
	r.countIncomplete(t.unmatched)
	if len(all) > 0 && !t.logs.wakes {
		r.Notes = append(r.Notes, "The log doesn't say when Slurm resumed each node, so Slurm's delay counts as part of the boot. DebugFlags=Power with SlurmctldDebug=verbose adds that.")
	}
	if t.badLists > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("Skipped %s whose node list can't be read.", text.Count(t.badLists, "line")))
	}
	return r
}

func (w *wake) lifecycle() lifecycle.Lifecycle {
	at := w.clock.corrected
	l := lifecycle.Lifecycle{
		Node: lifecycle.NodeName(w.node), InstanceID: lifecycle.InstanceID(w.instanceID), InstanceType: w.instanceType,
		Timestamps: lifecycle.Timestamps{ResumedAt: at(w.resumedAt), RegisteredAt: at(w.registeredAt), ReleasedAt: at(w.releasedAt)},
	}
	if j := w.job; j != nil {
		l.Job, l.Partition, l.SubmittedAt, l.AllocatedAt = j.id.printed(), j.partition, at(j.submittedAt), at(j.allocatedAt)
		if w.started {
			l.JobStartedAt = at(j.startedAt)
		}
	}
	l.Partition, l.Pool = group(w.node, l.Partition)
	l.Outcome, l.Reason = w.outcome()
	return l
}

// outcome follows the rule for nodewake's own records: a node that registered has started, whatever became of its job.
func (w *wake) outcome() (lifecycle.Outcome, string) {
	switch {
	case w.failure != "":
		return lifecycle.Failed, w.failure
	case w.started, w.registered() && w.job == nil:
		return lifecycle.Started, ""
	case w.registered() && w.job.ended():
		return lifecycle.Started, "the job ended or was requeued before Slurm logged its start"
	}
	return lifecycle.Unfinished, ""
}

func began(t lifecycle.Timestamps) time.Time {
	return cmp.Or(t.AllocatedAt, t.ResumedAt, t.RegisteredAt, t.ReleasedAt)
}

// withoutCopies merges the starts that one source contains twice, and keeps the copy with the most timestamps.
func withoutCopies(all []lifecycle.Lifecycle) []lifecycle.Lifecycle {
	type nodeMoment struct {
		node lifecycle.NodeName
		lifecycle.Moment
	}
	kept, places := all[:0], map[nodeMoment]int{}
	for _, l := range all {
		known := knownMoments(l)
		place := len(kept)
		for _, m := range known {
			if earlier, seen := places[nodeMoment{l.Node, m}]; seen {
				place = earlier
			}
		}
		switch {
		case place == len(kept):
			kept = append(kept, l)
		case len(known) > len(knownMoments(kept[place])), kept[place].Outcome == lifecycle.Unfinished && l.Outcome == lifecycle.Failed:
			kept[place] = l
		}
		for _, m := range known {
			places[nodeMoment{l.Node, m}] = place
		}
	}
	return kept
}

// knownMoments leaves out the submission, which the wakes of a requeued job share.
func knownMoments(l lifecycle.Lifecycle) []lifecycle.Moment {
	l.SubmittedAt = time.Time{}
	return slices.DeleteFunc(l.Moments(), func(m lifecycle.Moment) bool { return m.At.IsZero() })
}

// fillPartitions covers wakes by srun or an admin, whose lines name no partition. Such a wake gets the
// partition of its pool's other wakes, if they all agree.
func fillPartitions(all []lifecycle.Lifecycle) {
	partitions := map[string]string{}
	for _, l := range all {
		if known, seen := partitions[l.Pool]; l.Partition != "" && !seen {
			partitions[l.Pool] = l.Partition
		} else if l.Partition != "" && l.Partition != known {
			partitions[l.Pool] = ""
		}
	}
	for i := range all {
		all[i].Partition = cmp.Or(all[i].Partition, partitions[all[i].Pool])
	}
}

func (r *Result) countIncomplete(h unmatchedStarts) {
	unlisted := map[lifecycle.JobID]int{}
	for id, nodes := range h.nodes {
		unlisted[id.printed()] = nodes
	}
	var early, late, jobless int
	unallocated := h.unallocated
	for _, l := range r.Lifecycles {
		delete(unlisted, l.Job)
		switch _, known := l.Startup(); {
		case known, l.Outcome == lifecycle.Failed:
		case l.Outcome == lifecycle.Unfinished:
			late++
		case l.AllocatedAt.IsZero() && !l.SubmittedAt.IsZero():
			unallocated++
		case l.AllocatedAt.IsZero():
			early++
		default:
			jobless++
		}
	}
	for _, nodes := range unlisted {
		early += nodes
	}
	var causes []string
	add := func(n int, cause string) {
		r.Incomplete += n
		if n > 0 {
			causes = append(causes, fmt.Sprintf("%d %s", n, cause))
		}
	}
	add(early, "began before the log does")
	add(unallocated, "had no line for the job's allocation, which Slurm 26.05's backfill logs only with DebugFlags=Hetjob and SlurmctldDebug=verbose")
	add(late, "had no end in the log")
	add(jobless, "came up for a job whose start wasn't logged, such as a cancelled one")
	if len(causes) > 0 {
		r.Notes = append(r.Notes, "Of the incomplete starts, "+strings.Join(causes, "; ")+".")
	}
}
