package noderules

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

type namedNodes = map[lifecycle.NodeName]Node

// wokenNodes has four nodes of pool a and one of pool b, which have all just been resumed.
func wokenNodes() namedNodes {
	nodes := namedNodes{}
	for _, name := range []lifecycle.NodeName{"p-a-1", "p-a-2", "p-a-3", "p-a-4", "p-b-1"} {
		nodes[name] = Node{NodeState: events.NodeState{Node: name, Partition: "p", Pool: string(name[2]), Power: events.PoweringUp, Wake: "w", Busy: true}}
	}
	return nodes
}

func waitingOn(id lifecycle.JobID, nodes ...lifecycle.NodeName) slurm.Job {
	return slurm.Job{Key: slurm.JobKey(id), ID: id, State: slurm.JobConfiguring, Nodes: nodes}
}

func formFleets(nodes namedNodes, jobs ...slurm.Job) map[lifecycle.NodeName]events.Fleet {
	q := NewQueue(jobs, nil, func(name lifecycle.NodeName) bool { return nodes[name].Instance != "" })
	for name, n := range nodes {
		n.ObserveQueue(q, time.Time{})
		nodes[name] = n
	}
	FormFleets(nodes, q)
	fleets := map[lifecycle.NodeName]events.Fleet{}
	for name, n := range nodes {
		if n.Fleet != (events.Fleet{}) {
			fleets[name] = n.Fleet
		}
	}
	return fleets
}

func TestAFleetIsAJobsNodesInOnePool(t *testing.T) {
	withheld := wokenNodes()
	n := withheld["p-a-3"]
	n.Withheld = "its job fits a cheaper pool"
	withheld["p-a-3"] = n

	for name, got := range map[string]map[lifecycle.NodeName]events.Fleet{
		"two pools":       formFleets(wokenNodes(), waitingOn("7", "p-a-1", "p-a-2", "p-b-1"), waitingOn("8", "p-a-3")),
		"heterogeneous":   formFleets(wokenNodes(), waitingOn("7+0", "p-a-1"), waitingOn("7+1", "p-a-2")),
		"one is withheld": formFleets(withheld, waitingOn("7", "p-a-1", "p-a-2", "p-a-3")),
	} {
		id := got["p-a-1"].ID
		want := map[lifecycle.NodeName]events.Fleet{"p-a-1": {ID: id, First: "p-a-1", Nodes: "p-a-[1-2]"}, "p-a-2": {ID: id, First: "p-a-1"}}
		if diff := cmp.Diff(want, got); diff != "" || id == "" {
			t.Errorf("%s: id %q, and (-want +got):\n%s", name, id, diff)
		}
	}
}

func TestAFleetsIDChangesWithAWakeAndNotWithAnInstance(t *testing.T) {
	nodes, job := wokenNodes(), waitingOn("7", "p-a-1", "p-a-2")
	first := formFleets(nodes, job)["p-a-2"].ID
	n := nodes["p-a-1"]
	n.Instance = "i-1"
	nodes["p-a-1"] = n
	if got := formFleets(nodes, job)["p-a-2"].ID; got != first {
		t.Errorf("an instance changed the id from %s to %s", first, got)
	}
	n.Wake = "another"
	nodes["p-a-1"] = n
	if got := formFleets(nodes, job)["p-a-2"].ID; got == first {
		t.Errorf("the id is still %s, so the cloud would count a record of the old wake", got)
	}
}

func TestAFleetAwaitsNodesThatSlurmHasYetToResume(t *testing.T) {
	nodes, job := wokenNodes(), waitingOn("7", "p-a-1", "p-a-2", "p-a-3")
	resumed := nodes["p-a-3"]
	nodes["p-a-3"] = Node{NodeState: events.NodeState{Node: "p-a-3", Partition: "p", Pool: "a", Power: events.PoweredDown}}
	awaits := events.Fleet{Awaits: "Slurm has yet to resume the other nodes of job 7"}
	if diff := cmp.Diff(map[lifecycle.NodeName]events.Fleet{"p-a-1": awaits, "p-a-2": awaits}, formFleets(nodes, job)); diff != "" {
		t.Error(diff)
	}
	nodes["p-a-3"] = resumed
	if got := formFleets(nodes, job)["p-a-1"]; got.Awaits != "" || got.Nodes != "p-a-[1-3]" {
		t.Errorf("once all are resumed, the fleet is %+v", got)
	}
}

func TestNodesThatAwaitedAFleetDoNotLaunchOnceItsJobHasLeft(t *testing.T) {
	for name, job := range map[string]slurm.Job{
		"one was resumed":  waitingOn("7", "p-a-1", "p-a-3"),
		"two were resumed": waitingOn("7", "p-a-1", "p-a-2", "p-a-3"),
	} {
		nodes := wokenNodes()
		nodes["p-a-3"] = Node{NodeState: events.NodeState{Node: "p-a-3", Partition: "p", Pool: "a", Power: events.PoweredDown}}
		awaiting := formFleets(nodes, job)
		if diff := cmp.Diff(awaiting, formFleets(nodes)); diff != "" {
			t.Errorf("%s: the job was cancelled, and its nodes may launch:\n%s", name, diff)
		}
		if got := formFleets(nodes, waitingOn("8", "p-a-1"))["p-a-1"]; got != (events.Fleet{}) {
			t.Errorf("%s: another job has the node, whose fleet is %+v", name, got)
		}
	}
}

func TestALaunchWaitsOnlyAWhileForItsJobToBeKnown(t *testing.T) {
	n := wokenNodes()["p-a-1"]
	if n.MissQueue(0); n.Fleet.Awaits == "" {
		t.Error("a node with an unknown job may launch at once")
	}
	if n.MissQueue(jobKnownWithin); n.Fleet.Awaits != "" {
		t.Error("a node waits for ever if Slurm never lists its jobs")
	}
}

func TestANodeStaysInTheFleetOfTheJobThatGotItFirst(t *testing.T) {
	older, woke := waitingOn("1", "p-a-2", "p-b-1"), waitingOn("2", "p-a-1", "p-a-2")
	woke.StartedAt, older.StartedAt = time.Unix(100, 0), time.Unix(160, 0)
	if fleets := formFleets(wokenNodes(), older, woke); fleets["p-a-1"].Nodes != "p-a-[1-2]" {
		t.Errorf("the fleets are %v", fleets)
	}
}
