//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// sharedScenarios are played on real slurmctld and on the model, each on a node of
// its own. A word in capitals is a state for scontrol to set. Partition q's nodes
// reach their ResumeTimeout at once.
func sharedScenarios() map[string]string {
	return map[string]string{
		"p-life-1":       "POWER_UP register comment UNDRAIN RESUME POWER_DOWN POWER_DOWN POWER_UP RESUME",
		"p-fence-1":      "POWER_DOWN register RESUME register POWER_UP",
		"p-gate-1":       "DRAIN job IDLE IDLE DRAIN",
		"p-resumed-1":    "DRAIN RESUME DOWN IDLE POWER_UP POWER_UP",
		"p-failed-1":     "job DRAIN DOWN POWER_DOWN DRAIN",
		"p-fragile-1":    "fragile-job DRAIN RESUME",
		"p-busy-1":       "POWER_UP register job POWER_DOWN job DRAIN end",
		"p-stopped-1":    "POWER_UP register job suspend POWER_DOWN continue",
		"p-waits-1":      "POWER_UP POWER_DOWN register DRAIN job IDLE RESUME",
		"p-down-1":       "POWER_UP register fragile-job DOWN RESUME",
		"p-held-1":       "POWER_UP register POWER_DOWN DRAIN IDLE job RESUME",
		"p-revived-1":    "DRAIN register POWER_DOWN RESUME",
		"q-times-out-1":  "job IDLE",
		"q-held-sleep-1": "DRAIN POWER_UP",
	}
}

// twin runs a real Slurm, with no agent, and the model side by side.
type twin struct {
	*cluster
	real    slurm.Client
	clock   *model.Clock
	model   *model.Slurm
	jobs    map[slurm.JobKey]*model.Job
	slurmds map[string]func()
	steps   int
}

func TestTheModelOfSlurmMatchesSlurmctld(t *testing.T) {
	scenarios, pools := sharedScenarios(), map[byte][]string{}
	for node := range scenarios {
		pools[node[0]] = append(pools[node[0]], fmt.Sprintf(`{"name": %q, "instance_type": "c7a.large"}`, poolOf(node)))
	}
	w := newTwin(startCluster(t, fmt.Sprintf(`[{"partition": "p", "max_nodes": 1, "pools": [%s]}, {"partition": "q", "max_nodes": 1, "pools": [%s]}]`,
		strings.Join(pools['p'], ","), strings.Join(pools['q'], ","))))
	for step, more := 0, true; more; step++ {
		more = false
		for node, scenario := range scenarios {
			if words := strings.Fields(scenario); step < len(words) {
				w.do(node, words[step])
				more = true
			}
		}
		w.awaitAgreement(step + 1)
	}
	// This job still runs, and its slurmd will stop before the cluster can cancel it.
	w.do("p-stopped-1", "end")
	w.await("the last job to end", func() bool { return strings.Contains(w.read("p-stopped-1.trace"), "ended") })
}

func poolOf(node string) string { return node[2 : len(node)-2] }

func newTwin(c *cluster) *twin {
	agent := c.pid("agent")
	must(c.t, syscall.Kill(agent, syscall.SIGSTOP))
	c.t.Cleanup(func() { _ = syscall.Kill(agent, syscall.SIGCONT) })
	must(c.t, os.Remove(filepath.Join(c.dir, "etc", "prolog")))
	c.write("c/etc/prolog", "#!/bin/sh\n")
	config := regexp.MustCompile(`(PartitionName=q .*ResumeTimeout=)\d+`).ReplaceAllString(c.read("c/etc/nodewake.conf"), "${1}1")
	c.write("c/etc/nodewake.conf", config)
	c.run("nodewake", "local", "restart-slurmctld")

	w := &twin{cluster: c, real: slurm.New(c.env), clock: model.NewClock(time.Now()), jobs: map[slurm.JobKey]*model.Job{}, slurmds: map[string]func(){}}
	w.model = model.NewSlurm(w.clock)
	must(c.t, w.model.Start([]byte(config)))
	w.awaitAgreement(0)
	return w
}

func (w *twin) do(node, word string) {
	u := slurm.Update{State: slurm.Transition(word)}
	switch word {
	case "register":
		w.register(node)
		return
	case "job", "fragile-job":
		w.submit(node, word == "job")
		return
	case "suspend", "continue":
		w.suspend(node, word == "suspend")
		return
	case "end":
		w.write(node+".go", "")
		return
	case "comment":
		u = slurm.Update{SetComment: true, Comment: "some words"}
	case "DRAIN", "DOWN":
		u.Reason = "set to " + word
	}
	names := []lifecycle.NodeName{lifecycle.NodeName(node)}
	realErr, modelErr := w.real.UpdateNodes(w.t.Context(), names, u), w.model.UpdateNodes(w.t.Context(), names, u)
	if (realErr == nil) != (modelErr == nil) {
		w.t.Errorf("%s on %s: slurmctld says %v, and the model %v", word, node, realErr, modelErr)
	}
}

