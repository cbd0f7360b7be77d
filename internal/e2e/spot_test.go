//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/analysis/startup"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// requeueDelay is how long Slurm by itself keeps a requeued job from starting.
const requeueDelay = 2 * time.Minute

func spotPool(instanceType, fields string) string {
	return fmt.Sprintf(`{"partition": "p", "default": true, "purchase": "spot", "pools": [{"name": "n", "instance_type": %q}]%s}`, instanceType, fields)
}

// stamper is for job scripts. `stamp WORD` adds a word and the time to the trace that $name names.
const stamper = `#!/bin/bash
stamp() { echo "$1 $(date +%s.%N)" >>$name.trace; }
work() { stamp began; until [ -e $name.go ]; do sleep 0.5; done; }
`

// spotScript works until it is let go. Once it has been requeued, it runs a step on all its nodes and ends.
func (c *cluster) spotScript(name, setUp string) string {
	return c.write(name+".sh", fmt.Sprintf(`%sname=%s$SLURM_ARRAY_TASK_ID
if [ -n "$SLURM_RESTART_COUNT" ]; then stamp again; srun true && stamp ended; exit; fi
%s
work; stamp ended
`, stamper, name, setUp))
}

func (c *cluster) spotJob(name, setUp string, flags ...string) job {
	c.t.Helper()
	return job(c.run("sbatch", append(append([]string{"--parsable", "-J" + name}, flags...), c.spotScript(name, setUp))...))
}

// saving is a trap that takes some seconds to save the job's work.
func saving(signal string, seconds, exit int) string {
	return fmt.Sprintf("trap 'stamp signalled; sleep %d; stamp saved; exit %d' %s", seconds, exit, signal)
}

// stamps reads a trace: its words, and the time of each.
func (c *cluster) stamps(name string) (words string, at map[string]time.Time) {
	var list []string
	at = map[string]time.Time{}
	for line := range strings.Lines(c.read(name + ".trace")) {
		var word string
		var seconds float64
		if _, err := fmt.Sscan(line, &word, &seconds); err == nil {
			list, at[word] = append(list, word), time.UnixMilli(int64(seconds*1000))
		}
	}
	return strings.Join(list, " "), at
}

func (c *cluster) awaitStamp(name, word string) time.Time {
	c.t.Helper()
	c.await(name+" to stamp "+word, func() bool { return strings.Contains(c.read(name+".trace"), word) })
	_, at := c.stamps(name)
	return at[word]
}

func (c *cluster) awaitAllBegun(names ...string) {
	c.t.Helper()
	for _, name := range names {
		c.awaitBegun(name)
	}
}

func (c *cluster) wantStamps(name, want string) {
	c.t.Helper()
	if got, _ := c.stamps(name); got != want {
		c.t.Errorf("%s left the trace %q, want %q", name, got, want)
	}
}

// wantBack waits for a job to complete after one requeue. Its first run was over at the given time, or later.
func (c *cluster) wantBack(name string, j job, over time.Time, trace string) {
	c.t.Helper()
	o := c.awaitEnd(j)
	if o.state != "COMPLETED" || o.restarts != "1" {
		c.t.Errorf("%s ended as %+v, want it completed after one requeue", name, o)
	}
	c.wantRanAgain(name, over, trace)
}

func (c *cluster) wantRanAgain(name string, over time.Time, trace string) {
	c.t.Helper()
	c.wantStamps(name, trace)
	_, at := c.stamps(name)
	down := at["again"].Sub(over)
	c.t.Logf("%s was down for %.1f s", name, down.Seconds())
	if down < 0 || down >= requeueDelay {
		c.t.Errorf("%s ran again %s after its first run, want no overlap and no requeue delay", name, down)
	}
}

// wantJudgedOnce checks the two dependants of a job that has completed in the end.
func (c *cluster) wantJudgedOnce(ifOK, ifNotOK job) {
	c.t.Helper()
	c.wantCompleted(ifOK)
	if o := c.outcome(ifNotOK); o.state != "PENDING" {
		c.t.Errorf("a job with afternotok is %+v, want it never started", o)
	}
}

func (c *cluster) dependants(on job) (ifOK, ifNotOK job) {
	c.t.Helper()
	return c.sbatch("true", "-dafterok:"+string(on)), c.sbatch("true", "-dafternotok:"+string(on))
}

func (c *cluster) interrupt(node string, notice time.Duration) (warnedAt time.Time) {
	c.t.Helper()
	c.awaitState(node, lifecycle.Busy)
	warnedAt = time.Now()
	c.fault("interrupt", node, "--after", notice.String())
	return warnedAt
}

