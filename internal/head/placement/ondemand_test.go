package placement_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/head/placement"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/hostlist"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// nodesOf makes a node of 4 CPUs for each description, as n1, n2 and so on. The pool is spot-then-on-demand.
// Every case also has s1, an idle node of a spot pool, whose rules are its own.
func nodesOf(descriptions ...string) (nodes []placement.Node) {
	pool := func(name string, purchase policy.Purchase) *placement.Pool {
		var p policy.Pool
		p.Purchase = purchase
		return &placement.Pool{WantsOnDemand: p.WantsOnDemand, Node: &slurmconf.Node{
			Origin: slurmconf.Origin{Partition: "p", Pool: name}, CPUs: 4, MemoryMiB: 4000, Features: []string{name},
			Layout: policy.Layout{Sockets: 1, CoresPerSocket: 4, ThreadsPerCore: 1},
		}}
	}
	add := func(name string, pool *placement.Pool, description string) {
		n := placement.Node{Pool: pool, Node: &noderules.Node{Market: lifecycle.Spot, NodeState: events.NodeState{
			Node: lifecycle.NodeName(name), Partition: "p", Power: events.PoweredUp, Wake: "w", Instance: "i-1",
		}}}
		for word := range strings.FieldsSeq(description) {
			map[string]func(){
				"idle":      func() {},
				"asleep":    func() { n.Power, n.Wake, n.Instance, n.Market = events.PoweredDown, "", "", "" },
				"fenced":    func() { n.Power = events.PoweringDown },
				"waking":    func() { n.Power, n.Instance, n.Market = events.PoweringUp, "", "" },
				"just":      func() { n.JustWoken = true },
				"for-it":    func() { n.Reclaims = 2 },
				"on-demand": func() { n.Market = lifecycle.OnDemand },
				"half":      func() { n.Busy, n.Shown.Load.CPUs = true, 2 },
				"full":      func() { n.Busy, n.Shown.Load.CPUs = true, 4 },
				"static":    func() { n.Static = true },
				"drained":   func() { n.Shown.Flags = []slurm.Flag{slurm.Drain} },
				"closed":    func() { n.Shown.Flags, n.Hold.By = []slurm.Flag{slurm.Drain}, events.HeldByNodewake },
				"held":      func() { n.Shown.Flags, n.Hold.By = []slurm.Flag{slurm.Drain}, events.HeldByAdmin },
			}[word]()
		}
		nodes = append(nodes, n)
	}
	own := pool("n", policy.SpotThenOnDemand)
	for i, description := range descriptions {
		add(fmt.Sprint("n", i+1), own, description)
	}
	add("s1", pool("s", policy.Spot), "idle")
	return nodes
}

func names(list string) []lifecycle.NodeName {
	expanded, _ := hostlist.Expand(list)
	return expanded
}

func describe(s placement.Steering) string {
	var words []string
	for _, u := range s.Updates {
		words = append(words, fmt.Sprintf("%s excludes %q", u.Job.ID, hostlist.Compress(u.Nodes)))
	}
	if len(s.Room) > 0 {
		words = append(words, "release "+hostlist.Compress(slices.Collect(maps.Keys(s.Room))))
	}
	if len(s.Wakes) > 0 {
		words = append(words, "launch "+hostlist.Compress(slices.Collect(maps.Keys(s.Wakes)))+" on-demand")
	}
	if slices.Contains(slices.Collect(maps.Values(s.Ready)), false) {
		words = append(words, "not yet")
	}
	return strings.Join(words, "; ")
}

func pendingJob(c *cluster, key, id string, nodes, cpus int) slurm.Request {
	r := c.request(key, nodes, cpus)
	r.ID = lifecycle.JobID(id)
	return r
}

