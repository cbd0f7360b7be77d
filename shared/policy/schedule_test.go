package policy_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/shared/policy"
)

// scheduled reads a pool with the given schedules, in YAML's block style.
func scheduled(t *testing.T, schedules string) policy.Pool {
	t.Helper()
	text := "partition: a\npools:\n- instance_type: c7a.large\n  static_nodes: 2\n  warm_nodes: 1\n  schedules:\n" + schedules
	return mustRead(t, "p.yaml", text)[0].Partition.Pools[0]
}

// openTimes lists when a schedule is open in the three days from a date, in UTC.
func openTimes(t *testing.T, pool policy.Pool, date string) (spans []string) {
	t.Helper()
	start, err := time.Parse(time.DateOnly, date)
	if err != nil {
		t.Fatal(err)
	}
	const layout = "Mon 15:04"
	wasOpen := false
	for now := start; now.Before(start.AddDate(0, 0, 3)); now = now.Add(time.Minute) {
		open := pool.Schedules[0].Covers(now)
		if static := pool.At(now).StaticNodes; (static == 14) != open {
			t.Fatalf("at %v the window is open: %v, but the pool has %d static nodes", now, open, static)
		}
		switch {
		case open && !wasOpen:
			spans = append(spans, now.Format(layout)+" to ")
		case wasOpen && !open:
			spans[len(spans)-1] += now.Format(layout)
		}
		wasOpen = open
	}
	return spans
}

func TestWindowsFollowTheWallClock(t *testing.T) {
	// Los Angeles goes from UTC-8 to UTC-7 on Sunday 8 March 2026 at 10:00 UTC,
	// and back on Sunday 1 November at 09:00 UTC. These are the Saturdays before.
	const la, spring, autumn = "America/Los_Angeles", "2026-03-07", "2026-10-31"
	for _, c := range []struct {
		name, zone, date, days, from, to string
		want                             []string
	}{
		{"mornings in spring", la, spring, "daily", "08:00", "12:00", []string{"Sat 16:00 to Sat 20:00", "Sun 15:00 to Sun 19:00", "Mon 15:00 to Mon 19:00"}},
		{"mornings in autumn", la, autumn, "daily", "08:00", "12:00", []string{"Sat 15:00 to Sat 19:00", "Sun 16:00 to Sun 20:00", "Mon 16:00 to Mon 20:00"}},
		{"around the skipped hour", la, spring, "sun", "01:00", "04:00", []string{"Sun 09:00 to Sun 11:00"}},
		{"from the skipped hour", la, spring, "sun", "02:30", "04:00", []string{"Sun 10:00 to Sun 11:00"}},
		{"to the skipped hour", la, spring, "sun", "01:00", "02:30", []string{"Sun 09:00 to Sun 10:00"}},
		{"within the skipped hour", la, spring, "sun", "02:00", "03:00", nil},
		{"around the repeated hour", la, autumn, "sun", "00:00", "03:00", []string{"Sun 07:00 to Sun 11:00"}},
		{"within the repeated hour", la, autumn, "sun", "01:15", "01:45", []string{"Sun 08:15 to Sun 08:45", "Sun 09:15 to Sun 09:45"}},
		{"the short night", la, spring, "sat", "22:00", "06:00", []string{"Sun 06:00 to Sun 13:00"}},
		{"the long night", la, autumn, "sat", "22:00", "06:00", []string{"Sun 05:00 to Sun 14:00"}},
		{"the short day", la, spring, "sun", "00:00", "24:00", []string{"Sun 08:00 to Mon 07:00"}},
		{"the long day", la, autumn, "sun", "00:00", "24:00", []string{"Sun 07:00 to Mon 08:00"}},
		{"a Monday that is Sunday in UTC", "Australia/Sydney", "2026-10-03", "mon", "08:00", "12:00", []string{"Sun 21:00 to Mon 01:00"}},
		{"to midnight", "UTC", spring, "sat", "22:00", "00:00", []string{"Sat 22:00 to Sun 00:00"}},
		{"from the day's end", "UTC", spring, "sat", "24:00", "02:00", []string{"Sun 00:00 to Sun 02:00"}},
		{"round the clock", "UTC", spring, "sat", "08:00", "08:00", []string{"Sat 08:00 to Sun 08:00"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			// The times are unquoted, which YAML 1.1 would take as numbers.
			pool := scheduled(t, "  - static_nodes: 14\n    timezone: "+c.zone+"\n    days: "+c.days+"\n    from: "+c.from+"\n    to: "+c.to+"\n")
			if diff := cmp.Diff(c.want, openTimes(t, pool, c.date)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestOnlyTheFirstMatchingScheduleApplies(t *testing.T) {
	pool := scheduled(t, `
  - {days: mon, from: "12:00", to: "13:00", static_nodes: 0}
  - {days: mon-fri, from: "08:00", to: "19:00", static_nodes: 14, warm_nodes: 4, idle_timeout: never}
`)
	type settings struct {
		Static, Warm int
		Idle         time.Duration
	}
	for hour, want := range map[int]settings{
		7:  {2, 1, 10 * time.Minute},
		8:  {14, 4, policy.Never},
		12: {0, 1, 10 * time.Minute},
		13: {14, 4, policy.Never},
		19: {2, 1, 10 * time.Minute},
	} {
		got := pool.At(time.Date(2026, time.March, 9, hour, 0, 0, 0, time.UTC))
		if diff := cmp.Diff(want, settings{got.StaticNodes, got.WarmNodes, got.IdleTimeout}); diff != "" {
			t.Errorf("Monday at %d (-want +got):\n%s", hour, diff)
		}
	}
}

func TestTheNextChangeFollowsTheWallClock(t *testing.T) {
	pool := policy.Pool{Schedules: []policy.Schedule{{From: 8 * 60, To: 24 * 60, Timezone: "Europe/Berlin"}, {From: 22 * 60, To: 60, Timezone: "UTC"}}}
	at := time.Date(2027, time.March, 27, 7, 0, 0, 0, time.UTC) // Berlin's clocks go forward that night.
	for _, want := range []string{"27 22:00", "27 23:00", "28 01:00", "28 06:00", "28 22:00"} {
		if at = pool.NextChange(at); at.Format("02 15:04") != want {
			t.Errorf("the next change is at %s, want %s", at, want)
		}
	}
	if next := (policy.Pool{}).NextChange(at); !next.IsZero() {
		t.Errorf("a pool without schedules changes at %s", next)
	}
}