// This is the one test that takes EC2's whole two minutes, so it has a job of each kind on one node.
func TestJobsUseTheTwoMinutesOfASpotWarning(t *testing.T) {
	c := startCluster(t, spotPool("c7a.4xlarge", `, "drained_timeout": "2s"`))
	helper := func(name string) string {
		return c.write(name+".sh", stamper+"name="+name+"\n"+saving("TERM", 100, 0)+"\nwork")
	}
	plain := c.spotJob("plain", "")
	saver := c.spotJob("saver", fmt.Sprintf("%s & srun %s &\ntrap 'stamp signalled; sleep 100; wait; stamp saved; exit 1' TERM", helper("child"), helper("step")))
	array := c.spotJob("task", saving("TERM", 1, 3), "--array=1-2")
	put := map[string]job{"held": c.spotJob("held", "trap '' TERM"), "later": c.spotJob("later", "trap '' TERM")}
	short := c.spotJob("short", "", "--no-requeue")
	fixedStep := c.write("fixed-step.sh", stamper+"name=fixed-step\n"+saving("TERM", 2, 0)+"\nwork")
	fixed := c.spotJob("fixed", "srun "+fixedStep+" &\ntrap 'stamp signalled; wait; stamp saved; exit 0' TERM", "--no-requeue")
	srun := c.command(t.Context(), "srun", c.spotScript("srun", saving("TERM", 2, 0)))
	must(t, srun.Start())
	saverOK, saverNotOK := c.dependants(saver)
	arrayOK, arrayNotOK := c.dependants(array)
	c.awaitAllBegun("plain", "saver", "child", "step", "task1", "task2", "held", "later", "short", "fixed", "fixed-step", "srun")

	warnedAt := c.interrupt("p-n-1", 2*time.Minute)
	c.wantBack("plain", plain, warnedAt, "began again ended")
	for _, task := range []string{"1", "2"} {
		c.wantBack("task"+task, array+job("_"+task), c.awaitStamp("task"+task, "saved"), "began signalled saved again ended")
	}
	c.restartAgent()
	c.run("scontrol", "hold", string(put["held"]))
	c.run("scontrol", "update", "JobId="+string(put["later"]), "StartTime=now+1hour")
	for _, name := range []string{"held", "later", "short"} {
		c.write(name+".go", "")
	}
	c.wantCompleted(short)

	must(t, srun.Wait())
	c.wantCompleted(fixed)
	for _, name := range []string{"fixed", "fixed-step", "srun"} {
		c.wantStamps(name, "began signalled saved")
		// The warning's time is in whole seconds.
		if after := c.awaitStamp(name, "signalled").Sub(warnedAt); after < 89*time.Second {
			t.Errorf("%s was signalled %s after the warning, want 30 s before the reclaim", name, after)
		} else {
			t.Logf("%s was signalled %.1f s after the warning", name, after.Seconds())
		}
	}

	c.wantBack("saver", saver, c.awaitStamp("saver", "saved"), "began signalled saved again ended")
	t.Logf("saver was signalled %.1f s after the warning", c.awaitStamp("saver", "signalled").Sub(warnedAt).Seconds())
	c.wantStamps("child", "began signalled saved")
	c.wantStamps("step", "began signalled saved")
	c.wantJudgedOnce(saverOK, saverNotOK)
	c.wantJudgedOnce(arrayOK, arrayNotOK)
	for name, reason := range map[string]string{"held": "JobHeld", "later": "BeginTime"} {
		if got := c.field(put[name], "Reason"); !strings.HasPrefix(got, reason) || c.outcome(put[name]).state != "PENDING" {
			t.Errorf("%s is %+v for the reason %q, want it left as the admin set it", name, c.outcome(put[name]), got)
		}
	}
	if !slices.ContainsFunc(c.starts(), func(s startup.Start) bool {
		return s.Node == "p-n-1" && !s.InterruptedAt.IsZero() && s.Outcome == lifecycle.Started
	}) {
		t.Errorf("no lifecycle records the interruption: %+v", c.starts())
	}
}

func TestJobsOfSeveralNodesMeetAReclaim(t *testing.T) {
	c := startCluster(t, `{"partition": "p", "default": true, "purchase": "spot", "pools": [{"name": "n", "instance_type": "c7a.2xlarge", "max_nodes": 3}]}`)
	c.backfillOften()
	// Slurm starts a script on its job's first node. Only the last job loses that one. The first has to return to it.
	c.run("scontrol", "update", "NodeName=p-n-3", "State=DRAIN", "Reason=later")
	whole := c.spotJob("whole", "srun sleep 600 &", "-N2", "-wp-n-1")
	c.awaitBegun("whole")
	c.run("scontrol", "update", "NodeName=p-n-3", "State=IDLE")
	noKill := c.spotJob("no-kill", "", "-wp-n-[1-2]", "--no-kill")
	fixed := c.spotJob("fixed", "", "-wp-n-[1-2]", "--no-kill", "--no-requeue")
	parts := c.spotJob("parts", "", "-n1", "-wp-n-1", ":", "-n1", "-wp-n-2")
	headless := c.spotJob("headless", "", "-wp-n-[2-3]", "--no-kill")
	c.awaitAllBegun("whole", "no-kill", "fixed", "parts", "headless")

	warnedAt := c.interrupt("p-n-2", 20*time.Second)
	c.wantBack("whole", whole, warnedAt, "began again ended")
	for name, j := range map[string]job{"no-kill": noKill, "fixed": fixed} {
		c.await(name+" to lose its node", func() bool { return c.outcome(j).nodes == "p-n-1" })
		c.write(name+".go", "")
		c.wantCompleted(j)
		c.wantStamps(name, "began ended")
	}
	c.wantBack("parts", parts, warnedAt, "began again ended")
	c.wantBack("headless", headless, warnedAt, "began again ended")
}

