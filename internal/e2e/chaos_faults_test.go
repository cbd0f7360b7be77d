//go:build e2e && chaos

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/nodewake/nodewake/internal/admin/status"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// chaosFault's inject names its target, and says whether it found one.
type chaosFault struct {
	name       string
	inject     func(*chaos) (detail string, done bool)
	slowToHeal bool
}

func always(name string, do func(*chaos)) chaosFault {
	return chaosFault{name: name, inject: func(x *chaos) (string, bool) { do(x); return "", true }}
}

// lastingFaults last for one step.
func lastingFaults() []chaosFault {
	local := func(name string, args ...string) chaosFault { return always(name, func(x *chaos) { x.fault(args...) }) }
	meddle := func(m networkFault) chaosFault { return always(string(m), func(x *chaos) { x.network.set(m) }) }
	hang := local("hung boots", "boot-hang", "--count", "2")
	hang.slowToHeal = true
	return []chaosFault{
		local("Slurm's events dropped", "drop-events", "--source", "slurm"),
		local("EC2's events dropped", "drop-events", "--source", "ec2"),
		local("streams dropped", "drop-events", "--source", "streams"),
		local("no capacity", "no-capacity"),
		local("no spot capacity", "no-capacity", "--market", "spot"),
		local("throttling", "throttle"),
		hang,
		meddle(holdBack), meddle(replay), meddle(loseReplies), meddle(crashFunctions),
		always("cloud unreachable", func(x *chaos) { x.link.cut.Store(true) }),
	}
}

func suddenFaults() []chaosFault {
	push := func(name string, change func(*chaosSettings)) chaosFault {
		return always(name, func(x *chaos) { change(&x.settings); x.push() })
	}
	return []chaosFault{
		{"spot interruption", func(x *chaos) (string, bool) { return x.takeAway("spot", "interrupt", 5*time.Second) }, true},
		{"termination from outside", func(x *chaos) (string, bool) { return x.takeAway("od", "terminate", 0) }, true},
		always("agent killed", (*chaos).killAgent),
		always("agent's state and spool deleted", (*chaos).wipeAgent),
		always("slurmctld restarted", (*chaos).restartSlurmctld),
		always("slurmctld killed", (*chaos).killSlurmctld),
		push("resize", func(s *chaosSettings) { s.static = 2 - s.static }),
		push("smt flipped", func(s *chaosSettings) { s.noSMT = !s.noSMT }),
		push("new image", func(s *chaosSettings) { s.image++ }),
		push("budget set or lifted", func(s *chaosSettings) { s.budget = !s.budget }),
		always("pause", (*chaos).pause),
		{name: "admin's drain", inject: (*chaos).drain},
		always("nodes and instances tables emptied", func(x *chaos) { x.emptyTables(resources.Nodes(), resources.Instances()) }),
	}
}

// chaosSettings are what pushes change.
type chaosSettings struct {
	static, image int
	noSMT, budget bool
}

func (s chaosSettings) policies() string {
	budget := ""
	if s.budget {
		budget = `"max_hourly_usd": 0.65,` // Six nodes.
	}
	return fmt.Sprintf(`[
		{"partition": "od", "idle_timeout": "0s", "boot_timeout": "60s", "image": "ami-%017d", "pools": [
			{"name": "a", "instance_type": "c6i.xlarge", "smt": %t, "max_nodes": 4},
			{"name": "b", "instance_type": "c7a.large", "static_nodes": %d, "max_nodes": 8}]},
		{"partition": "spot", "idle_timeout": "0s", "boot_timeout": "60s", "purchase": "spot-then-on-demand", %s "pools": [
			{"name": "n", "instance_type": "c7a.large", "max_nodes": 16}]}]`, s.image, !s.noSMT, s.static, budget)
}

func (x *chaos) push() {
	x.run("nodewake", "policy", "push", "--yes", "--wait=0", x.write("chaos.json", x.settings.policies()))
}

// pause doesn't wait for the command, which waits for an agent that may be cut off.
func (x *chaos) pause() {
	x.try("timeout", strconv.Itoa(int(stepTime.Seconds())), "nodewake", "pause")
	x.try("timeout", "2", "nodewake", "unpause")
	x.await("the pause to be lifted", func() bool {
		orders, err := x.store().Orders(x.t.Context())
		must(x.t, err)
		return !orders.PausedAll
	})
}

// pickBusy waits a while for a partition to have a node with a job.
func (x *chaos) pickBusy(partition string) (status.Node, bool) {
	for asked := time.Now(); time.Since(asked) < stepTime; <-time.After(200 * time.Millisecond) {
		nodes := slices.DeleteFunc(x.nodes(), func(n status.Node) bool { return n.State != lifecycle.Busy || n.Partition != partition })
		if len(nodes) > 0 {
			return nodes[x.aim.IntN(len(nodes))], true
		}
	}
	return status.Node{}, false
}

func (x *chaos) takeAway(partition, kind string, notice time.Duration) (string, bool) {
	n, found := x.pickBusy(partition)
	if !found {
		return "", false
	}
	from := time.Now()
	_, _, exit := x.try("nodewake", "local", "fault", kind, string(n.Name))
	if exit == 0 {
		x.disruptions = append(x.disruptions, disruption{cause: kind, node: n.Name, from: from, to: time.Now().Add(notice)})
	}
	return fmt.Sprint(n.Name, " ", n.InstanceID), exit == 0
}

// drain takes a node that is up. Slurm evicts the jobs of one that is booting.
func (x *chaos) drain() (string, bool) {
	for line := range strings.Lines(x.run("sinfo", "-hN", "-pspot", "-ONodeList:|,StateComplete:")) {
		node, state, _ := strings.Cut(strings.TrimSpace(line), "|")
		if !slices.Contains([]string{"allocated", "mixed", "idle"}, strings.ReplaceAll(state, "+cloud", "")) {
			continue
		}
		reason := fmt.Sprint("bad disk ", len(x.drains))
		x.drains[node], x.drainedAt = reason, time.Now()
		x.run("scontrol", "update", "NodeName="+node, "State=DRAIN", "Reason="+reason)
		return node, true
	}
	return "", false
}

func (x *chaos) wipeAgent() {
	must(x.t, syscall.Kill(x.pid("agent"), syscall.SIGSTOP))
	state := filepath.Join(x.dir, "run", "agent")
	entries, _ := filepath.Glob(filepath.Join(state, "spool", "*.json"))
	for _, file := range append(entries, filepath.Join(state, "agent.json")) {
		must(x.t, os.RemoveAll(file))
	}
	x.killAgent()
}
