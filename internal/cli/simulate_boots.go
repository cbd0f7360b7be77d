package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/analysis/simulate"
	"github.com/nodewake/nodewake/internal/analysis/startup"
	"github.com/nodewake/nodewake/internal/command"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// bootFlags say where start-up times come from.
type bootFlags struct {
	cold, warm  time.Duration
	logs        []string
	saved       string
	fromCluster bool
}

func (f *bootFlags) register(cmd *cobra.Command, globs *globFlags) {
	flags := cmd.Flags()
	flags.DurationVar(&f.cold, "boot-time", 2*time.Minute, "how long every start-up takes")
	flags.DurationVar(&f.warm, "warm-boot-time", 0, "how long a warm instance's start-up takes (default: as measured, or else half a cold one)")
	globs.register(cmd, &f.logs, "log", "draw start-up times from this slurmctld.log `file`; it can be repeated")
	flags.StringVar(&f.saved, "starts", "", "draw start-up times from this `file`, saved from nodewake startup --json")
	flags.BoolVar(&f.fromCluster, "from-cluster", false, "draw start-up times from the cluster's lifecycles, and use its region's prices; --cluster implies it")
	cmd.MarkFlagsMutuallyExclusive("boot-time", "log", "starts", "from-cluster")
}

func (f *bootFlags) check() error {
	if min(f.cold, f.warm) < 0 || max(f.cold, f.warm) > simulate.LongestBoot {
		return fmt.Errorf("--boot-time and --warm-boot-time must be from 0s to %s", text.Duration(simulate.LongestBoot))
	}
	return nil
}

// usesCluster looks only at flags, so that a cluster named in the environment doesn't take a replay online.
func (f *bootFlags) usesCluster(cmd *cobra.Command) bool {
	given := cmd.Flags().Changed("boot-time") || len(f.logs) > 0 || f.saved != ""
	implied := cmd.Flags().Changed(command.ClusterFlag) && !given
	return f.fromCluster || implied
}

func (f *bootFlags) read(cmd *cobra.Command, clock startup.Clock) (boots simulate.Boots, err error) {
	switch {
	case f.saved != "":
		boots, err = readFrom(cmd, f.saved, "the output of `nodewake startup --json`", savedBoots)
	case len(f.logs) > 0 || f.usesCluster(cmd):
		var found foundStarts
		found, err = readStarts(cmd, f.logs, startup.Selection{}, nil, clock)
		for _, note := range found.fileNotes {
			fmt.Fprintln(cmd.ErrOrStderr(), text.Printable(note))
		}
		if err == nil {
			boots, err = simulate.MeasuredBoots(found.lifecycles, found.from)
		}
	case cmd.Flags().Changed("boot-time"):
		boots = simulate.FixedBoots(f.cold, "--boot-time")
	default:
		boots = simulate.FixedBoots(f.cold, "a guess; give --boot-time, --log, --starts or --from-cluster")
	}
	if cmd.Flags().Changed("warm-boot-time") {
		boots = boots.WithWarm(f.warm)
	}
	return boots, err
}

func savedBoots(name string, r io.Reader) (simulate.Boots, error) {
	var readErr error
	boots, err := simulate.StreamedBoots(func(yield func(lifecycle.Lifecycle) bool) { readErr = startup.ReadSaved(r, yield) }, name)
	if readErr != nil {
		return simulate.Boots{}, fmt.Errorf("%s: %w", name, readErr)
	}
	return boots, err
}
