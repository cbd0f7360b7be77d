package cli

import (
	"bytes"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/analysis/cost"
	"github.com/nodewake/nodewake/internal/analysis/cost/page"
	"github.com/nodewake/nodewake/internal/command"
)

type costCommand struct {
	period        startFlags
	prices        priceFlags
	by            []string
	spread, asCSV bool
	html          string
}

func newCost() *cobra.Command {
	var c costCommand
	cmd := withJSONFlag(&cobra.Command{
		Use:   "cost",
		Short: "Estimate what the cluster's nodes have cost",
		Long: "Estimate what the cluster's nodes have cost, by partition, pool and market: allocated to jobs, unused,\n" +
			"idle and booting, and what spot saved. With --by, say who or what spent it.\n" +
			"It is worked out from their lifecycles and their jobs' runs, at the prices kept from each launch, and is no bill.",
		Example: "  nodewake cost --since 30d --by day --html cost.html\n" +
			"  nodewake cost --since 2026-03-01 --until 2026-04-01 --by account,user --spread --csv",
		Args: cobra.NoArgs,
		RunE: c.run,
	})
	flags := cmd.Flags()
	flags.StringVar(&c.period.since, "since", "", "count from this `time` on: an age (24h, 7d), a date, or RFC 3339 (default: every lifecycle that is kept)")
	flags.StringVar(&c.period.until, "until", "", "count up to this `time` (default now)")
	flags.StringVar(&c.period.timezone, "timezone", "UTC", "the `zone` of days, and of times that name none")
	c.prices.register(cmd)
	flags.StringSliceVar(&c.by, "by", nil, "break the cost down by these `names`: user, account, job, day, node")
	flags.BoolVar(&c.spread, "spread", false, "share unused, idle and booting time among the jobs (alone, it means --by job)")
	flags.BoolVar(&c.asCSV, "csv", false, "print one row for each pool and market, or for each row of --by")
	flags.StringVar(&c.html, "html", "", "also write the report to this `file`, as a page that needs no network")
	cmd.MarkFlagsMutuallyExclusive("csv", "json")
	return cmd
}

func (c *costCommand) run(cmd *cobra.Command, _ []string) error {
	selection, clock, err := c.period.selection()
	if err != nil {
		return err
	}
	by, err := c.dimensions(cmd)
	if err != nil {
		return err
	}
	if err := checkOutput(c.html, []string{c.prices.list}); err != nil {
		return err
	}
	store, err := openStore(cmd)
	if err != nil {
		return err
	}
	region, err := store.Region(cmd.Context())
	if err != nil {
		return err
	}
	prices, err := c.prices.read(region)
	if err != nil {
		return err
	}
	// A million jobs take 200 MB, and by default the heap would grow to twice that.
	defer debug.SetGCPercent(debug.SetGCPercent(60))
	report, err := cost.Read(cmd.Context(), store, prices, selection.Period, clock)
	if err != nil {
		return err
	}
	if report.RunsError != nil && slices.ContainsFunc(by, cost.Dimension.OfJobs) {
		return report.RunsError
	}
	if c.html != "" {
		if err := c.writePage(cmd, report); err != nil {
			return err
		}
	}
	if len(by) > 0 {
		return c.printBreakdown(cmd, report.By(by, c.spread))
	}
	if c.asCSV {
		fmt.Fprint(cmd.ErrOrStderr(), cost.Bullets(report.Notes))
		return report.WriteCSV(cmd.OutOrStdout())
	}
	return printResult(cmd, report, report.WriteText)
}

// dimensions reads --by.
func (c *costCommand) dimensions(cmd *cobra.Command) ([]cost.Dimension, error) {
	switch {
	case cmd.Flags().Changed("by"):
		by, err := cost.ParseDimensions(c.by)
		if err != nil {
			return nil, command.Usagef("--by: %w", err)
		}
		return by, nil
	case c.spread:
		return []cost.Dimension{cost.Job}, nil
	}
	return nil, nil
}

func (c *costCommand) printBreakdown(cmd *cobra.Command, b *cost.Breakdown) error {
	switch {
	case wantsJSON(cmd):
		return b.WriteJSON(cmd.OutOrStdout())
	case c.asCSV:
		fmt.Fprint(cmd.ErrOrStderr(), cost.Bullets(b.Notes()))
		return b.WriteCSV(cmd.OutOrStdout())
	}
	return b.WriteText(cmd.OutOrStdout())
}

// writePage writes the file of --html.
func (c *costCommand) writePage(cmd *cobra.Command, report cost.Report) error {
	return saveAs(cmd, c.html, func(string) ([]byte, error) {
		var html bytes.Buffer
		err := page.Write(&html, page.Page{Title: "What the cluster " + command.ClusterName(cmd) + " spent", Report: report, Spread: c.spread})
		return html.Bytes(), err
	})
}
