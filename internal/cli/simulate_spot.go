package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/analysis/simulate"
	"github.com/nodewake/nodewake/internal/analysis/spottrace"
)

// spotFlags say when EC2 reclaims spot instances in a replay.
type spotFlags struct {
	traces []string
	rate   string
	market *simulate.SpotMarket
}

func (f *spotFlags) register(cmd *cobra.Command, globs *globFlags) {
	globs.register(cmd, &f.traces, "spot-trace", "take spot's availability from these `files`, one for each zone")
	cmd.Flags().StringVar(&f.rate, "reclaim-rate", "", "reclaim this `share` of the spot instances at random, such as 5%/hour or 15%/month")
}

func (f *spotFlags) check(cmd *cobra.Command) error {
	for i, path := range f.traces {
		if slices.ContainsFunc(f.traces[:i], func(other string) bool { return filepath.Clean(other) == filepath.Clean(path) }) {
			return fmt.Errorf("--spot-trace has %q twice; give one file for each zone", path)
		}
	}
	if len(f.traces) > 0 {
		f.market = &simulate.SpotMarket{}
	}
	if !cmd.Flags().Changed("reclaim-rate") {
		return nil
	}
	if len(f.traces) > 0 {
		return errors.New("give --spot-trace or --reclaim-rate, not both")
	}
	rate, err := simulate.ParseReclaimRate(f.rate)
	if err != nil {
		return fmt.Errorf("--reclaim-rate: %w", err)
	}
	f.market = &simulate.SpotMarket{Rate: rate}
	return nil
}

// read reports all of the files that are wrong. The market is nil if neither flag was given.
func (f *spotFlags) read(cmd *cobra.Command) (_ *simulate.SpotMarket, problems error) {
	for _, path := range f.traces {
		trace, err := readFrom(cmd, path, "a spot trace", spottrace.Read)
		f.market.Traces, problems = append(f.market.Traces, trace), errors.Join(problems, err)
	}
	return f.market, problems
}
