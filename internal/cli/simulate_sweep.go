package cli

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/analysis/simulate"
	"github.com/nodewake/nodewake/internal/analysis/tune"
	"github.com/nodewake/nodewake/internal/durable"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/policy"
)

// sweepFlags say what to try, and where the outcome goes.
type sweepFlags struct {
	on                             bool
	timeouts, static, warm, target string
	write, html                    string
	input                          tune.Input
}

func (f *sweepFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.on, "sweep", false, "try ranges of idle timeout, static and warm nodes")
	flags.StringVar(&f.timeouts, "idle-timeouts", "", "with --sweep, the `timeouts` to try, as in 1m,5m..30m:5m,never (default: seven from 1m to 2h)")
	flags.StringVar(&f.static, "static-nodes", "", "with --sweep, the `counts` to try, as in 0,2..16:2 (default: some up to the peak)")
	flags.StringVar(&f.warm, "warm-nodes", "", "with --sweep, the `counts` to try (default: some up to half the peak)")
	flags.StringSliceVar(&f.input.Pools, "pool", nil, "with --sweep, vary the counts of these `pools`, as POOL or PARTITION/POOL (default: each partition's busiest)")
	flags.StringVar(&f.target, "wait-target", "", "with --sweep, choose the cheapest policy within this p90 `wait`: 2m, or for another measure p99=5m")
	flags.StringVar(&f.write, "write", "", "with --wait-target, write that policy to this `file`")
	flags.StringVar(&f.html, "html", "", "with --sweep, also write the frontier to this `file`, as a page that needs no network")
}

func (f *sweepFlags) check(cmd *cobra.Command) error {
	for _, name := range []string{"idle-timeouts", "static-nodes", "warm-nodes", "pool", "wait-target", "write", "html"} {
		if cmd.Flags().Changed(name) && !f.on {
			return fmt.Errorf("--%s needs --sweep", name)
		}
	}
	var problems [4]error
	f.input.Ranges.IdleTimeouts, problems[0] = tune.ParseTimeouts(f.timeouts)
	f.input.Ranges.StaticNodes, problems[1] = tune.ParseCounts(f.static)
	f.input.Ranges.WarmNodes, problems[2] = tune.ParseCounts(f.warm)
	f.input.Goal, problems[3] = tune.ParseGoal(f.target)
	for i, name := range []string{"idle-timeouts", "static-nodes", "warm-nodes", "wait-target"} {
		if problems[i] != nil {
			return fmt.Errorf("--%s: %w", name, problems[i])
		}
	}
	switch {
	case f.write != "" && f.input.Goal.Seconds == nil:
		return errors.New("--write needs a target to choose by, such as --wait-target 2m")
	case f.write != "" && filepath.Clean(f.write) == filepath.Clean(f.html):
		return errors.New("--write and --html name the same file; give two")
	}
	return nil
}

// checkOutputs comes before the sweep, so that none of its work is lost to a wrong path.
func (f *sweepFlags) checkOutputs(inputs []string) error {
	for _, path := range []string{f.write, f.html} {
		if path == "" {
			continue
		}
		if dir, err := os.Stat(filepath.Dir(path)); err != nil || !dir.IsDir() {
			return fmt.Errorf("can't write %s: there is no such folder", text.Printable(path))
		}
		target, err := os.Stat(path)
		if path == "-" || err == nil && !target.Mode().IsRegular() {
			return fmt.Errorf("can't write %s: it is no ordinary file; give another name", text.Printable(path))
		}
		if err == nil && slices.ContainsFunc(inputs, func(input string) bool {
			read, err := os.Stat(input)
			return err == nil && os.SameFile(read, target)
		}) {
			return fmt.Errorf("can't write %s: it is one of the files being read; give another name", text.Printable(path))
		}
	}
	return nil
}

func (c *simulateCommand) runSweep(cmd *cobra.Command, replay simulate.Input, files []policy.File, progress *progress) error {
	in := c.sweep.input
	in.Replay, in.Files, in.Progress = replay, files, func(done, all int) { progress.tell("policies", done, all) }
	report, err := tune.Run(cmd.Context(), in)
	if progress.end(); err != nil {
		return err
	}
	if c.asJSON {
		err = text.WriteJSON(cmd.OutOrStdout(), report)
	} else {
		err = report.WriteText(cmd.OutOrStdout())
	}
	if c.sweep.html != "" {
		err = errors.Join(err, saveAs(cmd, c.sweep.html, func(string) ([]byte, error) {
			var page bytes.Buffer
			err := report.WriteHTML(&page, "Policies for "+filepath.Base(c.jobs))
			return page.Bytes(), err
		}))
	}
	switch {
	case report.Missed() && c.sweep.write != "":
		return errors.Join(err, fmt.Errorf("no policy that was tried has %s, so %s wasn't written", report.Goal, text.Printable(c.sweep.write)))
	case report.Missed():
		return errors.Join(err, fmt.Errorf("no policy that was tried has %s", report.Goal))
	case c.sweep.write != "":
		return errors.Join(err, saveAs(cmd, c.sweep.write, report.Policy))
	}
	return err
}

// saveAs replaces a file only once its successor is whole, and follows a link to it.
func saveAs(cmd *cobra.Command, path string, content func(name string) ([]byte, error)) error {
	data, err := content(path)
	if err != nil {
		return fmt.Errorf("make %s: %w", text.Printable(path), err)
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		target = path
	}
	if err := durable.WriteFile(target, data, 0o644); err != nil {
		return err
	}
	fmt.Fprintln(cmd.ErrOrStderr(), "Wrote", text.Printable(path))
	return nil
}
