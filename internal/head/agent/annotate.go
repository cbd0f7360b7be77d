package agent

import (
	"context"
	"maps"
	"slices"

	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// annotate adds to our nodes what scontrol's list can't show. If it fails, the list is still safe to use.
func (a *agent) annotate(ctx context.Context, all []slurm.Node) error {
	var ours []*slurm.Node
	for i := range all {
		if _, listed := a.config.Node(all[i].Name); listed || a.Nodes[all[i].Name].Wake != "" {
			ours = append(ours, &all[i])
		}
	}
	for _, n := range ours {
		if n.Reason != "" {
			a.judgeReason(n)
		}
	}
	a.markKept(ours)
	return a.markUse(ctx, ours)
}

// judgeReason adds what the node's policy makes of its reason.
func (a *agent) judgeReason(n *slurm.Node) {
	var pool policy.Pool
	known := false
	place, _ := a.config.Node(n.Name)
	if partition := a.partitions[place.Partition]; partition != nil {
		pool, known = partition.Pool(place.Pool, "")
	}
	n.AllowReboot(a.rules.RebootLimit, pool.BootTimeout, a.nodesAskedAt)
	n.Unhealthy = known && pool.Drains.Unhealthy(n.Reason)
}

func (a *agent) markKept(nodes []*slurm.Node) {
	if a.rules.Exemptions == (slurm.Exemptions{}) {
		return
	}
	var up []slurm.Node
	for _, n := range nodes {
		if n.Up() {
			up = append(up, *n)
		}
	}
	kept := a.rules.Exemptions.Kept(up, func(name lifecycle.NodeName) string { return a.Nodes[name].Partition })
	for _, n := range nodes {
		n.Kept = kept[n.Name]
	}
}

// markUse lists the jobs if any node's use is in doubt. Without that list, such a node counts as working.
func (a *agent) markUse(ctx context.Context, nodes []*slurm.Node) error {
	booting := map[lifecycle.NodeName]bool{}
	for _, shown := range nodes {
		if shown.Busy() && !shown.Up() {
			booting[shown.Name] = true
		}
	}
	doubts := noderules.Doubts{
		JobWaits: len(booting) > 0, Sharing: a.sharing, HidesSuspended: a.rules.HidesSuspended, IdlenessMisread: a.idlenessMisread,
	}
	var inDoubt []*slurm.Node
	var names []lifecycle.NodeName
	for _, shown := range nodes {
		if n := a.Nodes[shown.Name]; n.UseInDoubt(*shown, doubts, a.host.Now()) {
			shown.Use, inDoubt, names = slurm.UseUnread, append(inDoubt, shown), append(names, shown.Name)
		}
	}
	if len(inDoubt) == 0 {
		return nil
	}
	a.useReadAt = a.host.Now()
	// The jobs on booting nodes show which heterogeneous jobs still wait.
	jobs, err := a.Slurm.PlacedJobs(ctx, append(names, slices.Sorted(maps.Keys(booting))...))
	if err != nil {
		return err
	}
	jobsOn, waiting := map[lifecycle.NodeName][]slurm.Job{}, noderules.WaitingJobs(jobs, booting)
	for _, job := range jobs {
		for _, name := range job.Nodes {
			jobsOn[name] = append(jobsOn[name], job)
		}
	}
	for _, shown := range inDoubt {
		n := a.Nodes[shown.Name]
		shown.Use = n.UseOf(jobsOn[shown.Name], waiting)
	}
	return nil
}
