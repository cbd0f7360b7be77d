//go:build e2e && chaos

package e2e

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/slurm/hostlist"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

const (
	slurmCrash = "slurmctld's crash"
	hungBoot   = "hung boot"
	portTaken  = "port held by an orphan"
	// lag is how long a job may take to start or to finish, besides its sleep, on a busy machine.
	lag = 3 * time.Second
)

// disruption is an injected fault that can harm a job whatever nodewake does.
type disruption struct {
	cause string
	// node is empty for a crash of slurmctld, and then from is its last save.
	node     lifecycle.NodeName
	from, to time.Time
}

func (j chaosJob) requeueable() bool { return j.kind != "srun" && j.kind != "no-requeue" }

// jobRun is one run of a job, by its own trace.
type jobRun struct {
	nodes        []lifecycle.NodeName
	began, ended time.Time
}

func unixTime(text string) time.Time {
	seconds, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return time.Time{}
	}
	return time.UnixMilli(int64(seconds * 1000))
}

func (x *chaos) runsOf(j chaosJob) (runs []jobRun) {
	for line := range strings.Lines(x.read("traces/" + j.name)) {
		if f := strings.Fields(line); f[0] == "began" {
			nodes, err := hostlist.Expand(f[2])
			must(x.t, err)
			runs = append(runs, jobRun{nodes: nodes, began: unixTime(f[1])})
		} else if last := &runs[len(runs)-1]; last.ended.IsZero() {
			last.ended = unixTime(f[1])
		} else {
			x.t.Errorf("job %s ran twice at once:\n%s", j.name, x.read("traces/"+j.name))
		}
	}
	return runs
}

func (h disruption) near(at time.Time) bool {
	return at.After(h.from.Add(-time.Second)) && at.Before(h.to.Add(time.Second))
}

// lostLaunchOf says whether slurmctld died between saving a job's start and sending
// its launch. It then takes the job for running until its node next registers.
func (h disruption) lostLaunchOf(s slurmJob) bool {
	return h.cause == slurmCrash && (h.near(s.startedAt) || h.near(s.startedAt.Add(time.Second)))
}

// interrupts says whether the disruption can have cut a run short, or kept its end from Slurm.
func (h disruption) interrupts(r jobRun, length time.Duration) bool {
	if h.node == "" {
		return h.near(r.began) || h.near(r.ended)
	}
	return slices.Contains(r.nodes, h.node) && r.began.Before(h.to.Add(time.Second)) && r.began.Add(length+lag).After(h.from)
}

// failedBeforeStart says whether the disruption can have failed a job that never began, because its node was dead.
func (h disruption) failedBeforeStart(s slurmJob) bool {
	return slices.Contains(s.nodes, h.node) && s.endedAt.After(h.from.Add(-time.Second)) && s.endedAt.Before(h.to.Add(30*time.Second))
}

// hungBoots includes those whose slurmd found its port taken. That happens only
// here, where an orphan shares the machine with its node's next instance.
func (x *chaos) hungBoots() (disruptions []disruption) {
	for _, s := range x.starts() {
		log := x.read("c/log/" + string(s.InstanceID) + ".log")
		for cause, sign := range map[string]string{hungBoot: "hanging", portTaken: "Unable to bind listen port"} {
			if strings.Contains(log, sign) {
				disruptions = append(disruptions, disruption{cause: cause, node: s.Node, from: s.ResumedAt, to: s.ReleasedAt})
			}
		}
	}
	return disruptions
}

// checkJobs wants one whole run of every job. A job may fail or run again only
// if the test injected a fault on its node, or crashed slurmctld. One that can be requeued may never fail.
func (x *chaos) checkJobs() {
	kinds, outcomes := map[string]int{}, map[string]int{}
	hung := x.hungBoots()
	for _, j := range x.jobs {
		outcome, explained := x.outcome(j, hung)
		kinds[j.kind]++
		outcomes[outcome]++
		if !explained {
			x.t.Errorf("%s job %s of %s %s. Slurm says %s, and its trace:\n%s%s",
				j.kind, j.name, j.length, outcome, x.states[j.name].String(), x.read("traces/"+j.name), x.read("traces/"+j.name+".errors"))
		}
	}
	x.t.Logf("%d jobs: %s", len(x.jobs), tally(kinds))
	x.t.Logf("outcomes: %s", tally(outcomes))
	boots := map[string]int{}
	for _, h := range hung {
		boots[h.cause]++
	}
	x.t.Logf("failed boots: %s", tally(boots))
}

func (x *chaos) outcome(j chaosJob, hung []disruption) (outcome string, explained bool) {
	runs, slurm := x.runsOf(j), x.states[j.name]
	completed := len(runs) > 0 && !runs[len(runs)-1].ended.IsZero() && slurm.state == "COMPLETED"
	interrupted := runs
	if completed {
		interrupted = runs[:len(runs)-1]
	}
	var cause string
	for _, r := range interrupted {
		i := slices.IndexFunc(x.disruptions, func(h disruption) bool { return h.interrupts(r, j.length) })
		if i < 0 {
			return "was killed or run again with no fault to explain it", false
		}
		cause = x.disruptions[i].cause
	}
	switch {
	case completed && cause == "":
		return "ran once", true
	case completed:
		return "ran again after " + cause, true
	case cause == "" && !j.requeueable() && slices.ContainsFunc(x.disruptions, func(h disruption) bool { return h.lostLaunchOf(slurm) }):
		cause = slurmCrash
	case cause == "":
		disruptions := slices.Concat(x.disruptions, hung)
		i := slices.IndexFunc(disruptions, func(h disruption) bool { return h.failedBeforeStart(slurm) })
		if i < 0 {
			return "never ran", false
		}
		cause = disruptions[i].cause
	}
	if !j.requeueable() {
		return "not requeueable and failed by " + cause, true
	}
	return "was not run again after " + cause, false
}