func TestAnotherSpotSignalComesAheadOfTheRequeue(t *testing.T) {
	c := startCluster(t, spotPool("c7a.2xlarge", `, "spot_signal": "USR1"`))
	c.backfillOften()
	// These save their work until they are let go.
	trap := "trap 'stamp signalled; until [ -e saved.go ]; do sleep 0.2; done; stamp saved; %s' USR1\n"
	helper := func(name string) string {
		return c.write(name+".sh", stamper+"name="+name+"\n"+fmt.Sprintf(trap, "exit")+"work")
	}
	plain := c.spotJob("plain", "")
	saver := c.spotJob("saver", fmt.Sprintf("%s & srun %s &\n"+trap, helper("child"), helper("step"), "wait; exit 0"))
	deaf := c.spotJob("deaf", "trap '' USR1")
	cancelled := c.spotJob("cancelled", fmt.Sprintf(trap, "exit"))
	array := c.spotJob("task", "", "--array=1-2")
	plainOK, plainNotOK := c.dependants(plain)
	arrayOK, arrayNotOK := c.dependants(array)
	next := c.sbatch("grep -q ended saver.trace", "-dafterok:"+string(saver), "--array=1-3%2")
	namesake := c.sbatch("grep -q ended saver.trace", "-dsingleton", "-Jsaver")
	held := c.sbatch("true", "-dafterany:"+string(saver), "--hold")
	parts := c.spotJob("parts", saving("USR1", 1, 1), "-n1", ":", "-n1")
	c.awaitAllBegun("parts", "plain", "saver", "child", "step", "deaf", "cancelled", "task1", "task2")

	const notice = 50 * time.Second
	warnedAt := c.interrupt("p-n-1", notice)
	c.awaitStamp("saver", "signalled")
	c.awaitStamp("cancelled", "signalled")
	c.await("the first requeue", func() bool { return c.outcome(plain).restarts == "1" })
	c.run("scancel", string(cancelled))
	must(t, syscall.Kill(c.pid("agent"), syscall.SIGSTOP))
	c.write("saved.go", "")
	c.await("the job to end with no agent", func() bool { return c.outcome(saver).state == "COMPLETED" })
	c.restartAgent()

	c.wantBack("plain", plain, warnedAt, "began again ended")
	c.wantBack("saver", saver, c.awaitStamp("saver", "saved"), "began signalled saved again ended")
	c.wantStamps("child", "began signalled saved")
	c.wantStamps("step", "began signalled saved")
	c.wantJudgedOnce(plainOK, plainNotOK)
	c.wantJudgedOnce(arrayOK, arrayNotOK)
	c.wantCompleted(next + "_1")
	c.wantCompleted(namesake)
	c.wantBack("parts", parts, c.awaitStamp("parts", "saved"), "began signalled saved again ended")
	c.wantBack("deaf", deaf, warnedAt.Add(notice-11*time.Second), "began again ended")
	if o := c.outcome(cancelled); o.state != "CANCELLED" || c.field(held, "Reason") != "JobHeldUser" {
		t.Errorf("the cancelled job is %+v, and the held one waits for %q; want both left alone", o, c.field(held, "Reason"))
	}
}

func TestJobsComeBackFromAnInstanceThatHasGone(t *testing.T) {
	c := startCluster(t, `[
		{"partition": "p", "default": true, "purchase": "spot", "pools": [{"name": "n", "instance_type": "c7a.large"}]},
		{"partition": "q", "exclusive": true, "purchase": "spot", "pools": [{"name": "n", "instance_type": "c7a.large", "max_nodes": 1}]}]`)
	unwarned := c.spotJob("unwarned", "", "-wp-n-[1-2]")
	headless := c.spotJob("headless", "", "-wp-n-[1-2]", "--no-kill")
	deaf := c.spotJob("deaf", "trap '' TERM", "-pq")
	c.awaitAllBegun("unwarned", "headless", "deaf")
	deafOK, deafNotOK := c.dependants(deaf)
	behind := c.sbatch("grep -q ended deaf.trace", "-pq")

	c.awaitState("p-n-1", lifecycle.Busy)
	goneAt := c.interrupt("q-n-1", 8*time.Second).Add(8 * time.Second)
	terminatedAt := time.Now()
	c.fault("terminate", "p-n-1")
	c.wantBack("unwarned", unwarned, terminatedAt, "began again ended")
	c.wantBack("headless", headless, terminatedAt, "began again ended")
	// An older Slurm leaves this job's requeue unfinished, and it takes a second one.
	if o := c.awaitEnd(deaf); o.state != "COMPLETED" {
		t.Errorf("the job that was still completing ended as %+v", o)
	}
	c.wantRanAgain("deaf", goneAt, "began again ended")
	c.wantCompleted(behind)
	c.wantJudgedOnce(deafOK, deafNotOK)
}
