package slurmlog_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/slurm/slurmlog"
)

func start(job int, allocated, responded, configured string) string {
	return fmt.Sprintf(`[%[2]s] sched: Allocate JobId=%[1]d NodeList=q-dy-a-%[1]d #CPUs=1 Partition=q
[%[3]s] Node q-dy-a-%[1]d now responding
[%[4]s] job_time_limit: Configuration for JobId=%[1]d complete
`, job, allocated, responded, configured)
}

func TestYears(t *testing.T) {
	newYear := start(1, "Dec 31 23:58:00", "Jan 01 00:00:50", "Jan 01 00:01:00")
	earlier := "[Dec 20 10:00:00] slurmctld version 23.11.10 started on cluster c\n"
	for name, c := range map[string]struct{ log, written, want string }{
		"written soon after":       {newYear, "2024-01-02", "2023-12-31T23:58:00Z"},
		"written almost a year on": {newYear, "2024-12-29", "2023-12-31T23:58:00Z"},
		"copied within its season": {earlier + newYear, "2024-12-25", "2023-12-31T23:58:00Z"},
		"with no date of its own":  {newYear, "1970-01-01", "2024-12-31T23:58:00Z"},
		"on a leap day":            {start(1, "Feb 29 23:58:00", "Mar 01 00:00:50", "Mar 01 00:01:00"), "2026-05-01", "2024-02-29T23:58:00Z"},
	} {
		t.Run(name, func(t *testing.T) {
			written, errDate := time.Parse(time.DateOnly, c.written)
			r, err := slurmlog.Read([]slurmlog.Source{{Name: "log", Reader: strings.NewReader(c.log), ModTime: written}}, slurmlog.Options{Now: today()})
			if errDate != nil || err != nil {
				t.Fatal(errDate, err)
			}
			same(t, "q-dy-a-1 job=1 started 180\n", told(r))
			same(t, c.want, r.Lifecycles[0].AllocatedAt.Format(time.RFC3339))
			wantNote(t, r, "taken to be in "+c.want[:4])
		})
	}
	lines := strings.SplitAfter(newYear, "\n")
	same(t, "q-dy-a-1 job=1 started 180\n", told(read(t, lines[1]+lines[2], lines[0])))
}

func TestDaylightSaving(t *testing.T) {
	for name, c := range map[string]struct{ zone, log, want string }{
		"the hour repeats in the west": {"America/New_York", start(1, "2024-11-03T01:58:00", "2024-11-03T01:00:50", "2024-11-03T01:01:00"), "05:58"},
		"the hour repeats in the east": {"Europe/Berlin", start(1, "2024-10-27T02:58:00", "2024-10-27T02:00:50", "2024-10-27T02:01:00"), "00:58"},
		"half an hour repeats":         {"Australia/Lord_Howe", start(1, "2024-04-07T01:58:00", "2024-04-07T01:30:50", "2024-04-07T01:31:00"), "14:58"},
		"an hour is skipped":           {"America/New_York", start(1, "2024-03-10T01:58:00", "2024-03-10T03:00:50", "2024-03-10T03:01:00"), "06:58"},
		"within the second pass": {
			"America/New_York", "[2024-11-03T01:50:00] error: x\n" + start(1, "2024-11-03T01:10:00", "2024-11-03T01:12:50", "2024-11-03T01:13:00"), "06:10",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := readIn(t, zoneOf(t, c.zone), c.log)
			same(t, "q-dy-a-1 job=1 started 180\n", told(r))
			same(t, c.want, r.Lifecycles[0].AllocatedAt.Format("15:04"))
		})
	}
}

func TestTimeThatGoesBack(t *testing.T) {
	r := read(t, start(1, "2024-11-03T01:58:00", "2024-11-03T01:00:50", "2024-11-03T01:01:00"))
	same(t, "q-dy-a-1 job=1 unfinished\nincomplete: 1\n", told(r))
	wantNote(t, r, "time goes back at line 2")

	newestFirst := start(1, "2024-11-09T10:00:00", "2024-11-09T10:01:50", "2024-11-09T10:02:00") +
		start(1, "2024-11-02T10:00:00", "2024-11-02T10:02:50", "2024-11-02T10:03:00")
	same(t, "q-dy-a-1 job=1 started 180\nq-dy-a-1 job=1 started 120\n", told(read(t, newestFirst)))
}
