//go:build e2e && chaos

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/slurm/hostlist"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// chaosJob is one job, or one task of an array.
type chaosJob struct {
	// name is that of its trace: Slurm's name for it, and then its index in an array.
	name, kind string
	length     time.Duration
}

// slurmJob is what squeue says of one.
type slurmJob struct {
	id, state, restarts string
	nodes               []lifecycle.NodeName
	startedAt, endedAt  time.Time
}

func (j slurmJob) String() string {
	return fmt.Sprintf("job %s is %s on %v after %s restarts, at %s", j.id, j.state, j.nodes, j.restarts, j.endedAt.Format(time.TimeOnly))
}

// traced has a multi-node job sleep on all of its nodes, so that it fails if any goes.
const traced = `#!/bin/sh
trace=traces/$SLURM_JOB_NAME${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}
exec 2>>$trace.errors
echo "began $(date +%s.%N) $SLURM_JOB_NODELIST" >>$trace
if [ $SLURM_JOB_NUM_NODES -gt 1 ]; then srun sleep $1; else sleep $1; fi || exit
echo "ended $(date +%s.%N)" >>$trace
`

func (x *chaos) submit(count int) {
	script := x.work + "/traced.sh"
	if len(x.jobs) == 0 {
		x.write("traced.sh", traced)
	}
	for goal := len(x.jobs) + count; len(x.jobs) < goal; {
		j := chaosJob{name: fmt.Sprint("j", len(x.jobs)), kind: "single", length: time.Duration(1+x.schedule.IntN(4)) * time.Second}
		if x.schedule.IntN(15) == 0 {
			j.length = 25 * time.Second // These live through several faults.
		}
		program, args := "sbatch", []string{"-J", j.name, "-o/dev/null", "-t5", "-p" + []string{"od", "spot"}[x.schedule.IntN(2)]}
		tasks := []string{""}
		switch dice := x.schedule.IntN(100); {
		case dice < 10 && goal-len(x.jobs) >= 4:
			j.kind, args, tasks = "array task", append(args, "--array=1-4"), []string{"_1", "_2", "_3", "_4"}
		case dice >= 10 && dice < 20:
			j.kind, args = "multi-node", append(args, fmt.Sprint("-N", 2+x.schedule.IntN(2)))
		case dice >= 20 && dice < 26:
			j.kind, args = "no-requeue", append(args, "--no-requeue")
		case dice >= 26 && dice < 30:
			j.kind, program = "srun", "srun"
		}
		x.send(j.name, program, append(args, script, fmt.Sprint(j.length.Seconds())))
		for _, task := range tasks {
			x.jobs = append(x.jobs, chaosJob{j.name + task, j.kind, j.length})
		}
	}
}

// send submits a job exactly once, although slurmctld may be restarting.
func (x *chaos) send(name, program string, args []string) {
	queued := func() (known bool) {
		x.await("slurmctld", func() bool {
			out, _, exit := x.try("squeue", "-h", "-tall", "-n", name)
			known = out != ""
			return exit == 0
		})
		return known
	}
	x.await("Slurm to take job "+name, func() bool {
		cmd := x.command(x.t.Context(), program, args...)
		must(x.t, cmd.Start())
		exited := make(chan error, 1)
		go func() { exited <- cmd.Wait() }()
		for {
			select {
			case err := <-exited:
				return err == nil || queued()
			case <-time.After(300 * time.Millisecond):
				if program == "srun" && queued() {
					return true
				}
			}
		}
	})
}

// readQueue returns how many jobs are unfinished.
func (x *chaos) readQueue() (unfinished int) {
	var out string
	x.await("squeue", func() bool {
		var exit int
		out, _, exit = x.try("env", "SLURM_TIME_FORMAT=%s", "squeue", "-hr", "-tall", "-OName:|,ArrayTaskID:|,JobID:|,State:|,RestartCnt:|,NodeList:|,StartTime:|,EndTime:")
		return exit == 0
	})
	for line := range strings.Lines(out) {
		f := strings.Split(strings.TrimSpace(line), "|")
		nodes, err := hostlist.Expand(f[5])
		must(x.t, err)
		x.states[strings.TrimSuffix(f[0]+"_"+f[1], "_N/A")] = slurmJob{f[2], f[3], f[4], nodes, unixTime(f[6]), unixTime(f[7])}
		if slices.Contains([]string{"PENDING", "CONFIGURING", "RUNNING", "COMPLETING"}, f[3]) {
			unfinished++
		}
	}
	return unfinished
}
