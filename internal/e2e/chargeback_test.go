//go:build e2e

package e2e

import (
	"fmt"
	"math"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/analysis/cost"
	"github.com/nodewake/nodewake/internal/sim/fakeec2"
	"github.com/nodewake/nodewake/internal/sim/local"
)

// jobBill is `nodewake cost --by job --json`.
type jobBill struct {
	cost.Usage
	Rows, Overhead []cost.Line
}

func (c *cluster) jobBill(flags ...string) (bill jobBill, byJob map[job]float64) {
	bill, byJob = readJSON[jobBill](c, append([]string{"cost", "--by", "job"}, flags...)...), map[job]float64{}
	for _, row := range bill.Rows {
		byJob[job(row.Key)] += row.CostUSD
	}
	return bill, byJob
}

func (c *cluster) ec2Bill() []fakeec2.Charge {
	bill, err := local.Dir(c.dir).Bill(c.t.Context())
	must(c.t, err)
	return bill
}

// awaitEndsStored waits until the store has so many jobs, none of which runs.
func (c *cluster) awaitEndsStored(jobs int) {
	c.t.Helper()
	c.await(fmt.Sprint("the ends of ", jobs, " jobs to be stored"), func() bool {
		ended := 0
		for _, runs := range c.storedRuns() {
			if !runs[len(runs)-1].Running() {
				ended++
			}
		}
		return ended == jobs
	})
}

func TestJobsOfOneAndThreeCPUsAreChargedOneToThree(t *testing.T) {
	c := startCluster(t, `{"partition": "p", "default": true, "idle_timeout": "1h", "max_nodes": 1, "pools": ["c7a.xlarge"]}`)
	c.wantCompleted(c.sbatch("sleep 1")) // The node's own first second isn't whole.
	one, three := c.sbatch(held("one"), "-c1"), c.sbatch(held("three"), "-c3")
	c.await("both jobs to be charged while they run", func() bool {
		_, usd := c.jobBill()
		return usd[one] > 0 && usd[three] > 0
	})
	c.write("three.go", "")
	c.let("one", one)
	c.let("three", three)
	c.awaitEndsStored(3)

	// They may start and end a second apart, so each one's cost is taken over its time by Slurm.
	_, usd := c.jobBill()
	hourlyUSD := func(j job) float64 {
		return usd[j] / max(0.5, float64(c.secondsBetween(j, "StartTime", "EndTime"))) * 3600
	}
	quarter := c.ec2Bill()[0].HourlyUSD / 4
	if a, b := hourlyUSD(one), hourlyUSD(three); math.Abs(a/quarter-1) > 0.001 || math.Abs(b/a/3-1) > 0.001 {
		t.Errorf("the jobs cost %v and %v USD an hour, want %v and three times that", a, b, quarter)
	}
}

func TestShortJobsAddUpToEC2sBill(t *testing.T) {
	t.Parallel()
	// A busy machine can delay EC2's event, whose own time is in whole seconds.
	chargeShortJobs(t, 40, time.Second)
}

func BenchmarkShortJobsAddUpToEC2sBill(b *testing.B) {
	b.ReportMetric(100*chargeShortJobs(b, 2000, 0), "%-off-the-bill")
}

// chargeShortJobs runs jobs through a restart of the agent and a spot reclaim, and returns by what share the report is
// off EC2's bill. That may be 0.1%, and slack for each instance that outlives the minimum charge.
func chargeShortJobs(t testing.TB, jobs int, slack time.Duration) (off float64) {
	c := newCluster(t).up(spotPool("c7a.xlarge", `, "max_nodes": 2, "idle_timeout": "3s"`))
	c.changeSlurmConf("MinJobAge=2")
	c.await("the survey of spot prices", func() bool {
		region, err := c.tables().Region(t.Context())
		return err == nil && len(region.Spot["c7a.xlarge"]) > 0
	})
	// finished waits in steps, since all the jobs take longer than one wait may.
	finished := func(want int) {
		for count := 0; count < want; {
			next := min(want, count+100)
			c.await(fmt.Sprint(next, " jobs to finish"), func() bool {
				count = strings.Count(c.read("finished"), "\n")
				return count >= next
			})
		}
	}
	reclaimed := c.sbatch(`[ -n "$SLURM_RESTART_COUNT" ] || { ` + held("reclaimed") + "; }")
	c.awaitBegun("reclaimed")
	want := []job{reclaimed}
	submit := func(cpus string) {
		array := c.sbatch("sleep 0.2; echo >>finished", "-o/dev/null", cpus, fmt.Sprint("--array=1-", jobs/2))
		for task := range jobs / 2 {
			want = append(want, job(fmt.Sprint(array, "_", task+1)))
		}
	}
	submit("-c1")
	finished(jobs / 4)
	must(t, syscall.Kill(c.pid("agent"), syscall.SIGKILL))
	finished(jobs / 2)
	submit("-c2")
	c.interrupt(c.outcome(reclaimed).nodes, 2*time.Second)
	finished(jobs)
	c.awaitPurge()
	c.awaitQuiet()
	c.awaitEndsStored(len(want))
	if runs := c.storedRuns()[reclaimed]; len(runs) != 2 {
		t.Errorf("the reclaimed job has the runs %+v, want two", runs)
	}

	var billedUSD, billedHours, slackUSD, slackHours float64
	for _, charge := range c.ec2Bill() {
		billedUSD, billedHours = billedUSD+charge.USD(time.Now()), billedHours+charge.Hours(time.Now())
		if charge.Until.Sub(charge.From) > time.Minute-slack {
			slackUSD, slackHours = slackUSD+slack.Hours()*charge.HourlyUSD, slackHours+slack.Hours()
		}
	}
	for _, spread := range []string{"--spread=false", "--spread"} {
		bill, usd := c.jobBill(spread)
		var partsUSD, partsHours float64
		hours := map[job]float64{}
		for _, line := range append(bill.Rows, bill.Overhead...) {
			partsUSD, partsHours, hours[job(line.Key)] = partsUSD+line.CostUSD, partsHours+line.NodeHours, line.NodeHours
		}
		// The reclaimed instance is free, so only the hours show its jobs.
		for _, j := range want {
			if hours[j] <= 0 {
				t.Fatalf("with %s, job %s has no time", spread, j)
			}
		}
		if bill.Lost.Hours == 0 || math.Abs(partsHours-billedHours) > 0.001*billedHours+slackHours {
			t.Errorf("with %s, %v of %v hours are lost, and EC2 ran %v", spread, bill.Lost.Hours, partsHours, billedHours)
		}
		t.Logf("with %s, %d jobs and the overhead %v come to %.7f USD, and EC2 billed %.7f", spread, len(usd), bill.Overhead, partsUSD, billedUSD)
		if off = math.Abs(partsUSD/billedUSD - 1); len(usd) != len(want) || off > 0.001+slackUSD/billedUSD {
			t.Errorf("that is %.3f%% off, with %d jobs run; the charges are %+v", 100*off, len(want), c.ec2Bill())
		}
	}
	return off
}
