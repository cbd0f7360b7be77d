//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
)

// job is a batch job's id.
type job string

// outcome is what Slurm says of a job.
type outcome struct{ state, restarts, nodes string }

func (c *cluster) sbatch(script string, flags ...string) job {
	c.t.Helper()
	return job(c.run("sbatch", append(flags, "--parsable", "--wrap", script)...))
}

// held is a script that runs until let is called with the same name, and then leaves proof that it ended.
func held(name string) string {
	return fmt.Sprintf("echo began >>%s.trace; until [ -e %[1]s.go ]; do sleep 0.2; done; echo ended >>%[1]s.trace", name)
}

func (c *cluster) awaitBegun(name string) {
	c.t.Helper()
	c.await("job "+name+" to begin", func() bool { return c.read(name+".trace") != "" })
}

// let ends a held job, and checks that it ran once from start to end.
func (c *cluster) let(name string, j job) outcome {
	c.t.Helper()
	c.write(name+".go", "")
	o := c.wantCompleted(j)
	if trace := c.read(name + ".trace"); trace != "began\nended\n" {
		c.t.Errorf("job %s left the trace %q, want one whole run", name, trace)
	}
	return o
}

func (c *cluster) outcome(j job) outcome {
	c.t.Helper()
	f := strings.Split(c.run("squeue", "--noheader", "--states=all", "--jobs", string(j), "--Format=State:|,RestartCnt:|,NodeList:|"), "|")
	if len(f) < 3 {
		c.t.Fatalf("squeue doesn't know job %s", j)
	}
	return outcome{f[0], f[1], f[2]}
}

func (c *cluster) awaitEnd(j job) (o outcome) {
	c.t.Helper()
	c.await("job "+string(j)+" to end", func() bool {
		o = c.outcome(j)
		return !slices.Contains([]string{"PENDING", "CONFIGURING", "RUNNING", "COMPLETING"}, o.state)
	})
	return o
}

// wantCompleted waits for a job, which must succeed without ever being requeued.
func (c *cluster) wantCompleted(j job) outcome {
	c.t.Helper()
	o := c.awaitEnd(j)
	if o.state != "COMPLETED" || o.restarts != "0" {
		c.t.Errorf("job %s ended as %s after %s restarts, want COMPLETED after none", j, o.state, o.restarts)
	}
	return o
}

// slurmState is a node's state and reason as sinfo shows them.
func (c *cluster) slurmState(node string) string {
	c.t.Helper()
	return strings.ToUpper(c.run("sinfo", "--noheader", "--Node", "--nodes", node, "--Format=StateComplete:|,Reason:"))
}
