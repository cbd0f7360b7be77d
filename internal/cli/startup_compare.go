package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/analysis/startup"
	"github.com/nodewake/nodewake/internal/analysis/startup/compare"
	"github.com/nodewake/nodewake/internal/command"
	"github.com/nodewake/nodewake/internal/text"
)

type compareCommand struct {
	startFlags
	by         []string
	confidence float64
}

// compareSide is one argument: a log, or a selection from the cluster or from --log.
type compareSide struct {
	text      string
	isLog     bool
	selection startup.Selection
	foundStarts
}

func newStartupCompare() *cobra.Command {
	var c compareCommand
	cmd := withJSONFlag(&cobra.Command{
		Use:   "compare A B",
		Short: "Tell whether B starts slower or faster than A, and in which phase",
		Long: `Tell whether B starts slower or faster than A, and in which phase. Each side is one of:

  FILE         a slurmctld.log, a quoted glob of several, or - for standard input
  NAME=VALUE   the starts with that image, label, partition, pool, type, zone, market or warm
  FROM..TO     the starts of a period, with times as for --since; either end can be left out

Join the last two kinds with commas. They pick from the cluster, or from --log.
The flags that filter apply to both sides.`,
		Example: "  nodewake startup compare before.log after.log\n" +
			"  nodewake startup compare label=v1 label=v2 --partition sim\n" +
			"  nodewake startup compare 14d..7d 7d..\n" +
			"  nodewake startup compare --log slurmctld.log ..2026-03-02 2026-03-02..",
		Args: cobra.ExactArgs(2),
		RunE: c.run,
	})
	c.register(cmd)
	flags := cmd.Flags()
	flags.StringSliceVar(&c.by, "by", nil, "compare only starts that are alike in these `names`, or none (default type,warm; with a log partition,pool)")
	flags.Float64Var(&c.confidence, "confidence", 95, "the confidence level, in `percent`")
	return cmd
}

func (c *compareCommand) run(cmd *cobra.Command, args []string) error {
	if !(c.confidence >= 50 && c.confidence < 100) {
		return command.Usagef("--confidence is in percent: give 50 or more and less than 100, such as 99")
	}
	common, clock, err := c.selection()
	if err != nil {
		return err
	}
	a, errA := parseCompareSide(args[0], clock)
	b, errB := parseCompareSide(args[1], clock)
	if err := errors.Join(errA, errB, c.checkSources(a, b)); err != nil {
		return command.Usagef("%w", err)
	}
	anyLog := a.isLog || b.isLog || len(c.logs) > 0
	by, err := groupBy(cmd, c.by, compare.DefaultStrata(a.selection.Filter, b.selection.Filter, anyLog))
	if err != nil {
		return err
	}
	if err := c.read(cmd, []*compareSide{&a, &b}, common, by, clock); err != nil {
		return err
	}
	result := compare.Compare(a.side(), b.side(), by, c.confidence/100)
	result.Notes = append(result.Notes, compareNotes(a, b)...)
	return printResult(cmd, result, result.WriteText)
}

func parseCompareSide(text string, clock startup.Clock) (s compareSide, err error) {
	_, statErr := os.Stat(text)
	s.text, s.isLog = text, statErr == nil || !compare.IsSelection(text)
	if !s.isLog {
		s.selection, err = compare.ParseSelection(text, clock)
	}
	return s, err
}

func (c *compareCommand) checkSources(a, b compareSide) error {
	switch {
	case a.isLog && b.isLog && len(c.logs) > 0:
		return errors.New("--log is for sides such as FROM..TO to pick from, but both sides are files")
	case a.text == "-" && b.text == "-", (a.text == "-" || b.text == "-") && slices.Contains(c.logs, "-"):
		return stdinTwice()
	}
	return nil
}

// read reads the sides' own logs, and then once whatever the others pick from.
func (c *compareCommand) read(cmd *cobra.Command, sides []*compareSide, common startup.Selection, by []startup.Dimension, clock startup.Clock) (err error) {
	var picking []*compareSide
	for _, s := range sides {
		if !s.isLog {
			picking = append(picking, s)
			continue
		}
		s.foundStarts, err = readStarts(cmd, []string{s.text}, common, by, clock)
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%w, or write label=NAME, image=ID or FROM..TO", err)
		} else if err != nil {
			return err
		}
	}
	if len(picking) == 0 {
		return nil
	}
	first, last := picking[0].selection, picking[len(picking)-1].selection
	if len(c.logs) > 0 {
		if err := errors.Join(checkInLogs(first.Filter, nil), checkInLogs(last.Filter, nil)); err != nil {
			return err
		}
	}
	common.Period = common.Within(first.Spanning(last.Period))
	found, err := readStarts(cmd, c.logs, common, by, clock)
	if err != nil {
		return err
	}
	for _, s := range picking {
		s.foundStarts = found
		s.lifecycles = s.selection.Apply(slices.Clone(found.lifecycles))
	}
	if len(picking) == 2 {
		if both := len(last.Apply(slices.Clone(picking[0].lifecycles))); both > 0 {
			return fmt.Errorf("%q and %q have %s in common; choose sides that don't overlap", picking[0].text, picking[1].text, text.Count(both, "start"))
		}
	}
	return nil
}

func (s compareSide) side() compare.Side {
	return compare.Side{Name: s.text, Lifecycles: s.lifecycles, FromLog: s.fromLog}
}

// compareNotes gives a note of both sides once, and marks each other note with its side.
func compareNotes(a, b compareSide) (notes []string) {
	for _, note := range a.notes {
		if !slices.Contains(b.notes, note) {
			note = "A: " + note
		}
		notes = append(notes, note)
	}
	for _, note := range b.notes {
		if !slices.Contains(a.notes, note) {
			notes = append(notes, "B: "+note)
		}
	}
	return notes
}
