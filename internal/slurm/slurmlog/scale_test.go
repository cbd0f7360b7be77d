package slurmlog_test

import (
	"bytes"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/slurm/slurmlog"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

type logWriter struct {
	bytes.Buffer
	now time.Time
}

func (w *logWriter) line(format string, args ...any) {
	w.now = w.now.Add(20 * time.Millisecond)
	w.Write(w.now.AppendFormat(w.AvailableBuffer(), "[2006-01-02T15:04:05.000] "))
	fmt.Fprintf(w, format+"\n", args...)
}

// busyLog has 2,000 jobs running on 500 nodes, with a prolog, and a start for every 50 jobs.
func busyLog(jobs int) []byte {
	const running = 2000
	w := logWriter{now: today()}
	for job := 1; job <= jobs; job++ {
		w.line("_slurm_rpc_submit_batch_job: JobId=%d InitPrio=4294901759 usec=631", job)
		switch node := job % 500; {
		case job%50 == 0:
			w.line("sched: Allocate JobId=%d NodeList=spot-dy-r7a-medium-%d #CPUs=1 Partition=spot", job, job%7000)
			w.line("POWER: power_save: waking nodes spot-dy-r7a-medium-%d", job%7000)
			w.line("Node spot-dy-r7a-medium-%d now responding", job%7000)
		case job%20 == 1:
			w.line("sched/backfill: _start_job: Started JobId=%d in batch on batch-st-c7a-xlarge-[%d-%d]", job, job/20%470, job/20%470+1+job%29)
		default:
			w.line("sched: Allocate JobId=%d NodeList=batch-st-c7a-xlarge-%d #CPUs=4 Partition=batch", job, node)
		}
		w.line("prolog_running_decr: Configuration for JobId=%d is complete", job)
		if job > running {
			w.line("_job_complete: JobId=%d WEXITSTATUS 0", job-running)
			w.line("_job_complete: JobId=%d done", job-running)
		}
		if job%10 == 0 {
			w.line("error: slurm_receive_msg [10.0.3.7:55832]: Zero Bytes were transmitted or received")
		}
	}
	return w.Bytes()
}

func BenchmarkRead(b *testing.B) {
	const jobs = 300_000
	log := busyLog(jobs)
	b.SetBytes(int64(len(log)))
	b.ReportAllocs()
	for b.Loop() {
		r, err := slurmlog.Read([]slurmlog.Source{{Name: "log", Reader: bytes.NewReader(log)}}, slurmlog.Options{})
		if err != nil || len(r.Lifecycles) != jobs/50 {
			b.Fatalf("%d starts, error %v", len(r.Lifecycles), err)
		}
	}
}

// endless writes jobs as they are read, and weighs the heap at each half.
type endless struct {
	logWriter
	write     func(w *logWriter, job int)
	job, jobs int
	heap      []int64
}

func (e *endless) Read(p []byte) (int, error) {
	for e.Len() < len(p) && e.job < e.jobs {
		e.job++
		e.write(&e.logWriter, e.job)
		if e.job%(e.jobs/2) == 0 {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			e.heap = append(e.heap, int64(stats.HeapAlloc))
		}
	}
	return e.Buffer.Read(p)
}

func TestJobsOnNodesThatAreUpDoNotAccumulate(t *testing.T) {
	allocate := func(w *logWriter, job int) {
		w.line("sched: Allocate JobId=%d_1(%[1]d) NodeList=rack%d #CPUs=1 Partition=p", job, job%100)
	}
	for name, write := range map[string]func(*logWriter, int){
		"that end":       func(w *logWriter, job int) { allocate(w, job); w.line("_job_complete: JobId=%d_1(%[1]d) done", job) },
		"that never end": allocate,
		"that never run": func(w *logWriter, job int) { w.line("_slurm_rpc_submit_batch_job: JobId=%d InitPrio=1 usec=1", job) },
		"that are killed": func(w *logWriter, job int) {
			allocate(w, job)
			w.line("Time limit exhausted for JobId=%d_1(%[1]d)", job)
		},
		"on nodes that falter": func(w *logWriter, job int) {
			allocate(w, job)
			w.line("Node rack%d now responding", job%200)
		},
		"that the log doesn't know": func(w *logWriter, job int) { w.line("job_time_limit: Configuration for JobId=%d complete", job) },
	} {
		log := &endless{logWriter: logWriter{now: today()}, write: write, jobs: 200_000}
		r, err := slurmlog.Read([]slurmlog.Source{{Name: name, Reader: log}}, slurmlog.Options{})
		if err != nil || len(r.Lifecycles) > 0 {
			t.Fatalf("jobs %s: %d starts, error %v", name, len(r.Lifecycles), err)
		}
		if grown := log.heap[1] - log.heap[0]; grown > int64(log.jobs/2) {
			t.Errorf("jobs %s: the heap grew by %d bytes, which is more than one for each", name, grown)
		}
	}
}

func TestTheWakerIsKeptAmongManyJobs(t *testing.T) {
	w := logWriter{now: today()}
	for job := 1; job <= 400; job++ {
		if job == 201 { // The node slept, and the log shows no job's end.
			w.now = w.now.Add(20 * time.Minute)
		}
		w.line("sched: Allocate JobId=%d NodeList=cloud1 #CPUs=1 Partition=p", job)
	}
	w.line("Node cloud1 now responding")
	for job := 400; job > 200; job-- {
		w.line("job_time_limit: Configuration for JobId=%d complete", job)
	}
	same(t, "cloud1 job=201 started 8\n", told(read(t, w.String())))
}

func FuzzRead(f *testing.F) {
	f.Add(example, zipped(example))
	f.Add("Dec 31 23:59:59 head slurmctld[1]: [Jan  1 00:00:00.12     1 x 0x1] powering up node a", "<30>1 2025-03-04T12:00:00Z h slurmctld 1 - - Node a now responding")
	for _, s := range stories(f) {
		f.Add(s.log, s.log[len(s.log)/2:])
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		r, err := slurmlog.Read(sources(a, b), slurmlog.Options{Now: today()})
		if err != nil && !strings.HasPrefix(err.Error(), "log") {
			t.Errorf("the error names no file: %v", err)
		}
		untimed := 0
		for _, l := range r.Lifecycles {
			_, known := l.Startup()
			if l.Node == "" || known && l.Outcome == lifecycle.Unfinished || strings.ContainsAny(string(l.Node)+l.Reason+l.Partition, "\x1b\r\n") {
				t.Errorf("unsound: %+v", l)
			}
			if !known && l.Outcome != lifecycle.Failed {
				untimed++
			}
		}
		if r.Incomplete < untimed {
			t.Errorf("%d incomplete, but %d without a time", r.Incomplete, untimed)
		}
	})
}
