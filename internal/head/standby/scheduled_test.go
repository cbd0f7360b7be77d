package standby_test

import (
	"testing"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func TestWhichNodesABeginTimeWakes(t *testing.T) {
	edit := func(c change) []change { return []change{c} }
	for name, c := range map[string]struct {
		job   []change
		woken []string
	}{
		"the cheapest pool":  {nil, []string{"p-a-1"}},
		"a constraint":       {edit(in("b")), []string{"p-b-1"}},
		"the pool that fits": {edit(cpus(8)), []string{"p-huge-1"}},
		"no pool fits":       {edit(cpus(99)), nil},
		"tasks share nodes":  {edit(func(j *slurm.ForecastJob) { j.Tasks = 3 }), []string{"p-a-1", "p-a-2"}},
		"whole nodes":        {edit(func(j *slurm.ForecastJob) { j.Tasks, j.WholeNodes = 2, true }), []string{"p-a-1", "p-a-2"}},
		"memory":             {edit(func(j *slurm.ForecastJob) { j.Tasks, j.Needs.MemoryPerNode = 2, 3000 }), []string{"p-a-1", "p-a-2"}},
		"an array's limit":   {edit(func(j *slurm.ForecastJob) { j.Tasks, j.TasksAtOnce = 500, 2 }), []string{"p-a-1"}},
		"its licences":       {[]change{licensed, func(j *slurm.ForecastJob) { j.Tasks = 500 }}, []string{"p-a-1", "p-a-2"}},
		"no pool over the price limit": {
			edit(func(j *slurm.ForecastJob) { j.Tasks = 500 }), []string{"p-a-1", "p-a-2", "p-a-3", "p-a-4", "p-b-1", "p-b-2", "p-b-3", "p-b-4"},
		},
		"as many nodes as its tasks need": {edit(func(j *slurm.ForecastJob) { j.Needs.CPUs, j.Needs.MaxNodes = 5, 0 }), []string{"p-a-1", "p-a-2", "p-a-3"}},
		"more nodes than there are":       {edit(func(j *slurm.ForecastJob) { j.Needs.MinNodes, j.Needs.MaxNodes = 5, 5 }), nil},
		"--nodelist":                      {edit(func(j *slurm.ForecastJob) { j.Required = []lifecycle.NodeName{"p-b-3"} }), []string{"p-b-3"}},
		"more nodes than its --nodelist": {edit(func(j *slurm.ForecastJob) {
			j.Required, j.Needs.CPUs, j.Needs.MaxNodes = []lifecycle.NodeName{"p-b-3"}, 4, 0
		}), []string{"p-b-1", "p-b-3"}},
		"a range of nodes":              {edit(func(j *slurm.ForecastJob) { j.Needs.MaxNodes = 2 }), []string{"p-a-1", "p-a-2"}},
		"--mem=0":                       {edit(func(j *slurm.ForecastJob) { j.Tasks, j.AllMemory = 2, true }), []string{"p-a-1", "p-a-2"}},
		"--exclude":                     {edit(func(j *slurm.ForecastJob) { j.Excluded = []lifecycle.NodeName{"p-a-1"} }), []string{"p-a-2"}},
		"a partition of the site's too": {edit(func(j *slurm.ForecastJob) { j.Partitions = []string{"p", "own"} }), nil},
		"a constraint that isn't plain": {edit(in("[a|b]")), nil},
		"held":                          {edit(func(j *slurm.ForecastJob) { j.Upcoming = false }), nil},
		"a dependency too":              {edit(after("afterok:9")), nil},
		"the delay after a requeue":     {edit(func(j *slurm.ForecastJob) { j.Restarts = 1 }), nil},
		"a recurring job":               {edit(func(j *slurm.ForecastJob) { j.Restarts, j.SubmittedAt = 1, j.BeginAt.Add(-time.Hour) }), []string{"p-a-1"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "", "")
			r.licences = map[string]int{"sim": 3}
			r.submit("1", append([]change{r.begins(200)}, c.job...)...)
			var story []string
			for _, node := range c.woken {
				story = append(story, "98 wake "+node+" begin-time 1")
			}
			r.want(199, story...)
		})
	}
}

func TestABeginTimeIsPromptedAndAJobThatNeverStartsCostsLittle(t *testing.T) {
	r := newRig(t, `"idle_timeout": "5s",`, "")
	r.submit("1", r.begins(200))
	r.want(1000, "98 wake p-a-1 begin-time 1", "200 prompt 1", "230 release p-a-1")
}

func TestABeginTimeThatKeepsMovingGetsOneWake(t *testing.T) {
	r := newRig(t, `"idle_timeout": "5s",`, "")
	r.submit("1")
	for now := 0; now < 1000; now += 50 {
		r.change("1", r.begins(now+100))
		r.runUntil(now + 50)
	}
	r.want(1000, "0 wake p-a-1 begin-time 1", "130 release p-a-1")
}

func TestACancelledJobsNodeRunsItsIdleTimeout(t *testing.T) {
	r := newRig(t, `"idle_timeout": "5s",`, "")
	r.submit("1", r.begins(200))
	r.want(150, "98 wake p-a-1 begin-time 1")
	r.cancel("1")
	r.want(300, "203 release p-a-1")
}

