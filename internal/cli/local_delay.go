package cli

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/command"
	"github.com/nodewake/nodewake/internal/sim/local"
)

func newLocalDelay() *cobra.Command {
	return &cobra.Command{
		Use:   "delay {PHASE DURATION | clear}",
		Short: "Slow one phase of every later boot, on top of --boot-time",
		Long: `Slow one phase of every later boot, on top of --boot-time.

  launch        until EC2 says that the instance is running
  firmware      from then until the kernel starts
  os            from then until the set-up starts
  setup         the once-only set-up, which a warm start skips
  registration  from slurmd's start until Slurm sees it

Each phase keeps the last delay that it was given, until "clear" ends them all.`,
		Example: "  nodewake local delay setup 3s\n  nodewake local delay clear",
		Args:    cobra.RangeArgs(1, 2),
		RunE: inLocalDir(func(_ *cobra.Command, dir local.Dir, args []string) error {
			if slices.Equal(args, []string{"clear"}) {
				return dir.ClearDelays()
			}
			phase, delay, err := parseDelay(args)
			if err != nil {
				return command.Usagef("%w", err)
			}
			return dir.SetDelay(phase, delay)
		}),
	}
}

func parseDelay(args []string) (local.Phase, time.Duration, error) {
	phase := local.Phase(args[0])
	switch {
	case phase == "clear":
		return "", 0, errors.New("clear ends every delay; to end one, give its phase and 0s")
	case !slices.Contains(local.Phases(), phase):
		return "", 0, fmt.Errorf("unknown phase %q: use launch, firmware, os, setup or registration", phase)
	case len(args) == 1:
		return "", 0, fmt.Errorf("how long? Give a duration, as in: nodewake local delay %s 3s", phase)
	}
	delay, err := time.ParseDuration(args[1])
	if err != nil || delay < 0 {
		return "", 0, fmt.Errorf("%q is no delay: give 0s or more, as in 500ms, 3s or 2m", args[1])
	}
	return phase, delay, nil
}