func TestAJobIsKeptOffSpotNodes(t *testing.T) {
	wide := func(r *slurm.Request) { r.Needs.MinNodes, r.Needs.MaxNodes, r.Needs.CPUs = 2, 2, 2 }
	overdue := func(r *slurm.Request) { r.EligibleAt = r.EligibleAt.Add(-time.Hour) }
	for _, c := range []struct {
		name, nodes string
		change      func(*slurm.Request)
		want        string
	}{
		{"every kind of spot node", "idle,half,waking half,held,asleep", nil, `7 excludes "n[1-4]"`},
		{"no spot node", "on-demand full,waking for-it half,fenced,closed half,asleep", nil, "launch n2 on-demand"},
		{"its owner's list stays", "idle,asleep,asleep", func(r *slurm.Request) { r.Excluded = names("n2,x") }, `7 excludes "n[1-2],x"`},
		{"it runs", "idle,asleep", func(r *slurm.Request) { r.State = slurm.JobRunning }, ""},
		{"it needs the other pool", "idle,asleep", func(r *slurm.Request) { r.Needs.Constraint = "s" }, ""},
		{"a reservation may have only spot nodes", "idle,asleep", func(r *slurm.Request) { r.InReservation = true }, ""},
		{"a full pool, but its own node is coming back", "idle,fenced", nil, `7 excludes "n1"`},
		{"a budget or a pause is waited out", "idle,asleep closed", nil, `7 excludes "n1"`},
		{"room on an on-demand node", "idle,on-demand half", nil, `7 excludes "n1"`},
		{"no room there for a whole node", "idle,on-demand half", func(r *slurm.Request) { r.Needs.MayGetWholeNodes = true }, `7 excludes "n1"; release n1`},
		{"an idle node goes before a busy one", "full,idle,on-demand full", nil, `7 excludes "n[1-2]"; release n2`},
		{"the least busy goes", "full,half", nil, "release n2; not yet"},
		{"and once it is drained", "full,half drained", nil, `7 excludes "n1"; release n2`},
		{"a drain that is no longer needed", "drained,asleep", nil, `7 excludes "n1"`},
		{"a surviving node in a full pool", "idle,fenced", wide, "release n1; not yet"},
		{"it waits for a full on-demand node, and for a spot node to go", "static,half drained,on-demand full", wide, `7 excludes "n1"; release n2`},
		{"another job has just woken the last node", "full,just waking half", nil, `7 excludes "n1"; launch n2 on-demand`},
		{"or did so earlier", "static,waking half", nil, `7 excludes "n1"; release n2; not yet`},
		{"a node that it names", "idle,idle,asleep", func(r *slurm.Request) { r.Required = names("n2") }, `7 excludes "n1"; release n2; not yet`},
		{"static nodes stay, and it isn't left with none", "static,static full", nil, ""},
		{"a held job releases nothing", "idle,on-demand full", func(r *slurm.Request) { r.Priority = 0 }, `7 excludes "n1"`},
		{"after an hour it takes any node", "full,on-demand full", overdue, ""},
		{"unless it isn't waiting for nodes", "idle,asleep", overdue, `7 excludes "n1"`},
	} {
		t.Run(c.name, func(t *testing.T) {
			cluster := newCluster(t)
			job := pendingJob(cluster, "7", "7", 1, 1)
			if c.change != nil {
				c.change(&job)
			}
			nodes := nodesOf(strings.Split(c.nodes, ",")...)
			if got := describe(placement.Tallies{"7": {Reclaims: 2}}.Steer(cluster.Now, nodes, []slurm.Request{job})); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			if got := describe(placement.Tallies{"7": {Reclaims: 1}}.Steer(cluster.Now, nodes, []slurm.Request{job})); got != "" {
				t.Errorf("after one reclaim, got %q", got)
			}
		})
	}
}

func TestOnlyOurOwnExclusionsAreTakenBack(t *testing.T) {
	c, tallies := newCluster(t), placement.Tallies{"7": {Reclaims: 2}}
	job := pendingJob(c, "7", "7", 1, 1)
	for _, step := range []struct{ shown, nodes, want string }{
		{"n1", "idle,idle,asleep", `7 excludes "n[1-2]"`},
		{"n[1-2],x", "asleep,asleep,idle", `7 excludes "n[1,3],x"`}, // Its owner has added x.
		{"n[1-2],x", "asleep,asleep,asleep", `7 excludes "n1,x"`},   // The last update failed.
		{"n1,x", "asleep,asleep,asleep", ""},
		{"n[1-2],x", "asleep,asleep,asleep", ""}, // Now n2 is its owner's.
	} {
		job.Excluded = names(step.shown)
		if got := describe(tallies.Steer(c.Now, nodesOf(strings.Split(step.nodes, ",")...), []slurm.Request{job})); got != step.want {
			t.Errorf("%+v: got %q", step, got)
		}
	}
}

func TestJobsShareAReleasedNodeButComponentsDoNot(t *testing.T) {
	c := newCluster(t)
	nodes := nodesOf("idle", "idle", "idle", "on-demand full")
	for second, want := range map[string]int{"8": 1, "7+1": 2} {
		first := map[string]string{"8": "7", "7+1": "7+0"}[second]
		tallies := placement.Tallies{"7": {Reclaims: 2}}
		if second == "8" {
			tallies["8"] = tallies["7"]
		}
		s := tallies.Steer(c.Now, nodes, []slurm.Request{pendingJob(c, "7", first, 1, 1), pendingJob(c, "8", second, 1, 1)})
		if len(s.Room) != want || len(s.Updates) != 2 {
			t.Errorf("with %s: %s", second, describe(s))
		}
	}
}

func TestReclaimsAreCountedByTaskAndByWholeJob(t *testing.T) {
	tallies := placement.Tallies{}
	for _, leader := range []slurm.JobKey{"11", "11", "12", "20", "20", "20", "30"} {
		tallies.Count(leader)
	}
	waits := func(key, id, nodes string) slurm.Job {
		return slurm.Job{Key: slurm.JobKey(key), ID: lifecycle.JobID(id), State: slurm.JobConfiguring, Nodes: names(nodes)}
	}
	got := tallies.Waiting(placement.Waiting{"e": 2}, []slurm.Job{waits("11", "10_1", "a"), waits("12", "10_2", "a,b"), waits("13", "10_3", "c"), waits("21", "20+1", "d")})
	if diff := cmp.Diff(placement.Waiting{"a": 2, "b": 1, "c": 0, "d": 3, "e": 2}, got); diff != "" {
		t.Error(diff)
	}
	tallies.Forget([]slurm.Request{{Key: "11", ID: "10_1"}, {Key: "21", ID: "20+1"}}, func(key slurm.JobKey) bool { return key == "30" })
	if left := slices.Sorted(maps.Keys(tallies)); !slices.Equal(left, []slurm.JobKey{"11", "20", "30"}) {
		t.Errorf("left %v", left)
	}
}
