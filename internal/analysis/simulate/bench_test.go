package simulate_test

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/analysis/simulate"
	"github.com/nodewake/nodewake/internal/slurm/jobhistory"
)

// writeWorkload is a chip design team's: about 8,000 jobs a day, most in working
// hours and many in arrays, of 10 minutes at the median, in 28 shapes.
func writeWorkload(w io.Writer, jobs int) error {
	out, random := bufio.NewWriter(w), rand.New(rand.NewPCG(7, 7))
	fmt.Fprintln(out, "JobID|JobName|Partition|Submit|Eligible|Start|Elapsed|State|ReqTRES|NNodes")
	at := time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)
	for id := 0; id < jobs; {
		gap := 400.0
		if at.Hour() >= 8 && at.Hour() < 19 && at.Weekday()%6 != 0 {
			gap = 40
		}
		at = at.Add(time.Duration(random.ExpFloat64() * gap * float64(time.Second)))
		tasks, nodes, cpus := 1, 1, []int{1, 1, 1, 1, 2, 4, 8, 16}[random.IntN(8)]
		if random.IntN(5) == 0 {
			tasks, cpus = 2+random.IntN(80), 1
		} else if random.IntN(100) == 0 {
			nodes, cpus = 2<<random.IntN(2), 16
		}
		stamp, gib, typical := at.Format("2006-01-02T15:04:05"), cpus*nodes*(1+random.IntN(4)), 600*math.Exp(random.NormFloat64())
		for ; tasks > 0 && id < jobs; tasks, id = tasks-1, id+1 {
			s := int(typical * math.Exp(random.NormFloat64()/2))
			fmt.Fprintf(out, "%d|regress|p|%s|%[2]s|%[2]s|%02d:%02d:%02d|COMPLETED|cpu=%d,mem=%dG,node=%d|%[8]d\n", id, stamp, s/3600, s/60%60, s%60, cpus*nodes, gib, nodes)
		}
	}
	return out.Flush()
}

// BenchmarkReplay reads and replays 100,000 jobs and then a million. The
// targets are 30 s, 1 GB, and 12 times as long for 10 times the jobs.
func BenchmarkReplay(b *testing.B) {
	var paths []string
	for _, jobs := range []int{100_000, 1_000_000} {
		file := must(os.Create(filepath.Join(b.TempDir(), "jobs")))(b)
		if writeWorkload(file, jobs) != nil || file.Close() != nil {
			b.Fatal("can't write the workload")
		}
		paths = append(paths, file.Name())
	}
	for _, c := range []struct{ name, policy string }{
		{"elastic", `{"partition": "p", "max_nodes": 500, "pools": ["m7a.2xlarge", "m7a.4xlarge", "r7a.4xlarge"]}`},
		{"a node for each job", `{"partition": "p", "max_nodes": 2000, "pools": ["r7a.medium", "r7a.xlarge", "r7a.4xlarge"]}`},
		{"deep queue", `{"partition": "p", "max_nodes": 4, "pools": ["r7a.4xlarge"]}`},
		{"spare nodes", `{"partition": "p", "max_nodes": 500, "pools": [{"instance_type": "m7a.2xlarge", "spare_nodes": 4}, "m7a.4xlarge", "r7a.4xlarge"]}`},
		{"budget, schedule and warm", `{"partition": "p", "max_hourly_usd": 40, "pools": [{"instance_type": "r7a.4xlarge", "max_nodes": 200, "warm_nodes": 2,
			"schedules": [{"days": "mon-fri", "from": "08:00", "to": "19:00", "timezone": "UTC", "static_nodes": 8}]}]}`},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				small, _ := replayFile(b, c.policy, paths[0])
				large, r := replayFile(b, c.policy, paths[1])
				var memory runtime.MemStats
				runtime.ReadMemStats(&memory)
				b.ReportMetric(large.Seconds(), "s/million")
				b.ReportMetric(large.Seconds()/small.Seconds(), "times-100k")
				b.ReportMetric(float64(memory.Sys)/1e6, "MB")
				b.ReportMetric(float64(r.Wakes), "wakes")
				if r.Jobs != 1_000_000 || large > 30*time.Second || large > 12*small || memory.Sys > 1e9 {
					b.Errorf("%d jobs took %v and %d MB, and a tenth of them %v", r.Jobs, large, memory.Sys/1e6, small)
				}
			}
		})
	}
}

func replayFile(b *testing.B, policy, path string) (time.Duration, simulate.Result) {
	in := input(b, policy, "0,0", 2*time.Minute)
	file := must(os.Open(path))(b)
	defer file.Close()
	runtime.GC()
	began := time.Now()
	in.History = must(jobhistory.Read(path, file, jobhistory.Options{}))(b)
	r := must(simulate.Run(b.Context(), in))(b)
	return time.Since(began), r
}

// BenchmarkPipelines replays 10,000 jobs in pipelines of five stages, which alternate between two pools. One is submitted
// every 4 minutes, and a stage's runs take 5 to 25 minutes, give or take a tenth. The target is 30 s.
func BenchmarkPipelines(b *testing.B) {
	var jobs strings.Builder
	random := rand.New(rand.NewPCG(7, 7))
	for id := range 10_000 {
		stage, after := id%5, ""
		if stage > 0 {
			after = fmt.Sprint("afterok:", id-1)
		}
		length := float64(300*(1+stage)) * (0.9 + 0.2*random.Float64())
		fmt.Fprintf(&jobs, "%d,%.0f,%d,1,,,%s,%d,,%s,%c,60 ", id/5*240, length, 1+stage%2, []string{"c7a.medium", "c7a.large"}[stage%2], id, after, 'a'+stage)
	}
	for _, wakeAhead := range []string{"scheduled", "predicted"} {
		b.Run(wakeAhead, func(b *testing.B) {
			policy := `{"partition": "p", "max_nodes": 100, "idle_timeout": "1m", "wake_ahead": "` + wakeAhead + `", "pools": ["c7a.medium", "c7a.large"]}`
			in := input(b, policy, jobs.String(), 2*time.Minute)
			for b.Loop() {
				began := time.Now()
				r := must(simulate.Run(b.Context(), in))(b)
				b.ReportMetric(r.Wait.Mean, "s-mean-wait")
				b.ReportMetric(r.NodeHours, "node-hours")
				if took := time.Since(began); r.Jobs != 10_000 || took > 30*time.Second {
					b.Errorf("%d jobs took %v", r.Jobs, took)
				}
			}
		})
	}
}
