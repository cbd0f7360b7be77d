package doctor

import (
	"fmt"
	"time"
)

// ClockCheck names the check that both the function and the command can make.
const ClockCheck = "clock"

const (
	// Start-up times are differences between the head node's clock and AWS's.
	skewWarning = time.Second
	// Slurm ignores a node whose boot seems older than its wake, and an instance can boot this fast.
	skewFailure = 10 * time.Second
)

// JudgeClock takes the bounds on how far the head node's clock is ahead of AWS's. It reports only the skew
// that network delays can't explain.
func (f *Findings) JudgeClock(least, most time.Duration) {
	const fix = "synchronize the head node's clock, as with chrony and the Amazon Time Sync Service"
	skew, direction := least, "ahead of"
	if most < 0 {
		skew, direction = -most, "behind"
	}
	message := fmt.Sprintf("the head node's clock is at least %s %s AWS's", skew.Round(100*time.Millisecond), direction)
	switch {
	case skew >= skewFailure:
		f.Fail(message+"; Slurm ignores a node that seems to have booted before its wake, and munge refuses at 5 minutes", fix)
	case skew >= skewWarning:
		f.Warn(message+", which distorts start-up times", fix)
	default:
		f.Pass(fmt.Sprintf("the head node's clock is within %s of AWS's", max(least.Abs(), most.Abs()).Round(time.Millisecond)))
	}
}
