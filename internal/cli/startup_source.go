package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/analysis/startup"
	"github.com/nodewake/nodewake/internal/aws/store"
	"github.com/nodewake/nodewake/internal/command"
	"github.com/nodewake/nodewake/internal/slurm/slurmlog"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// foundStarts are the starts of a cluster or of logs.
type foundStarts struct {
	lifecycles []lifecycle.Lifecycle
	// from names the cluster or the files.
	from       string
	fromLog    bool
	incomplete int
	notes      []string
	// fileNotes are those of the notes that say what was assumed or left out in one file.
	fileNotes []string
}

const logsLack = "A log can't split the time until a node registered into the autoscaler's delay, the EC2 launch, firmware, kernel and OS, set-up and registration."

// readStarts reads the logs, or if there are none, the cluster.
func readStarts(cmd *cobra.Command, logs []string, s startup.Selection, by []startup.Dimension, clock startup.Clock) (foundStarts, error) {
	if len(logs) == 0 {
		return readClusterStarts(cmd, s, clock)
	}
	if err := checkInLogs(s.Filter, by); err != nil {
		return foundStarts{}, err
	}
	return readLogStarts(cmd, logs, s, clock)
}

func readClusterStarts(cmd *cobra.Command, s startup.Selection, clock startup.Clock) (foundStarts, error) {
	cfg, cluster, err := connect(cmd)
	if err != nil {
		return foundStarts{}, err
	}
	lifecycles, err := startup.ReadPeriod(cmd.Context(), store.New(cfg, cluster), s.Period, clock.Now)
	return foundStarts{lifecycles: s.Apply(lifecycles), from: "cluster " + string(cluster)}, err
}

func checkInLogs(filter startup.Filter, by []startup.Dimension) error {
	for _, d := range startup.Dimensions() {
		if !d.InLogs() && (len(filter[d]) > 0 || slices.Contains(by, d)) {
			return command.Usagef("a log doesn't tell starts apart by %s; use partition or pool", d)
		}
	}
	return nil
}

func readLogStarts(cmd *cobra.Command, paths []string, s startup.Selection, clock startup.Clock) (foundStarts, error) {
	var sources []slurmlog.Source
	progress := newProgress(cmd.ErrOrStderr())
	defer progress.end()
	for i, path := range paths {
		if path == "-" {
			if slices.Contains(paths[:i], "-") {
				return foundStarts{}, stdinTwice()
			}
			sources = append(sources, slurmlog.Source{Name: "standard input", Reader: progress.reading(cmd.Context(), "standard input", cmd.InOrStdin())})
			continue
		}
		for _, path := range expandGlob(path) {
			file, info, err := openInput(path, "a slurmctld.log")
			if err != nil {
				return foundStarts{}, err
			}
			defer file.Close()
			sources = append(sources, slurmlog.Source{Name: path, Reader: progress.reading(cmd.Context(), path, file), ModTime: info.ModTime(), Size: info.Size()})
		}
	}
	result, err := slurmlog.Read(sources, slurmlog.Options{Zone: clock.Zone, Now: clock.Now})
	if err != nil {
		return foundStarts{}, errors.New(text.Printable(err.Error()))
	}
	found := foundStarts{lifecycles: s.Apply(result.Lifecycles), from: strings.Join(paths, ", "), fromLog: true, incomplete: result.Incomplete}
	incomplete := fmt.Sprintf("The log has %s.", text.Count(result.Incomplete, "incomplete start"))
	found.notes, found.fileNotes = slices.Concat([]string{logsLack, incomplete}, result.Notes, result.FileNotes), result.FileNotes
	return found, nil
}

// expandGlob lets one argument name a log with its rotations.
func expandGlob(path string) []string {
	if _, err := os.Stat(path); err != nil {
		if matches, _ := filepath.Glob(path); len(matches) > 0 {
			return matches
		}
	}
	return []string{path}
}
