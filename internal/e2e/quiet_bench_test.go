//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// The targets for nodewake's load on the controller.
const (
	mostIdleCalls, mostLocalIdleCalls, mostBootingCalls = 0.2, 0.6, 2.0
	mostCPUPercent                                      = 3.0
)

// load is what nodewake has cost the controller up to a moment.
type load struct {
	at time.Time
	// calls has slurmctld's own counts, by type of RPC.
	calls map[string]int
	cpu   float64
}

// load counts every call but those of sbatch, sdiag and slurmd. A benchmark must make no other meanwhile.
func (c *cluster) load(b *testing.B) load {
	b.Helper()
	others := []string{
		"REQUEST_SUBMIT_BATCH_JOB", "REQUEST_STATS_INFO", "MESSAGE_NODE_REGISTRATION_STATUS", "REQUEST_COMPLETE_PROLOG",
		"REQUEST_COMPLETE_BATCH_SCRIPT", "REQUEST_STEP_COMPLETE", "MESSAGE_EPILOG_COMPLETE",
	}
	byType, _, _ := strings.Cut(c.run("sdiag"), "statistics by user")
	own, commands := cpuSeconds(b, c.pid("agent"))
	l := load{at: time.Now(), calls: map[string]int{}, cpu: own + commands}
	for _, row := range regexp.MustCompile(`(\w+) +\( *\d+\) count:(\d+)`).FindAllStringSubmatch(byType, -1) {
		if !slices.Contains(others, row[1]) {
			l.calls[row[1]], _ = strconv.Atoi(row[2])
		}
	}
	if l.calls["REQUEST_NODE_INFO"] == 0 {
		b.Fatalf("sdiag shows no reading of the nodes:\n%s", byType)
	}
	return l
}

// reportSince reports the load between two moments, and returns its calls a second and its share of a core.
func (l load) reportSince(b *testing.B, before load, name string) (perSecond, cpuPercent float64) {
	b.Helper()
	calls, total := maps.Clone(l.calls), 0
	for kind := range calls {
		calls[kind] -= before.calls[kind]
		total += calls[kind]
	}
	maps.DeleteFunc(calls, func(_ string, count int) bool { return count == 0 })
	seconds := l.at.Sub(before.at).Seconds()
	perSecond, cpuPercent = float64(total)/seconds, 100*(l.cpu-before.cpu)/seconds
	b.Logf("%s: %.2f calls a second and %.2f%% of a core, over %.0f s: %v", name, perSecond, cpuPercent, seconds, calls)
	b.ReportMetric(perSecond, name+"-calls/s")
	b.ReportMetric(cpuPercent, name+"-cpu-percent")
	b.ReportMetric(0, "ns/op")
	return perSecond, cpuPercent
}

func (l load) wantSince(b *testing.B, before load, name string, mostCalls float64) {
	b.Helper()
	if calls, cpu := l.reportSince(b, before, name); calls > mostCalls || cpu >= mostCPUPercent {
		b.Errorf("%s misses its target of %v calls a second and under %v%% of a core", name, mostCalls, mostCPUPercent)
	}
}