// stepLasts is the model's time for one step.
const stepLasts = 5 * time.Second

// submit has a job last until its scenario's "end", if that has one.
func (w *twin) submit(node string, requeueable bool) {
	spec := model.JobSpec{Request: model.Request{Partition: node[:1], Constraint: poolOf(node)}, Runtime: time.Hour, Requeueable: requeueable}
	if step := slices.Index(strings.Fields(sharedScenarios()[node]), "end"); step >= 0 {
		spec.Runtime = time.Duration(step-w.steps)*stepLasts + time.Second
	}
	flags := []string{"--partition", spec.Partition, "--constraint", spec.Constraint, "--mem=100"}
	if !requeueable {
		flags = append(flags, "--no-requeue")
	}
	j, err := w.model.Submit(spec)
	must(w.t, err)
	w.jobs[slurm.JobKey(w.sbatch(held(node), flags...))] = j
}

// suspend suspends the node's job, or else resumes it.
func (w *twin) suspend(node string, suspend bool) {
	for key, j := range w.jobs {
		switch {
		case j.Constraint != poolOf(node):
		case suspend:
			w.run("scontrol", "suspend", string(key))
			w.model.Suspend(j)
		default:
			w.run("scontrol", "resume", string(key))
			w.model.Continue(j)
		}
	}
}

// register starts a slurmd afresh, and waits for slurmctld's reply to it.
func (w *twin) register(node string) {
	if stop := w.slurmds[node]; stop != nil {
		stop()
	}
	home := filepath.Join(w.work, node)
	config := w.write(node+"/slurm.conf", fmt.Sprintf("Include %s/etc/slurm.conf\nSlurmdSpoolDir=%s\nSlurmdPidFile=%[2]s/pid\n", w.dir, home))
	w.write(node+"/cgroup.conf", w.read("c/etc/cgroup.conf"))
	log, err := os.Create(filepath.Join(home, "log"))
	must(w.t, err)
	defer log.Close()
	slurmd := w.command(w.t.Context(), "slurmd", "-D", "-vv", "-b", "-N", node, "-f", config)
	slurmd.Stdout, slurmd.Stderr = log, log
	must(w.t, slurmd.Start())
	w.slurmds[node] = func() {
		_ = slurmd.Process.Kill()
		_ = slurmd.Wait()
	}
	w.t.Cleanup(func() {
		if w.slurmds[node](); w.t.Failed() {
			w.t.Logf("the log of %s's slurmd:\n%s", node, w.read(node+"/log"))
		}
	})
	w.await(node+" to register", func() bool { return strings.Contains(w.read(node+"/log"), "_handle_node_reg_resp") })
	w.model.Register(&model.Slurmd{Node: lifecycle.NodeName(node), StartedAt: w.clock.Now()})
}

func (w *twin) awaitAgreement(steps int) {
	w.steps = steps
	w.clock.RunUntil(w.clock.Now().Add(stepLasts))
	want := map[string]string{}
	for _, n := range w.model.AllNodes() {
		want[string(n.Name)] = describeNode(n.Shown())
	}
	var keys []slurm.JobKey
	for key, j := range w.jobs {
		want["job on "+j.Constraint+" "+string(key)], keys = fmt.Sprint(j.State, j.Restarts), append(keys, key)
	}
	var diff string
	defer func() {
		if diff != "" {
			w.t.Logf("after step %d (-model +slurmctld):\n%s", steps, diff)
		}
	}()
	w.await("slurmctld to agree with the model", func() bool {
		got := map[string]string{}
		nodes, _ := w.real.Nodes(w.t.Context())
		for _, n := range nodes {
			got[string(n.Name)] = describeNode(n)
		}
		jobs, _ := w.real.Jobs(w.t.Context(), keys)
		for _, j := range jobs {
			got["job on "+w.jobs[j.Key].Constraint+" "+string(j.Key)] = fmt.Sprint(j.State, j.Restarts)
		}
		diff = cmp.Diff(want, got)
		return diff == ""
	})
}

func describeNode(n slurm.Node) string {
	flags := slices.DeleteFunc(slices.Sorted(slices.Values(n.Flags)), func(f slurm.Flag) bool { return f == "CLOUD" })
	return fmt.Sprintf("%s busy=%t reason=%q comment=%q", flags, n.Busy(), n.Reason, n.Comment)
}
