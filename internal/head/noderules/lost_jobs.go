package noderules

import "github.com/nodewake/nodewake/internal/slurm"

// clearLostJobs sets a drained node down if its jobs died with the instance, so that
// Slurm requeues them at once, or if they have ended and are stuck in COMPLETING.
func (n *Node) clearLostJobs(in *Input, reason string) Action {
	seenAlone := in.Shown.Use != slurm.UseUnread && !in.ShownStale
	savingWork := in.Now.Before(in.Desire.ReclaimAt) // A requeued job checkpoints in COMPLETING.
	stuck := seenAlone && !savingWork && !n.CompletingAt.IsZero() && n.CompletingAt.Equal(in.Desire.CompletingAt)
	lost := stuck || n.instanceDied(in)
	if !lost || !n.Busy || in.Shown.Has(slurm.Down) {
		return Action{}
	}
	if in.Desire.InstanceShuttingDown && n.JobsWarned && in.Shown.Has(slurm.Completing) {
		return Action{} // Slurm 22.05 would start such a job again at once, with no requeue delay.
	}
	n.EvictedAt = in.Now
	action := n.hold(in, slurm.SetDown, reason)
	action.LosesJobs = n.instanceDied(in) && in.Desire.InstanceGone // A stopped instance could come back with its processes.
	n.LostJobs = n.LostJobs || action.LosesJobs
	return action
}

// instanceDied doubts the news of a stop if the node has booted again, since that news may be old.
func (n *Node) instanceDied(in *Input) bool {
	d := &in.Desire
	return d.Instance != "" && d.Instance == n.Instance && (d.InstanceGone || (d.InstanceStopped && !n.bootedAgain(in.Shown)))
}