// BenchmarkIdleLoad measures clusters in which nothing happens, side by side.
func BenchmarkIdleLoad(b *testing.B) {
	const (
		// A new node asks slurmctld whether it is still registered, for a little over 6 minutes.
		nodesSettleIn = 390 * time.Second
		// window spans one of slurmctld's regular saves.
		window = 5 * time.Minute
		policy = `{"partition": "p", "idle_timeout": "never", %s "pools": [
			{"name": "n", "instance_type": "c7a.large", "max_nodes": 10}, {"name": "big", "instance_type": "c7a.8xlarge", "max_nodes": 10, "idle_timeout": "1m"}]}`
	)
	cases := []struct {
		name, budget, sweepEvery string
		nodesUp                  bool
		mostCalls                float64
	}{
		{"asleep", "", "1m", false, mostIdleCalls},
		{"up", "", "1m", true, mostIdleCalls},
		{"up-under-budget", `"max_hourly_usd": 2.5,`, "1m", true, mostIdleCalls},
		{"local-asleep", "", "5s", false, mostLocalIdleCalls},
		{"local-up-under-budget", `"max_hourly_usd": 2.5,`, "5s", true, mostLocalIdleCalls},
	}
	clusters, before := make([]*cluster, len(cases)), make([]load, len(cases))
	for i, tc := range cases {
		c := newCluster(b).up(fmt.Sprintf(policy, tc.budget), "--sweep-every", tc.sweepEvery)
		clusters[i] = c
		if tc.nodesUp { // One node is idle, one full, and one far larger than its job.
			c.sbatch("echo >idle.trace", "-wp-n-1")
			c.sbatch("echo >full.trace; exec sleep 1d", "-wp-n-2", "-c2")
			c.sbatch("echo >large.trace; exec sleep 1d", "-wp-big-1")
			for _, name := range []string{"idle", "full", "large"} {
				c.awaitBegun(name)
			}
		}
	}
	<-time.After(nodesSettleIn)
	for i, c := range clusters {
		before[i] = c.load(b)
	}
	<-time.After(window)
	for i, tc := range cases {
		clusters[i].load(b).wantSince(b, before[i], tc.name, tc.mostCalls)
	}
}

// BenchmarkBootingLoad has ten jobs wake a node each. It measures the wait for
// the boots, and the whole from the first submission to the last job's start.
func BenchmarkBootingLoad(b *testing.B) {
	const nodes, bootTime, edge = 10, time.Minute, 5 * time.Second
	c := newCluster(b).up(benchPolicy, "--boot-time", bootTime.String(), "--sweep-every", "1m")
	first := c.load(b)
	for i := range nodes {
		c.sbatch(fmt.Sprintf("echo >%d.trace; exec sleep 1d", i))
	}
	<-time.After(time.Until(first.at.Add(edge)))
	launched := c.load(b)
	<-time.After(bootTime - 2*edge)
	c.load(b).wantSince(b, launched, "booting", mostBootingCalls)
	for i := range nodes {
		c.awaitBegun(strconv.Itoa(i))
	}
	<-time.After(time.Second) // The agent has yet to see the last job run.
	c.load(b).wantSince(b, first, "whole-wake", mostBootingCalls)
	c.wantLaunched(nodes)
}

// BenchmarkBusyLoad has four nodes run short jobs, far more than one a second.
func BenchmarkBusyLoad(b *testing.B) {
	// The agent must cost no more than if it read the nodes each second, and listed their jobs in one turn of three.
	const tasks, mostAgentCalls = 400, 3.0
	c := newCluster(b).up(`{"partition": "p", "static_nodes": 4, "pools": [{"name": "n", "instance_type": "c7a.large", "max_nodes": 4}]}`, "--sweep-every", "1m")
	c.wantCompleted(c.sbatch("true", "-N4"))
	before := c.load(b)
	c.sbatch("sleep 0.5; echo >>ran", fmt.Sprint("--array=1-", tasks), "--output=/dev/null")
	for done := 0; done < tasks; done = len(c.read("ran")) {
		c.await("another task", func() bool { return len(c.read("ran")) > done })
	}
	after := c.load(b)
	b.ReportMetric(tasks/after.at.Sub(before.at).Seconds(), "jobs/s")
	after.reportSince(b, before, "busy")
	// The job-end hook's squeue makes each of these calls once.
	ends := after.calls["REQUEST_JOB_INFO_SINGLE"] - before.calls["REQUEST_JOB_INFO_SINGLE"]
	for _, kind := range []string{"REQUEST_JOB_INFO_SINGLE", "REQUEST_FED_INFO", "REQUEST_PARTITION_INFO"} {
		after.calls[kind] -= ends
	}
	// New nodes ask whether they are still registered, with these two.
	looks := after.calls["REQUEST_NODE_INFO_SINGLE"] - before.calls["REQUEST_NODE_INFO_SINGLE"]
	after.calls["REQUEST_NODE_INFO_SINGLE"] -= looks
	after.calls["REQUEST_PARTITION_INFO"] -= looks
	after.wantSince(b, before, "busy-agent", mostAgentCalls)
}
