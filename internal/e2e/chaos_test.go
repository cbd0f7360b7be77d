//go:build e2e && chaos

package e2e

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/admin/status"
)

//nolint:gochecknoglobals // The testing package reads flags before any test runs.
var (
	chaosSeed = flag.Uint64("chaos.seed", 0, "the seed of the jobs and the faults; 0 picks one")
	chaosJobs = flag.Int("chaos.jobs", 500, "how many jobs to run")
	chaosLogs = flag.String("chaos.logs", "", "a new folder to copy the cluster's logs to")
)

const (
	jobsPerStep = 10
	stepTime    = 4 * time.Second
	// drainTime allows for a hung boot, and then twice for Slurm's requeue delay.
	drainTime = 7 * time.Minute
)

// chaos is one run. The seed fixes the jobs and the order of the faults, but
// not which nodes are up when one is injected, so a failure may not replay.
type chaos struct {
	*cluster
	// schedule picks the jobs and the faults, and aim the nodes that faults hit.
	schedule, aim *rand.Rand
	began         time.Time
	link          *link
	network       *faultyNetwork
	settings      chaosSettings
	injected      map[string]int
	jobs          []chaosJob
	disruptions   []disruption
	drains        map[string]string
	drainedAt     time.Time
	// states has the last that Slurm said of each job, which it forgets five minutes after the end.
	states map[string]slurmJob
}

func TestChaos(t *testing.T) {
	seed := cmp.Or(*chaosSeed, rand.Uint64N(1e9)+1)
	t.Logf("seed %d; repeat it with -chaos.seed=%[1]d", seed)
	x := &chaos{
		cluster: newCluster(t), schedule: rand.New(rand.NewPCG(seed, 1)), aim: rand.New(rand.NewPCG(seed, 2)),
		injected: map[string]int{}, drains: map[string]string{}, states: map[string]slurmJob{}, network: newFaultyNetwork(seed),
	}
	x.up(x.settings.policies(), "--cool-down", "5s")
	t.Cleanup(x.keepLogs)
	x.link = x.interpose(x.network)
	x.network.start(x)
	must(t, os.Mkdir(filepath.Join(x.work, "traces"), 0o755))

	x.began = time.Now()
	lasting, sudden := deck{cards: lastingFaults()}, deck{cards: suddenFaults()}
	for len(x.jobs) < *chaosJobs {
		// Faults that requeue jobs come early, because a lost event can leave a job with Slurm's two-minute requeue delay.
		late := len(x.jobs) > *chaosJobs*2/3
		x.step(lasting.deal(x.schedule, late), sudden.deal(x.schedule, late))
	}
	x.stopFaults()
	x.checkJobs()
	x.wantDrainsKept()
	for node := range x.drains {
		x.run("scontrol", "update", "NodeName="+node, "State=RESUME")
	}
	// An instance whose records were lost may count as an orphan only five minutes after its launch.
	for deadline := time.Now().Add(drainTime); len(x.instances()) > 0 && time.Now().Before(deadline); {
		<-time.After(time.Second)
	}
	x.awaitQuiet()
	x.report()
}

// step submits some jobs while one fault lasts, and injects a sudden one.
func (x *chaos) step(lasting, sudden chaosFault) {
	end := time.After(stepTime)
	x.inject(lasting)
	x.submit(min(jobsPerStep, *chaosJobs-len(x.jobs)))
	x.inject(sudden)
	<-end
	x.fault("clear")
	x.link.cut.Store(false)
	x.network.set(noFault)
	x.readQueue()
}

func (x *chaos) inject(f chaosFault) {
	detail, done := f.inject(x)
	if done {
		x.injected[f.name]++
		x.t.Logf("%s %s %s", time.Now().Format("15:04:05.000"), f.name, detail)
	}
}

// stopFaults lifts the limits that the faults left, and waits for the queue to empty.
func (x *chaos) stopFaults() {
	x.settings.budget, x.settings.static = false, 0
	x.push()
	x.t.Logf("%s the faults are over", time.Now().Format("15:04:05.000"))
	for deadline := time.Now().Add(drainTime); x.readQueue() > 0; <-time.After(2 * time.Second) {
		x.releaseForgotten()
		x.findPhantoms()
		if time.Now().After(deadline) {
			x.t.Errorf("jobs still wait %s after the last fault:\n%s", drainTime, x.run("squeue", "-o%i %j %T %N %r"))
			return
		}
	}
}

func (x *chaos) wantDrainsKept() {
	for node, reason := range x.drains {
		if state := x.slurmState(node); !strings.Contains(state, "DRAIN") || !strings.Contains(state, strings.ToUpper(reason)) {
			x.t.Errorf("%s is %s, want the admin's drain: %s", node, state, reason)
		}
	}
}

func (x *chaos) nodes() []status.Node { return readJSON[status.Status](x.cluster, "status").Nodes }

func (x *chaos) report() {
	x.t.Logf("faults: %s", tally(x.injected))
	x.t.Logf("messages: %s", x.network.tally())
	x.t.Logf("%d instances launched and %d left, %d drains by an admin, in %s",
		len(x.instanceLogs()), len(x.instances()), len(x.drains), time.Since(x.began).Round(time.Second))
}

func tally(counts map[string]int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%s %d", name, counts[name]))
	}
	return strings.Join(parts, ", ")
}

func (x *chaos) keepLogs() {
	dir := *chaosLogs
	if dir == "" && x.t.Failed() {
		dir = x.work + "-logs"
	}
	if dir != "" {
		must(x.t, os.CopyFS(dir, os.DirFS(filepath.Join(x.dir, "log"))))
		must(x.t, os.CopyFS(filepath.Join(dir, "traces"), os.DirFS(filepath.Join(x.work, "traces"))))
		x.t.Log("the logs are in", dir)
	}
}

// deck deals every fault once before it deals any twice.
type deck struct{ cards, left []chaosFault }

func (d *deck) deal(r *rand.Rand, late bool) chaosFault {
	for {
		if len(d.left) == 0 {
			d.left = slices.Clone(d.cards)
			r.Shuffle(len(d.left), func(i, j int) { d.left[i], d.left[j] = d.left[j], d.left[i] })
		}
		f := d.left[0]
		d.left = d.left[1:]
		if !late || !f.slowToHeal {
			return f
		}
	}
}
