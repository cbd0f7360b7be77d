package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/analysis/simulate"
	"github.com/nodewake/nodewake/internal/analysis/startup"
	"github.com/nodewake/nodewake/internal/command"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/slurm/jobhistory"
	"github.com/nodewake/nodewake/shared/policy"
)

type simulateCommand struct {
	policies   []string
	jobs       string
	reading    jobhistory.Options
	timezone   string
	boots      bootFlags
	prices     priceFlags
	tuning     tuningFlags
	spot       spotFlags
	globs      globFlags
	memoryUnit string
}

func newSimulate() *cobra.Command {
	var c simulateCommand
	cmd := withJSONFlag(&cobra.Command{
		Use:   "simulate --policy FILE --jobs FILE",
		Short: "Replay a job history against policies, and show its cost and waits",
		Long: "Replay a job history against policies, and show its cost and waits. This needs neither AWS nor Slurm.\n" +
			"The jobs are sacct's output as text or JSON, CSV or the Standard Workload Format, gzipped or not. A FILE of - is standard input.\n" +
			"With --spot-trace or --reclaim-rate, EC2 reclaims spot instances, and the cost is compared with the same jobs on-demand.\n" +
			"With --sweep, try ranges of idle timeout and of static, spare and warm nodes, and show the frontier of cost against wait.",
		Example: "  sacct -a -X -P -S now-30days -o JobID,Partition,Submit,Eligible,Start,Elapsed,State,ReqTRES,AllocTRES,Constraints,User,Timelimit,JobName > jobs.txt\n" +
			"  nodewake simulate --policy sim.json --jobs jobs.txt --boot-time 90s\n" +
			"  nodewake simulate --policy sim.json --jobs jobs.txt --spot-trace traces/*.json\n" +
			"  nodewake simulate --policy sim.json --jobs jobs.txt --sweep --wait-target 1m --write best.json --html sweep.html",
		Args: cobra.ArbitraryArgs,
		RunE: c.run,
	})
	flags := cmd.Flags()
	flags.StringArrayVar(&c.policies, "policy", nil, "a `file` of policies; it can be repeated")
	flags.StringVar(&c.jobs, "jobs", "", "the `file` of jobs")
	flags.StringSliceVar(&c.reading.Columns, "columns", nil, "the `names` of the jobs' columns in order, where no header has them")
	flags.StringVar(&c.reading.Delimiter, "delimiter", "", "the `text` between cells, where it isn't found by itself")
	flags.StringVar((*string)(&c.reading.DateOrder), "date-order", "", "the `order` of dates such as 03/04/2026: dmy or mdy")
	flags.StringVar(&c.timezone, "timezone", "UTC", "the `zone` of times that name none, in jobs and logs")
	flags.BoolVar(&c.reading.WholeNodes, "whole-nodes", false, "take each processor of an SWF file for a whole node")
	flags.BoolVar(&c.reading.IgnoreMemory, "ignore-memory", false, "place jobs by CPUs and GPUs alone, as a cluster with CR_CPU does")
	flags.BoolVar(&c.reading.ShareNodes, "share-nodes", false, "let the jobs that had whole nodes share them")
	flags.StringVar(&c.memoryUnit, "memory-unit", "", "the `unit` of memory where the jobs name none: B, K, M or G; by default M, and K in SWF")
	flags.StringVar((*string)(&c.reading.TimeNumbers), "times-as", "", "the `unit` of times such as 46095: seconds, or a spreadsheet's days")
	c.boots.register(cmd, &c.globs)
	c.spot.register(cmd, &c.globs)
	c.prices.register(cmd)
	c.tuning.register(cmd)
	return cmd
}

