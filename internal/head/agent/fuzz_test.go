package agent

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// No message makes the agent set down a busy node, unless it says that the
// node's very instance has gone, or makes it touch an admin's drain.
func FuzzInstructions(f *testing.F) {
	for _, seed := range []string{
		`{"nodes": [{"node": "p-n-1", "wake": "w1", "state": "closed", "instance": "i-1", "instance_gone": true}]}`,
		`{"nodes": [{"node": "p-n-1", "wake": "w1", "state": "closed", "instance": "i-2", "instance_gone": true}]}`,
		`{"nodes": [{"node": "p-n-1", "wake": "w0", "state": "closed", "instance": "i-1", "instance_gone": true}]}`,
		`{"nodes": [{"node": "p-n-2", "wake": "w1", "state": "off"}, {"node": "stranger", "state": "closed"}], "ping": "x", "suspects": [{"instance": "i-1"}]}`,
		`{"gates": [{"partition": "p", "at": "2030-01-02T03:04:05Z", "limits": [{"awake": -5, "reason": "r"}], "static": {"n": 99}}]}`,
	} {
		f.Add([]byte(seed))
	}
	states := map[lifecycle.NodeName]string{
		"p-n-1": "MIXED+DRAIN; nodewake: closed; nodewake: wake=w1 instance=i-1", "p-n-2": "IDLE+DRAIN; mine; nodewake: wake=w1 instance=i-2",
		"p-n-3": "IDLE+DRAIN+POWERED_DOWN; mine", "p-n-4": "MIXED; ; nodewake: wake=w1 instance=i-4", "p-n-5": "IDLE+POWERED_DOWN",
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var message events.Instructions
		if json.Unmarshal(data, &message) != nil {
			return
		}
		message.Epoch = 0 // It only has the state file written.
		a := newAgent(Config{Log: slog.New(slog.DiscardHandler)}, thisMachine{})
		a.memory = memory{Nodes: nodeMap{}, Gates: map[string]events.Gate{}}
		nodes := shownNodes{}
		for name, state := range states {
			parts := append(strings.Split(state, "; "), "", "")
			shown := slurm.Node{Name: name, Reason: parts[1], Comment: parts[2]}
			for word := range strings.SplitSeq(parts[0], "+") {
				shown.Flags = append(shown.Flags, slurm.Flag(word))
			}
			n := noderules.Node{NodeState: events.NodeState{Node: name, Partition: "p", Pool: "n"}}
			n.Observe(noderules.Reading{Now: a.host.Now(), NewWake: a.newWake}, shown, noderules.Hooks{})
			a.Nodes[name], nodes[name] = n, shown
		}
		a.take(delivery{Instructions: message})
		closed := a.closedByLimits(nodes)
		for name, n := range nodes {
			own, in := a.stepInput(name, nodes)
			if reason, pastLimit := closed[name]; pastLimit {
				in.Gating = noderules.Gating{ClosedFor: reason}
			}
			died := slices.ContainsFunc(message.Nodes, func(d events.Desire) bool {
				return d.Node == name && d.Wake == own.Wake && d.Instance == own.Instance && d.InstanceGone
			})
			step := own.Step(in).Update.State
			killsJob, liftsHold := n.Busy() && step == slurm.SetDown && !died, n.Reason == "mine" && step != ""
			if killsJob || liftsHold {
				t.Fatalf("%s, which is %s, is set to %s", name, states[name], step)
			}
		}
		for _, id := range noderules.Unused(a.suspects, nodes) {
			if id == "i-1" || id == "i-2" || id == "i-4" {
				t.Fatalf("%s is vouched unused", id)
			}
		}
	})
}

// Whatever the file holds, the memory is usable, and what is saved of it loads unchanged.
func FuzzStateFile(f *testing.F) {
	for _, seed := range []string{
		`{"format": 1, "epoch": 5, "nodes": {"n": {"wake": "w1", "power": "powered-up", "idle_at": "2030-01-02T03:04:05Z"}}, "evicted": {"7": 1}}`,
		`{"gates": {"p": {"limits": [{"awake": 1}]}}, "restarting": {"p": "DOWN"}}`, `{"nodes": null}`, `{"format": 2}`, `{"epo`, "",
	} {
		f.Add([]byte(seed))
	}
	path := filepath.Join(f.TempDir(), "agent.json")
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := os.WriteFile(path, data, 0o644); err != nil {
			t.Fatal(err)
		}
		var saved [2][]byte
		for i := range saved {
			file := &memoryFile{host: thisMachine{}, path: path}
			m, err := file.load()
			if m.Nodes == nil || m.Evicted == nil || m.Gates == nil || err != nil && (i > 0 || len(m.Nodes) > 0) {
				t.Fatalf("load %d gave %+v and the error %v", i+1, m, err)
			}
			if err := file.save(m); err != nil {
				t.Fatalf("what was loaded can't be saved: %v", err)
			}
			if saved[i], err = os.ReadFile(path); err != nil {
				t.Fatal(err)
			}
		}
		if !bytes.Equal(saved[0], saved[1]) {
			t.Fatalf("saved %s, and then %s", saved[0], saved[1])
		}
	})
}
