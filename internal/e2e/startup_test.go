//go:build e2e

package e2e

import (
	"bufio"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/analysis/startup"
	"github.com/nodewake/nodewake/internal/analysis/startup/compare"
	"github.com/nodewake/nodewake/internal/analysis/startup/probe"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// probedStarts is enough that one start delayed by a loaded machine doesn't change a comparison.
const probedStarts = 7

func labelledPolicy(label string) string {
	return fmt.Sprintf(`{"partition": "p", "default": true, "idle_timeout": "2s", "label": %q,
		"pools": [{"name": "n", "instance_type": "c7a.large", "max_nodes": 16}]}`, label)
}

// slowEveryPhase returns the delays in seconds.
func (c *cluster) slowEveryPhase() map[lifecycle.Phase]float64 {
	delays := map[lifecycle.Phase]float64{
		lifecycle.PhaseLaunch: 2, lifecycle.PhaseFirmware: 3, lifecycle.PhaseOS: 1.5, lifecycle.PhaseSetup: 9, lifecycle.PhaseRegistration: 1,
	}
	for phase, seconds := range delays {
		c.run("nodewake", "local", "delay", string(phase), fmt.Sprint(seconds, "s"))
	}
	return delays
}

func (c *cluster) probeStarts(count int) startup.Report {
	c.t.Helper()
	report := readJSON[startup.Report](c, "startup", "probe", "--type", "c7a.*", "--count", strconv.Itoa(count))
	if s := report.Summary; s.Count != count || s.Timed != count {
		c.t.Fatalf("the probe shows %d starts and %d times, want %d", s.Count, s.Timed, count)
	}
	return report
}

// logErrors is how far each start's time and registration in Slurm's log lie from the stored ones.
func (c *cluster) logErrors() (errs []float64) {
	c.t.Helper()
	stored := c.starts()
	logged := readJSON[startup.Report](c, "startup", "--log", filepath.Join(c.dir, "log", "slurmctld.log"), "--timezone", "Local").Starts
	if len(logged) != len(stored) {
		c.t.Fatalf("the log has %d starts, and the tables %d", len(logged), len(stored))
	}
	for _, s := range stored {
		i := slices.IndexFunc(logged, func(l startup.Start) bool { return l.Node == s.Node && l.Job == s.Job && l.Seconds != nil })
		if i < 0 {
			c.t.Fatalf("the log has no start of job %s on %s: %+v", s.Job, s.Node, logged)
		}
		l := logged[i]
		errs = append(errs, max(math.Abs(*l.Seconds-*s.Seconds), l.RegisteredAt.Sub(s.RegisteredAt).Abs().Seconds()))
	}
	return errs
}

// phaseTimes lists a phase's known times, shortest first.
func phaseTimes(starts []startup.Start, phase lifecycle.Phase) (times []float64) {
	for _, s := range starts {
		if took, known := s.Spans.Seconds(phase); known {
			times = append(times, took)
		}
	}
	slices.Sort(times)
	return times
}

// A loaded machine adds time, so the upper bounds here allow for what it added
// without the delays. BenchmarkStartupAccuracy checks every start against the targets.
func TestStartupExplainsKnownDelays(t *testing.T) {
	c := startCluster(t, labelledPolicy("before"), "--boot-time", "0s")
	before := c.probeStarts(probedStarts).Starts
	delays := c.slowEveryPhase()
	c.run("nodewake", "policy", "push", c.write("after.json", labelledPolicy("after")))
	c.probeStarts(probedStarts)

	c.env = append(c.env, "AWS_ACCESS_KEY_ID="+string(resources.ReaderRole))
	after := readJSON[startup.Report](c, "startup", "--label", "after", "--since", "1h").Starts
	for phase, delay := range delays {
		times, load := phaseTimes(after, phase), slices.Max(append(phaseTimes(before, phase), 0))
		if len(times) != probedStarts || times[1] < delay-0.5 || times[0] > delay+0.5+load {
			t.Errorf("%s was slowed by %g s from %g s at most, and shows as %v", phase, delay, load, times)
		}
	}

	r := readJSON[compare.Result](c, "startup", "compare", "label=before", "label=after")
	if r.Verdict != compare.Slower || r.Phase != lifecycle.PhaseSetup || r.A.Independent != probedStarts || r.B.Independent != probedStarts {
		t.Errorf("want set-up blamed, on a launch for each start:\n%s", c.run("nodewake", "startup", "compare", "label=before", "label=after"))
	}

	// Load may delay the agent's readings, but seldom and briefly.
	if errs := slices.Sorted(slices.Values(c.logErrors())); errs[len(errs)-3] > 1 || errs[len(errs)-1] > 5 {
		t.Errorf("the log and the tables differ by %v s", errs)
	}
	if text := c.run("nodewake", "startup", string(c.starts()[0].Node)); !strings.Contains(text, "gave the instance") {
		t.Errorf("the waterfall has no attempt:\n%s", text)
	}
}

func TestStartupProbeAsksAndCancelsOnlyItsOwnJobs(t *testing.T) {
	c := startCluster(t, labelledPolicy("v1"))
	if plan := readJSON[probe.Plan](c, "startup", "probe", "--count", "2", "--dry-run"); plan.Nodes != 2 || plan.USD <= 0 {
		t.Errorf("the dry run plans %+v", plan)
	}
	said, _, exit := c.try("sh", "-c", "echo n | script -qec 'nodewake startup probe' /dev/null")
	if cost := strings.Index(said, "will likely cost $"); exit != 1 || cost < 0 || strings.Index(said, "Go on?") < cost {
		t.Errorf("on a terminal, the probe ended with status %d after:\n%s", exit, said)
	}
	if jobs := c.run("squeue", "--noheader", "--states=all"); jobs != "" {
		t.Fatalf("a dry run and a refusal made jobs:\n%s", jobs)
	}

	c.run("nodewake", "local", "delay", "os", "1h")
	bystander := c.sbatch("true", "-wp-n-16", "--job-name=nodewake-probe")
	c.awaitState("p-n-16", lifecycle.Booting)
	cmd := c.command(t.Context(), "nodewake", "startup", "probe")
	cmd.Env = append(slices.Clone(cmd.Env), "SBATCH_ARRAY_INX=1-3")
	progress, err := cmd.StderrPipe()
	must(t, err)
	must(t, cmd.Start())
	for lines := bufio.NewScanner(progress); lines.Scan(); {
		if strings.Contains(lines.Text(), "booting on") {
			must(t, cmd.Process.Signal(os.Interrupt))
		}
	}
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 1 {
		t.Errorf("the interrupted probe ended with %v", err)
	}
	if _, stderr, exit := c.try("nodewake", "startup", "probe", "--timeout", "5s"); exit != 1 || !strings.Contains(stderr, "gave up after 5s") {
		t.Errorf("the probe that ran out of time ended with status %d after:\n%s", exit, stderr)
	}

	jobs := strings.Fields(c.run("squeue", "--noheader", "--states=all", "--sort=i", "--format=%i"))
	for _, id := range jobs[1:] {
		if o := c.awaitEnd(job(id)); o.state != "CANCELLED" || o.nodes == "p-n-16" {
			t.Errorf("the probe's job %s is %+v, want it cancelled on a node of its own", id, o)
		}
	}
	if o := c.outcome(bystander); o.state != "CONFIGURING" || len(jobs) != 3 {
		t.Errorf("the other job is %s, among the jobs %v; want it still waiting, and one job for each probe", o.state, jobs)
	}
}

// BenchmarkStartupAccuracy measures how far the report lies from known delays, and
// Slurm's log from the tables. The targets are 0.5 s and 1 s.
func BenchmarkStartupAccuracy(b *testing.B) {
	c := newCluster(b).up(labelledPolicy("v1"), "--boot-time", "0s")
	delays := c.slowEveryPhase()
	report := c.probeStarts(12)
	worst := map[lifecycle.Phase]float64{}
	for _, s := range report.Starts {
		errs := map[lifecycle.Phase]float64{}
		for phase, delay := range delays {
			took, known := s.Spans.Seconds(phase)
			if !known {
				b.Fatalf("%s is unknown for %s", phase, s.Node)
			}
			errs[phase] = took - delay
			worst[phase] = max(worst[phase], math.Abs(errs[phase]))
		}
		// EC2's whole seconds move up to 0.5 s between these two, on top of the error of their sum.
		both := math.Abs(errs[lifecycle.PhaseLaunch] + errs[lifecycle.PhaseFirmware])
		for phase, err := range errs {
			limit := 0.5
			if phase == lifecycle.PhaseLaunch || phase == lifecycle.PhaseFirmware {
				limit += both
			}
			if math.Abs(err) > limit || both > 0.5 {
				b.Errorf("%s on %s is %.2f s off, and launch and firmware together %.2f s", phase, s.Node, err, both)
			}
		}
	}
	var worstMedian float64
	for phase, delay := range delays {
		worstMedian = max(worstMedian, math.Abs(median(phaseTimes(report.Starts, phase))-delay))
		b.ReportMetric(worst[phase], string(phase)+"-worst-error-s")
	}
	worstLog := slices.Max(c.logErrors())
	b.ReportMetric(worstMedian, "median-worst-error-s")
	b.ReportMetric(worstLog, "log-worst-error-s")
	b.ReportMetric(0, "ns/op")
	if worstMedian > 0.5 || worstLog > 1 {
		b.Errorf("a phase's median is %.2f s off, and the log %.2f s", worstMedian, worstLog)
	}
}
