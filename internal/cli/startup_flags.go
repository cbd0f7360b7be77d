package cli

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/analysis/startup"
	"github.com/nodewake/nodewake/internal/command"
)

// startFlags say where starts come from, and which of them count.
type startFlags struct {
	logs                   []string
	since, until, timezone string
	warm, cold             bool
	values                 filterFlags
}

// filterFlags has a flag for each of some dimensions.
type filterFlags map[startup.Dimension]*[]string

func newFilterFlags(cmd *cobra.Command, dimensions ...startup.Dimension) filterFlags {
	f := filterFlags{}
	for _, d := range dimensions {
		define := cmd.Flags().StringSlice
		if d == startup.Label {
			define = cmd.Flags().StringArray // A label may contain commas.
		}
		f[d] = define(string(d), nil, fmt.Sprintf("only this %s: a `name` or glob, which can be repeated", d))
	}
	return f
}

func (f filterFlags) filter() startup.Filter {
	filter := startup.Filter{}
	for d, values := range f {
		if len(*values) > 0 {
			filter[d] = *values
		}
	}
	return filter
}

func (f *startFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.logs, "log", nil, "read this slurmctld.log `file`, or CloudWatch's export of it, and not the cluster; it can be repeated, gzipped, or - for standard input")
	flags.StringVar(&f.since, "since", "", "only wakes from this `time` on: an age (24h, 7d), a date, or RFC 3339")
	flags.StringVar(&f.until, "until", "", "only wakes before this `time`")
	flags.StringVar(&f.timezone, "timezone", "UTC", "the `zone` of times that name none, in logs and in flags")
	flags.BoolVar(&f.warm, "warm", false, "only starts of warm instances")
	flags.BoolVar(&f.cold, "cold", false, "only starts of new instances")
	cmd.MarkFlagsMutuallyExclusive("warm", "cold")
	f.values = newFilterFlags(cmd, slices.DeleteFunc(startup.Dimensions(), func(d startup.Dimension) bool { return d == startup.Warm })...)
}

func (f *startFlags) selection() (s startup.Selection, clock startup.Clock, err error) {
	clock.Now = time.Now()
	clock.Zone, err = parseZone(f.timezone)
	if err != nil {
		return s, clock, err
	}
	s.Period, err = clock.Period(f.since, f.until)
	if err != nil {
		return s, clock, command.Usagef("--since or --until: %w", err)
	}
	s.Filter = f.values.filter()
	switch {
	case f.warm:
		s.Filter[startup.Warm] = []string{"warm"}
	case f.cold:
		s.Filter[startup.Warm] = []string{"cold"}
	}
	if err := s.Filter.Check(); err != nil {
		return s, clock, command.Usagef("%w", err)
	}
	return s, clock, nil
}

// parseZone reads --timezone.
func parseZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, command.Usagef("--timezone: %q is no zone: give one such as Europe/Berlin, UTC or Local", name)
	}
	return zone, nil
}

// groupBy reads --by.
func groupBy(cmd *cobra.Command, names []string, defaultBy []startup.Dimension) ([]startup.Dimension, error) {
	switch {
	case !cmd.Flags().Changed("by"):
		return defaultBy, nil
	case slices.Equal(names, []string{"none"}):
		return nil, nil
	}
	by, err := startup.ParseDimensions(names)
	if err != nil {
		return nil, command.Usagef("--by: %w", err)
	}
	return by, nil
}
