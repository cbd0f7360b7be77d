package cli

import (
	"bytes"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/analysis/startup"
	"github.com/nodewake/nodewake/internal/analysis/startup/page"
	"github.com/nodewake/nodewake/internal/command"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

type startupCommand struct {
	startFlags
	by          []string
	list, asCSV bool
	html        string
}

func newStartup() *cobra.Command {
	var c startupCommand
	cmd := withJSONFlag(&cobra.Command{
		Use:   "startup [NODE]",
		Short: "Show how long nodes took to start, and where the time went",
		Long: "Show how long nodes took to start, and where the time went.\n" +
			"With a NODE, show its latest start as a waterfall.\n" +
			"With --log, read any cluster's slurmctld.log. That needs neither AWS nor Slurm.",
		Example: "  nodewake startup --since 7d --by type,zone\n" +
			"  nodewake startup sim-r7a-medium-1\n" +
			"  nodewake startup --log /var/log/slurmctld.log* --html startup.html",
		Args: cobra.ArbitraryArgs,
		RunE: c.run,
	})
	c.register(cmd)
	flags := cmd.Flags()
	flags.StringSliceVar(&c.by, "by", nil, "group by these `names`: partition, pool, type, zone, market, image, label, warm; or none (default partition,type; for logs partition,pool)")
	flags.BoolVar(&c.list, "list", false, "print every start's waterfall and timestamps")
	flags.BoolVar(&c.asCSV, "csv", false, "print one row for each start")
	flags.StringVar(&c.html, "html", "", "also write the report to this `file`, as a page that needs no network")
	cmd.MarkFlagsMutuallyExclusive("list", "csv", "json")
	cmd.AddCommand(newStartupCompare(), newStartupProbe())
	return cmd
}

func (c *startupCommand) run(cmd *cobra.Command, args []string) error {
	selection, clock, err := c.selection()
	if err != nil {
		return err
	}
	selection.Node, err = c.takeArguments(args)
	if err != nil {
		return err
	}
	defaultBy := []startup.Dimension{startup.Partition, startup.Type}
	if len(c.logs) > 0 {
		defaultBy = []startup.Dimension{startup.Partition, startup.Pool}
	}
	by, err := groupBy(cmd, c.by, defaultBy)
	if err != nil {
		return err
	}
	found, err := readStarts(cmd, c.logs, selection, by, clock)
	if err != nil {
		return err
	}
	if selection.Node != "" && len(found.lifecycles) == 0 {
		return fmt.Errorf("found no start of a node named %q; `nodewake startup --list` shows every start", selection.Node)
	}
	report := startup.NewReport(found.lifecycles, by...)
	report.Summary.Incomplete = found.incomplete
	report.Summary.Notes = append(report.Summary.Notes, found.notes...)
	if c.html != "" {
		if err := c.writePage(cmd, found, by); err != nil {
			return err
		}
	}
	return c.print(cmd, report, selection.Node != "")
}

// takeArguments lets `--log slurmctld.log*` work as the shell expands it: beside
// --log, an argument that is a file is a further log.
func (c *startupCommand) takeArguments(args []string) (node lifecycle.NodeName, err error) {
	for _, arg := range args {
		switch info, err := os.Stat(arg); {
		case len(c.logs) > 0 && err == nil && !info.IsDir():
			c.logs = append(c.logs, arg)
		case node != "" || arg == "":
			return "", command.Usagef("give one NODE at most; for a log, use --log FILE")
		default:
			node = lifecycle.NodeName(arg)
		}
	}
	return node, nil
}

func (c *startupCommand) print(cmd *cobra.Command, report startup.Report, oneNode bool) error {
	out := cmd.OutOrStdout()
	switch {
	case wantsJSON(cmd):
		return report.WriteJSON(out)
	case c.asCSV:
		for _, note := range report.Summary.Notes {
			fmt.Fprintln(cmd.ErrOrStderr(), text.Printable(note))
		}
		return report.WriteCSV(out)
	case c.list:
		return report.WriteText(out)
	case oneNode:
		if n := len(report.Starts); n > 1 {
			defer fmt.Fprintf(cmd.ErrOrStderr(), "This is the latest of its %d starts; --list shows them all.\n", n)
		}
		return report.WriteLatest(out)
	}
	return report.WriteSummary(out)
}

// writePage writes the file of --html.
func (c *startupCommand) writePage(cmd *cobra.Command, found foundStarts, by []startup.Dimension) error {
	var logs []string
	for _, pattern := range c.logs {
		logs = append(logs, expandGlob(pattern)...)
	}
	if err := checkOutput(c.html, logs); err != nil {
		return err
	}
	groupOf := func(l lifecycle.Lifecycle) string {
		if len(by) == 0 {
			return "all"
		}
		return strings.Join(startup.KeyOf(&l, by).Cells(by), " ")
	}
	return saveAs(cmd, c.html, func(string) ([]byte, error) {
		var html bytes.Buffer
		err := page.Write(&html, page.Page{Title: "Start-up times of " + found.from, Notes: found.notes, Lifecycles: found.lifecycles, GroupOf: groupOf})
		return html.Bytes(), err
	})
}
