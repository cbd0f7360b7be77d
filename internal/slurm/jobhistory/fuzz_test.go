package jobhistory_test

import (
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/slurm/jobhistory"
)

func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		header + rows, alignedHeader + aligned, printedJobs, asOf2205(document(jsonJobs()...)), asOf2311(strings.Join(jsonJobs()[:2], "\n")),
		fixedWidth("JobID%12,Submit%19,Elapsed%10,User%4", "50000001_1000|2026-03-04T09:00:00|10-01:00:00|al", "50000001_1000.0|2026-03-04T09:00:00|01:00:00|"),
		"Submit;Elapsed;mem_bytes\n46095,375;0,0625;4294967296\n", "Start,End,Elapsed\n20260304,202603040130,1.5\n1772614800000000,20260304T103000,1.5\n",
		"; UnixStartTime: 1772442000\n1 0 0 3600 8 -1 -1 1 7200 200000000000 1 1 1 -1 1 1 -1 -1\n",
	} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, text string, ignoreMemory bool) {
		h, _ := jobhistory.Read("jobs", strings.NewReader(text), jobhistory.Options{IgnoreMemory: ignoreMemory})
		for i, job := range h.Jobs {
			r := h.Requests[job.Request]
			isPossible := job.Length >= 0 && r.Nodes >= 1 && r.CPUs >= r.Nodes && r.MemoryMiB >= 0 && r.GPUs >= 0
			if !isPossible || job.ArrivalMilli < h.Jobs[max(i-1, 0)].ArrivalMilli {
				t.Fatalf("got %+v with %+v", job, r)
			}
		}
		if len(h.Jobs) > 0 && h.Jobs[0].Arrival().Year() < 1985 && !hasNote(h, "1970") {
			t.Fatalf("a job arrives at %v with no note", h.Jobs[0].Arrival())
		}
	})
}
