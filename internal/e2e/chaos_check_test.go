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
	slurmForgot = "slurmctld's crash"
	hungBoot    = "hung boot"
	portTaken   = "port held by an orphan"
	// lag is how long a job may take to start or to finish, besides its sleep, on a busy machine.
	lag = 3 * time.Second
)

// hit is a blow from outside that nodewake can't spare a job.
type hit struct {
	cause string
	// node is empty for a crash of slurmctld, and then from is its last save.
	node     lifecycle.NodeName
	from, to time.Time
}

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
		} else {
			runs[len(runs)-1].ended = unixTime(f[1])
		}
	}
	return runs
}

func (h hit) near(at time.Time) bool {
	return at.After(h.from.Add(-time.Second)) && at.Before(h.to.Add(time.Second))
}

// swallows says whether slurmctld died between saving a job's start and sending
// its launch. It then takes the job for running until its time limit.
func (h hit) swallows(s slurmJob) bool {
	return h.cause == slurmForgot && s.state == "TIMEOUT" && (h.near(s.startedAt) || h.near(s.startedAt.Add(time.Second)))
}

// spoils says whether the hit can have cut a run short, or kept its end from Slurm.
func (h hit) spoils(r jobRun, length time.Duration) bool {
	if h.node == "" {
		return h.near(r.began) || h.near(r.ended)
	}
	return slices.Contains(r.nodes, h.node) && r.began.Before(h.to.Add(time.Second)) && r.began.Add(length+lag).After(h.from)
}

// strands says whether the hit can have failed a job that never began, because its node was dead.
func (h hit) strands(s slurmJob) bool {
	return slices.Contains(s.nodes, h.node) && s.endedAt.After(h.from.Add(-time.Second)) && s.endedAt.Before(h.to.Add(30*time.Second))
}

// hungBoots includes those whose slurmd found its port taken. That happens only
// here, where an orphan shares the machine with its node's next instance.
func (x *chaos) hungBoots() (hits []hit) {
	for _, s := range x.starts() {
		log := x.read("c/log/" + string(s.InstanceID) + ".log")
		for cause, sign := range map[string]string{hungBoot: "hanging", portTaken: "Unable to bind listen port"} {
			if strings.Contains(log, sign) {
				hits = append(hits, hit{cause: cause, node: s.Node, from: s.ResumedAt, to: s.ReleasedAt})
			}
		}
	}
	return hits
}

// judge wants one whole run of every job, but for what a hit explains.
func (x *chaos) judge() {
	kinds, fates := map[string]int{}, map[string]int{}
	hung := x.hungBoots()
	for _, j := range x.jobs {
		fate, excused := x.fate(j, hung)
		kinds[j.kind]++
		fates[fate]++
		if !excused {
			x.t.Errorf("%s job %s of %s %s. Slurm says %s, and its trace:\n%s%s",
				j.kind, j.name, j.length, fate, x.states[j.name].String(), x.read("traces/"+j.name), x.read("traces/"+j.name+".errors"))
		}
	}
	x.t.Logf("%d jobs: %s", len(x.jobs), tally(kinds))
	x.t.Logf("fates: %s", tally(fates))
	boots := map[string]int{}
	for _, h := range hung {
		boots[h.cause]++
	}
	x.t.Logf("failed boots: %s", tally(boots))
}

func (x *chaos) fate(j chaosJob, hung []hit) (fate string, excused bool) {
	runs, slurm := x.runsOf(j), x.states[j.name]
	completed := len(runs) > 0 && !runs[len(runs)-1].ended.IsZero() && slurm.state == "COMPLETED"
	spoilt := runs
	if completed {
		spoilt = runs[:len(runs)-1]
	}
	var cause string
	for _, r := range spoilt {
		i := slices.IndexFunc(x.hits, func(h hit) bool { return h.spoils(r, j.length) })
		if i < 0 {
			return "was killed or run again with no hit to explain it", false
		}
		cause = x.hits[i].cause
	}
	switch {
	case completed && cause == "":
		return "ran once", true
	case completed:
		return "ran again after " + cause, true
	case cause == slurmForgot && len(runs) == 1 && !runs[0].ended.IsZero() && slurm.state == "TIMEOUT":
		return "ran once, but its end was lost in " + slurmForgot, true
	case cause == "" && slices.ContainsFunc(x.hits, func(h hit) bool { return h.swallows(slurm) }):
		return "launch lost in " + slurmForgot, true
	case cause == "":
		hits := slices.Concat(x.hits, hung)
		i := slices.IndexFunc(hits, func(h hit) bool { return h.strands(slurm) })
		if i < 0 {
			return "never ran", false
		}
		cause = hits[i].cause
	}
	if j.kind == "srun" || j.kind == "no-requeue" {
		return "not requeueable and failed by " + cause, true
	}
	return "was not run again after " + cause, false
}
