//go:build e2e && chaos

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/nodewake/nodewake/internal/sim/local/proc"
)

func (x *chaos) signalSlurmctld(signal syscall.Signal) (pid int) {
	x.await("a slurmctld, which the agent may be restarting", func() bool {
		pid, _ = strconv.Atoi(strings.TrimSpace(x.read("c/run/slurmctld.pid")))
		return slices.Contains(proc.Descendants(x.supervisor()), pid) && syscall.Kill(pid, signal) == nil
	})
	return pid
}

// restartSlurmctld does as systemd would, with a shorter timeout. Having saved its
// state, 22.05 now and then hangs as it ends the prologs that wait.
func (x *chaos) restartSlurmctld() {
	pid := x.signalSlurmctld(syscall.SIGTERM)
	for asked := time.Now(); proc.Alive(pid); <-time.After(50 * time.Millisecond) {
		if time.Since(asked) > 10*time.Second && syscall.Kill(pid, syscall.SIGKILL) == nil {
			x.t.Log("slurmctld hung on its way out, and was killed")
			break
		}
	}
	x.run("nodewake", "local", "restart-slurmctld")
}

// killSlurmctld sends SIGKILL just after a save. Slurm forgets what it did since its
// last one, submissions and drains included, and no autoscaler could help that.
func (x *chaos) killSlurmctld() {
	savedAt := func(file string) time.Time {
		info, err := os.Stat(filepath.Join(x.dir, "run", "slurmctld", file))
		if err != nil {
			return time.Time{} // It is being replaced.
		}
		return info.ModTime()
	}
	// Slurm saves within 5 s of a change, so with no save by then nothing has changed.
	for asked := time.Now(); time.Since(asked) < 7*time.Second; <-time.After(5 * time.Millisecond) {
		if savedAt("job_state").After(asked) && savedAt("node_state").After(x.drainedAt) {
			break
		}
	}
	x.signalSlurmctld(syscall.SIGKILL)
	x.disruptions = append(x.disruptions, disruption{cause: slurmCrash, from: savedAt("job_state"), to: time.Now()})
	x.run("nodewake", "local", "restart-slurmctld")
}

// releaseForgotten does an admin's part. Slurm holds a job whose start it lost
// in a crash, if the node refuses to launch it a second time.
func (x *chaos) releaseForgotten() {
	reasons, _, _ := x.try("squeue", "-h", "-tPENDING", "-OJobID:|,Reason:")
	for _, j := range x.jobs {
		id := x.states[j.name].id
		if !strings.Contains("\n"+reasons, "\n"+id+"|launch failed") {
			continue
		}
		if runs := x.runsOf(j); len(runs) > 0 && slices.ContainsFunc(x.disruptions, func(h disruption) bool {
			return h.cause == slurmCrash && h.interrupts(runs[len(runs)-1], j.length)
		}) {
			x.t.Logf("releasing job %s, which Slurm holds since its crash", j.name)
			x.try("scontrol", "release", id)
		}
	}
}

// findPhantoms does an admin's part too. A job whose launch or end Slurm lost in a crash shows as
// running. Slurm requeues it when its node next registers, as all do after a restart.
func (x *chaos) findPhantoms() {
	const overdue = time.Minute
	for _, j := range x.jobs {
		s, runs := x.states[j.name], x.runsOf(j)
		lostInCrash := slices.ContainsFunc(x.disruptions, func(h disruption) bool {
			lostEnd := h.cause == slurmCrash && len(runs) > 0 && h.near(runs[len(runs)-1].ended)
			return lostEnd || h.lostLaunchOf(s)
		})
		if s.state == "RUNNING" && lostInCrash && time.Since(s.startedAt) > j.length+overdue {
			x.t.Logf("restarting slurmctld for job %s, which it takes for running since its crash", j.name)
			x.restartSlurmctld()
			return
		}
	}
}
