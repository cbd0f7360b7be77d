package cli

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/analysis/simulate"
	"github.com/nodewake/nodewake/internal/analysis/tune"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/policy"
)

// tuningFlags are --sweep and its flags: which policies to try, and where to write the result.
type tuningFlags struct {
	on                                    bool
	timeouts, static, spare, warm, target string
	write, html                           string
	input                                 tune.Input
}

func (f *tuningFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.on, "sweep", false, "try ranges of idle timeout, and of static, spare and warm nodes")
	flags.StringVar(&f.timeouts, "idle-timeouts", "", "with --sweep, the `timeouts` to try, as in 1m,5m..30m:5m,never (default: seven from 1m to 2h, and the one written)")
	flags.StringVar(&f.static, "static-nodes", "", "with --sweep, the `counts` to try in each pool, as in 0,2..16:2 (default: up to what its jobs could use)")
	flags.StringVar(&f.spare, "spare-nodes", "", "with --sweep, the `counts` to try (default: as for --static-nodes)")
	flags.StringVar(&f.warm, "warm-nodes", "", "with --sweep, the `counts` to try (default: as for --static-nodes)")
	flags.StringSliceVar(&f.input.Pools, "pool", nil, "with --sweep, vary the counts of these `pools`, as POOL or PARTITION/POOL (default: all that jobs could use)")
	flags.IntVar(&f.input.MaxReplays, "max-replays", 0, "with --sweep, search with at most this `number` of replays (default: 500, plus 20 for each pool, up to 2000)")
	flags.StringVar(&f.target, "wait-target", "", "with --sweep, choose the cheapest policy, or a simpler one within 1% of it, for this p90 `wait`: 2m, or for another measure p99=5m")
	flags.StringVar(&f.write, "write", "", "with --wait-target, write that policy to this `file`")
	flags.StringVar(&f.html, "html", "", "with --sweep, also write the frontier to this `file`, as a page that needs no network")
}

func (f *tuningFlags) check(cmd *cobra.Command) error {
	for _, name := range []string{"idle-timeouts", "static-nodes", "spare-nodes", "warm-nodes", "pool", "max-replays", "wait-target", "write", "html"} {
		if cmd.Flags().Changed(name) && !f.on {
			return fmt.Errorf("--%s needs --sweep", name)
		}
	}
	var problems [5]error
	f.input.Ranges.IdleTimeouts, problems[0] = tune.ParseTimeouts(f.timeouts)
	f.input.Ranges.StaticNodes, problems[1] = tune.ParseCounts(f.static)
	f.input.Ranges.SpareNodes, problems[2] = tune.ParseCounts(f.spare)
	f.input.Ranges.WarmNodes, problems[3] = tune.ParseCounts(f.warm)
	f.input.Goal, problems[4] = tune.ParseGoal(f.target)
	for i, name := range []string{"idle-timeouts", "static-nodes", "spare-nodes", "warm-nodes", "wait-target"} {
		if problems[i] != nil {
			return fmt.Errorf("--%s: %w", name, problems[i])
		}
	}
	switch {
	case cmd.Flags().Changed("max-replays") && (f.input.MaxReplays < tune.FewestReplays || f.input.MaxReplays > tune.MostReplays):
		return fmt.Errorf("--max-replays: give a number from %d to %d", tune.FewestReplays, tune.MostReplays)
	case f.write != "" && f.input.Goal.Seconds == nil:
		return errors.New("--write needs a target to choose by, such as --wait-target 2m")
	case f.write != "" && filepath.Clean(f.write) == filepath.Clean(f.html):
		return errors.New("--write and --html name the same file; give two")
	}
	return nil
}

func (c *simulateCommand) runTuning(cmd *cobra.Command, replay simulate.Input, files []policy.File, progress *progress) error {
	in := c.tuning.input
	in.Replay, in.Files, in.Progress = replay, files, func(done, most int) { progress.show("policies at most", done, most) }
	report, err := tune.Run(cmd.Context(), in)
	progress.end()
	if err != nil {
		return err
	}
	err = printResult(cmd, report, report.WriteText)
	if c.tuning.html != "" {
		err = errors.Join(err, saveAs(cmd, c.tuning.html, func(string) ([]byte, error) {
			var page bytes.Buffer
			err := report.WriteHTML(&page, "Policies for "+filepath.Base(c.jobs))
			return page.Bytes(), err
		}))
	}
	switch {
	case report.Missed() && c.tuning.write != "":
		return errors.Join(err, fmt.Errorf("no policy that was tried has %s, so %s wasn't written", report.Goal, text.Printable(c.tuning.write)))
	case report.Missed():
		return errors.Join(err, fmt.Errorf("no policy that was tried has %s", report.Goal))
	case c.tuning.write != "":
		return errors.Join(err, saveAs(cmd, c.tuning.write, report.Policy))
	}
	return err
}
