package install

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/conffile"
	"github.com/nodewake/nodewake/internal/slurm/slurmctld"
)

// pauseScheduling stops jobs from starting, because a launch that is on its way when
// slurmctld stops is lost, and its job shows as running. Each partition takes
// or refuses new jobs as before.
func (r *run) pauseScheduling(ctx context.Context) error {
	if r.states == nil {
		return nil
	}
	states, err := r.controller.Slurm().PartitionStates(ctx)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(states)) {
		if paused := states[name].Paused(); paused != states[name] && r.states[name] != "" {
			// An update that was cut short could arrive after the one that undoes it.
			if err := errors.Join(r.controller.Slurm().SetPartitionState(context.WithoutCancel(ctx), name, paused), ctx.Err()); err != nil {
				return err
			}
		}
	}
	r.host.Sleep(slurm.LaunchesLand)
	return ctx.Err()
}

// recheckJobs finds the jobs that came since the changes were worked out.
func (r *run) recheckJobs(ctx context.Context) error {
	var found findings
	found.checkJobsSurvive(ctx, r.controller, r.next)
	r.checkRollback(ctx)
	return errors.Join(found.refusals...)
}

// checkRollback finds whether the old files lack a node or partition that has jobs, as they do
// once a tool has dropped our Include. If slurmctld doesn't answer, the last result stays.
func (r *run) checkRollback(ctx context.Context) {
	if lacking, err := endedBy(ctx, r.controller, r.previous); err == nil {
		r.rollbackEndsJobs = len(lacking.refusals) > 0
	}
}

func (r *run) restart(ctx context.Context) error {
	fmt.Fprintln(r.progress, "Restarting slurmctld.")
	// A standby's reconfigure would reach the one in charge, which on 22.05 exits if it finds new nodes.
	if err := r.controller.Restart(ctx); err != nil || r.states == nil {
		return err
	}
	return r.controller.Reconfigure(ctx)
}

func (f *findings) checkJobsSurvive(ctx context.Context, c slurmctld.Controller, next conffile.Config) {
	lacking, err := endedBy(ctx, c, next)
	f.refusals = append(f.refusals, lacking.refusals...)
	if err != nil {
		f.refuse("slurmctld", "%v; try again when it answers", err)
	}
}

// checkLookups finds a QOS or a TRES with which slurmctld wouldn't come back, with the old files either.
func (f *findings) checkLookups(ctx context.Context, c slurmctld.Controller, site, ours conffile.Config) {
	if err := c.CheckLookups(ctx, site, ours, ours); err != nil {
		f.refusals = append(f.refusals, err)
	}
}

// endedBy finds the nodes and partitions that have jobs, and that a config lacks.
func endedBy(ctx context.Context, c slurmctld.Controller, next conffile.Config) (f findings, _ error) {
	nodes, err := c.Slurm().Nodes(ctx)
	if err != nil {
		return f, err
	}
	jobs, err := c.Slurm().ClaimsOfJobs(ctx)
	busy, partitions := slurm.UsedButUndefined(next, nodes, jobs)
	for _, name := range busy {
		f.refuse("node "+string(name), "slurm.conf no longer has it, so a restart of slurmctld would end its jobs; put it back, or wait for them")
	}
	for _, p := range partitions {
		f.refuse("partition "+p.Name, "slurm.conf doesn't have it, so a restart of slurmctld would end its jobs, such as %s; add it there, or wait for them", p.Job)
	}
	return f, err
}
