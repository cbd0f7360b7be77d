package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/analysis/startup"
	"github.com/nodewake/nodewake/internal/analysis/startup/probe"
	"github.com/nodewake/nodewake/internal/aws/store"
	"github.com/nodewake/nodewake/internal/command"
	"github.com/nodewake/nodewake/internal/schema/record"
)

// maxPoolsWithoutFilter keeps a bare `startup probe` in a script from waking hundreds of pools.
const maxPoolsWithoutFilter = 20

type probeCommand struct {
	choice      filterFlags
	count       int
	timeout     time.Duration
	yes, dryRun bool
}

func newStartupProbe() *cobra.Command {
	var c probeCommand
	cmd := withJSONFlag(&cobra.Command{
		Use:   "probe",
		Short: "Wake sleeping nodes with test jobs, and show how long they took",
		Long: "Wake sleeping nodes with test jobs, and show how long they took.\n" +
			"This launches real instances. It shows the likely cost first, and asks on a terminal.\n" +
			"Run it on the head node. Ctrl-C cancels its own jobs, and no others.",
		Example: "  nodewake startup probe --type 'r7a.*' --dry-run\n  nodewake startup probe --partition sim --count 5",
		Args:    cobra.NoArgs,
		RunE:    c.run,
	})
	c.choice = newFilterFlags(cmd, startup.Partition, startup.Pool, startup.Type)
	flags := cmd.Flags()
	flags.IntVar(&c.count, "count", 1, "how many `nodes` to wake in each pool")
	flags.DurationVar(&c.timeout, "timeout", 0, "when to cancel the jobs that are left (default the longest boot_timeout and about 5m)")
	flags.BoolVarP(&c.yes, "yes", "y", false, "don't ask")
	flags.BoolVar(&c.dryRun, "dry-run", false, "only show the pools and the likely cost")
	return cmd
}

func (c *probeCommand) run(cmd *cobra.Command, _ []string) error {
	if c.count < 1 || c.timeout < 0 {
		return command.Usagef("--count must be 1 or more, and --timeout can't be negative")
	}
	tables, err := openStore(cmd)
	if err != nil {
		return err
	}
	batch := probe.NewBatch(os.Environ())
	plan, err := c.plan(cmd.Context(), tables, batch)
	switch {
	case err != nil:
		return err
	case c.dryRun:
		return printResult(cmd, plan, plan.WriteText)
	case len(c.choice.filter()) == 0 && len(plan.Targets) > maxPoolsWithoutFilter:
		return command.Usagef("that would wake nodes in %d pools; choose with --partition, --pool or --type, or give --pool '*' for all", len(plan.Targets))
	}
	if err := plan.WriteText(cmd.ErrOrStderr()); err != nil {
		return err
	}
	if !c.yes && !confirmed(cmd, "") {
		return errors.New("not confirmed, so no job was submitted")
	}
	return c.submitJobs(cmd, probe.Probe{Slurm: batch, Store: tables, Progress: cmd.ErrOrStderr()}, plan)
}

func (c *probeCommand) plan(ctx context.Context, tables *store.Store, batch probe.Batch) (probe.Plan, error) {
	cluster := probe.Cluster{Now: time.Now()}
	partitions, err := tables.AllPartitions(ctx)
	if err != nil {
		return probe.Plan{}, err
	}
	cluster.Policies, _ = record.InForce(partitions)
	cluster.Nodes, err = batch.Nodes(ctx)
	if err != nil {
		return probe.Plan{}, fmt.Errorf("%w; run the probe on the head node", err)
	}
	cluster.Recent, err = startup.ReadPeriod(ctx, tables, startup.Period{Since: cluster.Now.AddDate(0, 0, -7)}, cluster.Now)
	if err != nil {
		return probe.Plan{}, err
	}
	return probe.NewPlan(cluster, c.choice.filter(), c.count)
}

// submitJobs catches signals only now, so that Ctrl-C at the question just ends the command.
func (c *probeCommand) submitJobs(cmd *cobra.Command, p probe.Probe, plan probe.Plan) error {
	ctx, stop := command.UntilSignal(cmd.Context())
	defer stop()
	timeout := cmp.Or(c.timeout, plan.Timeout())
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the probe gave up after %s; --timeout gives it longer", timeout))
	defer cancel()
	starts, err := p.Run(ctx, plan)
	report := startup.NewReport(starts, startup.Partition, startup.Pool, startup.Type)
	if wantsJSON(cmd) {
		return errors.Join(err, report.WriteJSON(cmd.OutOrStdout()))
	}
	fmt.Fprintln(cmd.ErrOrStderr())
	return errors.Join(err, report.WriteSummary(cmd.OutOrStdout()))
}
