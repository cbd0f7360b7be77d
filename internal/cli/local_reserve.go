package cli

import (
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/command"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/fakeec2"
	"github.com/nodewake/nodewake/internal/sim/local"
	"github.com/nodewake/nodewake/shared/catalog"
)

func newLocalReserve() *cobra.Command {
	var r record.Reservation
	var startsIn, endsIn time.Duration
	cmd := &cobra.Command{
		Use:     "reserve ID TYPE",
		Short:   "Make or change a capacity reservation or a Capacity Block in the EC2 stand-in",
		Example: "  nodewake local reserve cr-0abc p5.48xlarge --block --count 2 --starts-in 1m --ends-in 2h",
		Args:    cobra.ExactArgs(2),
		RunE: inLocalDir(func(cmd *cobra.Command, dir local.Dir, args []string) error {
			instanceType, known := catalog.Builtin().Lookup(args[1])
			switch {
			case !strings.HasPrefix(args[0], "cr-"):
				return command.Usagef("%q is no reservation's id; give one such as cr-0abc", args[0])
			case !known:
				return command.Usagef("%q: there is no such instance type", args[1])
			case r.Count < 1 || endsIn <= startsIn:
				return command.Usagef("--count must be 1 or more, and --ends-in more than --starts-in")
			case !slices.Contains(fakeec2.Zones(), r.Zone):
				return command.Usagef("--zone %q: use one of %s", r.Zone, strings.Join(fakeec2.Zones(), ", "))
			}
			now := time.Now().UTC().Truncate(time.Second)
			r.ID, r.InstanceType, r.StartAt, r.EndAt = args[0], instanceType.Name, now.Add(startsIn), now.Add(endsIn)
			return dir.Reserve(cmd.Context(), r)
		}),
	}
	cmd.Flags().BoolVar(&r.Block, "block", false, "make it a Capacity Block, whose instances end 30 minutes before it does")
	cmd.Flags().IntVar(&r.Count, "count", 1, "how many instances it holds")
	cmd.Flags().StringVar(&r.Zone, "zone", fakeec2.Zones()[0], "its zone")
	cmd.Flags().DurationVar(&startsIn, "starts-in", 0, "the time from now to its start, which may be negative")
	cmd.Flags().DurationVar(&endsIn, "ends-in", 24*time.Hour, "the time from now to its end")
	return cmd
}
