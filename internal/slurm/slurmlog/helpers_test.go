package slurmlog_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/slurm/slurmlog"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// example is a start of 187.999 s, of which 15.578 s is Slurm's tick.
const example = `[2025-03-04T12:22:21.500] _slurm_rpc_submit_batch_job: JobId=41 InitPrio=4294901759 usec=631
[2025-03-04T12:22:22.001] sched: Allocate JobId=41 NodeList=od-r7a-dy-8-gb-1 #CPUs=1 Partition=od-r7a
[2025-03-04T12:22:26.001] POWER: power_save: waking nodes od-r7a-dy-8-gb-1
[2025-03-04T12:25:14.422] Node od-r7a-dy-8-gb-1 now responding
[2025-03-04T12:25:14.422] POWER: Node od-r7a-dy-8-gb-1/ip-10-0-0-9/10.0.0.9 powered up with instance_id=i-0abc, instance_type=r7a.medium
[2025-03-04T12:25:30.000] job_time_limit: Configuration for JobId=41 complete
[2025-03-04T12:25:30.000] Resetting JobId=41 start time for node power up
[2025-03-04T12:26:00.100] _job_complete: JobId=41 WEXITSTATUS 0
[2025-03-04T12:26:00.100] _job_complete: JobId=41 done
[2025-03-04T12:36:26.000] POWER: power_save: suspending nodes od-r7a-dy-8-gb-1
`

func today() time.Time { return time.Date(2025, time.June, 1, 0, 0, 0, 0, time.UTC) }

func sources(logs ...string) (all []slurmlog.Source) {
	for i, log := range logs {
		all = append(all, slurmlog.Source{Name: fmt.Sprintf("log%d", i+1), Reader: strings.NewReader(log)})
	}
	return all
}

func read(t testing.TB, logs ...string) slurmlog.Result {
	t.Helper()
	return readIn(t, nil, logs...)
}

func readIn(t testing.TB, zone *time.Location, logs ...string) slurmlog.Result {
	t.Helper()
	r, err := slurmlog.Read(sources(logs...), slurmlog.Options{Zone: zone, Now: today()})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// told gives a line for each start: its node, job, outcome, and seconds or cause of failure.
func told(r slurmlog.Result) string {
	var out strings.Builder
	for _, l := range r.Lifecycles {
		fmt.Fprintf(&out, "%s job=%s %s", l.Node, l.Job, l.Outcome)
		if d, known := l.Startup(); known {
			fmt.Fprintf(&out, " %g", float64(d.Milliseconds())/1000)
		}
		if l.Outcome == lifecycle.Failed {
			fmt.Fprintf(&out, ": %s", l.Reason)
		}
		out.WriteString("\n")
	}
	if r.Incomplete > 0 {
		fmt.Fprintf(&out, "incomplete: %d\n", r.Incomplete)
	}
	return out.String()
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func wantNote(t *testing.T, r slurmlog.Result, part string) {
	t.Helper()
	notes := slices.Concat(r.Notes, r.FileNotes)
	if !strings.Contains(strings.Join(notes, "\n"), part) {
		t.Errorf("no note says %q: %q", part, notes)
	}
}

func zipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text)) // A buffer takes everything.
	_ = w.Close()
	return out.String()
}