func (c *simulateCommand) run(cmd *cobra.Command, args []string) error {
	if err := errors.Join(c.check(args), c.boots.check(), c.spot.check(cmd), c.tuning.check(cmd)); err != nil {
		return command.Usagef("%w", err)
	}
	// These come before the tuning, so that none of its work is lost to a wrong path.
	if err := cmp.Or(checkOutput(c.tuning.write, c.inputs()), checkOutput(c.tuning.html, c.inputs())); err != nil {
		return err
	}
	in, files, err := c.read(cmd)
	if err != nil {
		return err
	}
	in.IgnoreMemory = c.reading.IgnoreMemory
	progress := newProgress(cmd.ErrOrStderr())
	in.Progress = func(started int) { progress.show("jobs", started, len(in.History.Jobs)) }
	if c.tuning.on {
		return c.runTuning(cmd, in, files, progress)
	}
	result, err := simulate.Run(cmd.Context(), in)
	progress.end()
	if err != nil {
		return err
	}
	return printResult(cmd, result, result.WriteText)
}

func (c *simulateCommand) inputs() []string {
	return slices.Concat(c.policies, []string{c.jobs, c.boots.saved, c.prices.list}, c.boots.logs, c.spot.traces)
}

func (c *simulateCommand) check(args []string) (err error) {
	args = c.globs.finish(args)
	if len(c.boots.logs) > 0 {
		c.boots.logs, args = append(c.boots.logs, args...), nil
	}
	inputs := c.inputs()
	stdin := slices.Index(inputs, "-")
	switch {
	case len(args) > 0:
		return fmt.Errorf("what is %q? Put --policy or --jobs before each file", args[0])
	case len(c.policies) == 0 || c.jobs == "":
		return errors.New("give --policy FILE and --jobs FILE")
	case stdin >= 0 && slices.Contains(inputs[stdin+1:], "-"):
		return stdinTwice()
	case !slices.Contains([]jobhistory.DateOrder{"", jobhistory.DayFirst, jobhistory.MonthFirst}, c.reading.DateOrder):
		return fmt.Errorf("--date-order: %q is no order; give dmy or mdy", c.reading.DateOrder)
	case !slices.Contains([]jobhistory.TimeNumbers{"", jobhistory.Seconds, jobhistory.SpreadsheetDays}, c.reading.TimeNumbers):
		return fmt.Errorf("--times-as: %q is no unit; give seconds or days", c.reading.TimeNumbers)
	case c.reading.WholeNodes && c.reading.ShareNodes:
		return errors.New("give --whole-nodes or --share-nodes, not both")
	}
	if c.memoryUnit != "" {
		unit, isUnit := jobhistory.ParseMemoryUnit(c.memoryUnit)
		if !isUnit {
			return fmt.Errorf("--memory-unit: %q is no unit; give B, K, M or G", c.memoryUnit)
		}
		c.reading.MemoryUnit = unit
	}
	if c.reading.Delimiter == `\t` {
		c.reading.Delimiter = "\t"
	}
	c.reading.Zone, err = parseZone(c.timezone)
	return err
}

// read leaves the jobs until last, since they take longest.
func (c *simulateCommand) read(cmd *cobra.Command) (in simulate.Input, files []policy.File, err error) {
	var region record.Region
	if c.boots.usesCluster(cmd) {
		store, err := openStore(cmd)
		if err != nil {
			return in, nil, err
		}
		region, err = store.Region(cmd.Context())
		if err != nil {
			return in, nil, err
		}
	}
	in.Prices, err = c.prices.read(region)
	if err != nil {
		return in, nil, err
	}
	for _, path := range c.policies {
		file, err := loadPolicyFile(cmd, path)
		if err != nil {
			return in, nil, fileError(path, err, "a policy file")
		}
		files = append(files, file)
	}
	docs, err := policy.Read(in.Prices.Catalog, files...)
	if err != nil {
		return in, nil, err
	}
	for _, doc := range docs {
		in.Policies = append(in.Policies, doc.Partition)
	}
	in.Boots, err = c.boots.read(cmd, startup.Clock{Now: time.Now(), Zone: c.reading.Zone})
	if err != nil {
		return in, nil, err
	}
	in.Spot, err = c.spot.read(cmd)
	if err != nil {
		return in, nil, err
	}
	in.History, err = readFrom(cmd, c.jobs, "a job history", func(name string, r io.Reader) (jobhistory.History, error) {
		return jobhistory.Read(name, r, c.reading)
	})
	return in, files, err
}
