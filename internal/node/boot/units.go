package boot

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/aws/store"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// systemd's timestamps of a unit, in microseconds since the kernel started, or 0.
const (
	unitBegan  = "InactiveExitTimestampMonotonic"
	unitActive = "ActiveEnterTimestampMonotonic"
	unitEnded  = "InactiveEnterTimestampMonotonic"
)

// SlowestUnits works out what `systemd-analyze blame` would, which may refuse
// until the whole boot is over. Devices are left out: dozens of them would show the same wait.
func (l linux) SlowestUnits(ctx context.Context) ([]lifecycle.Unit, error) {
	said, err := l.system.run(ctx, "systemctl", "show", "--all",
		"--property=Id,"+unitBegan+","+unitActive+","+unitEnded, "*.service", "*.mount", "*.swap")
	if err != nil {
		return nil, err
	}
	var units []lifecycle.Unit
	for block := range strings.SplitSeq(said, "\n\n") {
		if unit := parseUnit(block); unit.Name != "" && unit.Seconds > 0 {
			units = append(units, unit)
		}
	}
	slices.SortStableFunc(units, func(a, b lifecycle.Unit) int { return cmp.Compare(b.Seconds, a.Seconds) })
	return units[:min(len(units), store.MaxUnits)], nil
}

// parseUnit gives no time to a unit that never began, or hasn't finished starting.
func parseUnit(block string) (unit lifecycle.Unit) {
	moments := map[string]time.Duration{}
	for line := range strings.SplitSeq(block, "\n") {
		key, value, _ := strings.Cut(line, "=")
		if key == "Id" {
			unit.Name = value
		} else if micros, err := strconv.ParseInt(value, 10, 64); err == nil {
			moments[key] = time.Duration(micros) * time.Microsecond
		}
	}
	began, ready := moments[unitBegan], moments[unitActive]
	if ready < began {
		ready = moments[unitEnded] // A one-shot or failed unit is never active.
	}
	if began > 0 && ready > began {
		unit.Seconds = float64((ready - began).Milliseconds()) / 1000
	}
	return unit
}