func TestNothingIsWokenThatMayNotBe(t *testing.T) {
	for name, prepare := range map[string]func(*rig){
		"closed":        func(r *rig) { r.nodes["p-a-1"].closed = true },
		"short of room": func(r *rig) { r.view.ShortOfRoom = map[string]bool{"p": true} },
		"old listing":   func(r *rig) { r.view.JobsStale = true },
		"partition down": func(r *rig) {
			r.limits.Stopped = true
			r.SetBookings([]slurm.Booking{{Name: "class", Nodes: []lifecycle.NodeName{"p-b-1"}, StartAt: r.at(250), EndAt: r.at(900), ForJobs: true}})
		},
		"over MaxTime": func(r *rig) { r.limits.MaxTime = 59 * time.Second },
		"maintenance": func(r *rig) {
			r.SetBookings([]slurm.Booking{{Name: "works", Nodes: []lifecycle.NodeName{"p-a-1"}, StartAt: r.at(250), EndAt: r.at(900)}})
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "", "")
			prepare(r)
			r.submit("1", r.begins(200), limit(60), func(j *slurm.ForecastJob) { j.Required = []lifecycle.NodeName{"p-a-1"} })
			r.want(400, "200 prompt 1")
		})
	}
	r := newRig(t, "", `"wake_ahead": "off",`)
	r.submit("1", r.begins(200))
	r.want(199)
}

func TestRoomOnANodeThatIsUpIsUsed(t *testing.T) {
	for runsFor, story := range map[int][]string{150: nil, 250: {"98 wake p-a-2 begin-time 2"}} {
		r := newRig(t, "", "")
		r.submit("1", r.runsOn("p-a-1"), limit(runsFor))
		r.submit("2", r.begins(200), cpus(2))
		r.want(140, story...)
	}
}

func TestStaggeredJobsShareANodeOnceTheyAreKnownToBeShort(t *testing.T) {
	r := newRig(t, "", "")
	r.ranFor("check", 3, limit(3600), r.begins(1))
	for i, key := range []string{"1", "2", "3"} {
		r.submit(key, named("check"), cpus(2), limit(3600), r.begins(200+5*i))
	}
	r.want(199, "98 wake p-a-1 begin-time 1")
}

func TestAnIdleNodeIsKeptOnlyIfThatSavesABoot(t *testing.T) {
	for begins, story := range map[int][]string{
		160: {"160 prompt 2", "190 release p-a-1"},
		400: {"61 release p-a-1", "298 wake p-a-1 begin-time 2", "400 prompt 2"},
	} {
		r := newRig(t, `"idle_timeout": "60s",`, "")
		r.submit("1", r.runsOn("p-a-1"))
		r.runUntil(1)
		r.cancel("1")
		r.submit("2", r.begins(begins))
		r.want(410, story...)
	}
}

func TestAMultiNodeJobsNodesLaunchTogether(t *testing.T) {
	r := newRig(t, "", "")
	r.submit("1", r.begins(100), func(j *slurm.ForecastJob) { j.Needs.MinNodes, j.Needs.MaxNodes = 2, 2 })
	r.want(2, "0 wake p-a-1 begin-time 1", "0 wake p-a-2 begin-time 1")
	nodes := map[lifecycle.NodeName]noderules.Node{"p-a-1": r.nodes["p-a-1"].Node, "p-a-2": r.nodes["p-a-2"].Node}
	noderules.FormFleets(nodes, noderules.Queue{})
	if first := nodes["p-a-1"]; first.Fleet.Nodes != "p-a-[1-2]" || first.Job != (events.Job{ID: "1", Nodes: 2}) {
		t.Errorf("the first node has the fleet %+v and the job %+v", first.Fleet, first.Job)
	}
}

func TestAReservationsNodesIdleFromItsStart(t *testing.T) {
	r := newRig(t, `"idle_timeout": "60s",`, "")
	r.SetBookings([]slurm.Booking{{Name: "class", Nodes: []lifecycle.NodeName{"p-b-2", "own-1"}, StartAt: r.at(300), EndAt: r.at(9000), ForJobs: true}})
	r.submit("1", func(j *slurm.ForecastJob) { j.Reservation = "class" })
	r.want(9000, "198 wake p-b-2 reservation class", "300 prompt 1", "360 release p-b-2")
}

func TestAWindowsNodesAreUpAsItOpens(t *testing.T) {
	const window = `"static_nodes": 1, "schedules": [{"from": "07:10", "to": "07:20", "static_nodes": 2, "spare_nodes": 3}],`
	r := newRig(t, `"idle_timeout": "1s",`, window)
	r.want(1300, "0 wake p-a-1", "498 wake p-a-2 window", "498 wake p-a-3 spare", "1200 release p-a-2", "1200 release p-a-3")

	r = newRig(t, `"wake_ahead": "off",`, window)
	r.want(601, "0 wake p-a-1", "600 wake p-a-2", "600 wake p-a-3 spare")
}

func TestTheLeadFollowsTheLatestStartUps(t *testing.T) {
	r := newRig(t, "", "")
	for i, seconds := range []int{500, 500, 20, 30, 20, 400, 20, 20, 40, 20, 20} {
		n := noderules.Node{NodeState: events.NodeState{Partition: "p", Pool: "a", ResumedAt: r.at(i + 1 - seconds), RegisteredAt: r.at(i + 1)}}
		r.NoteStartUp(&n)
		r.NoteStartUp(&n)
	}
	r.submit("1", r.begins(200))
	r.turn()
	if next := r.plan.LookAgainAt; !next.After(r.now) || next.After(r.at(158)) {
		t.Errorf("the plan is to look again at %s", next)
	}
	r.want(199, "158 wake p-a-1 begin-time 1")
}

func TestAStartUpThroughAnOutageSetsNoLead(t *testing.T) {
	r := newRig(t, "", "")
	r.NoteStartUp(&noderules.Node{NodeState: events.NodeState{Partition: "p", Pool: "a", ResumedAt: r.at(-20_000), RegisteredAt: r.at(1)}})
	r.submit("1", r.begins(5000))
	r.want(4999, "4898 wake p-a-1 begin-time 1")
}
