package doctor

import (
	"fmt"
	"time"
)

// ClockCheck names the check that either half can make.
const ClockCheck = "clock"

const (
	// Start-up times are differences between the head node's clock and AWS's.
	skewSpoilsTimes = time.Second
	// Slurm ignores a node whose boot seems older than its wake, and a kernel can be up this soon.
	skewSpoilsWakes = 10 * time.Second
)

// JudgeClock takes the least and the most by which the head node's clock can be
// ahead of the cloud's. Only what the delays on the way can't explain counts.
func (f *Findings) JudgeClock(least, most time.Duration) {
	const fix = "synchronize the head node's clock, as with chrony and the Amazon Time Sync Service"
	skew, way := least, "ahead of"
	if most < 0 {
		skew, way = -most, "behind"
	}
	message := fmt.Sprintf("the head node's clock is at least %s %s AWS's", skew.Round(100*time.Millisecond), way)
	switch {
	case skew >= skewSpoilsWakes:
		f.Fail(message+"; Slurm ignores a node that seems to have booted before its wake, and munge refuses at 5 minutes", fix)
	case skew >= skewSpoilsTimes:
		f.Warn(message+", which distorts start-up times", fix)
	default:
		f.Pass(fmt.Sprintf("the head node's clock is within %s of AWS's", max(least.Abs(), most.Abs()).Round(time.Millisecond)))
	}
}
