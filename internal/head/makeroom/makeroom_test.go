package makeroom_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/makeroom"
	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// partition has nodes s-1 to s-6 of 2 CPUs at 1 USD, and l-1 to l-3 of 8 CPUs at 3 USD.
type partition struct {
	file   slurmconf.File
	gate   events.Gate
	states map[lifecycle.NodeName]string
	queue  makeroom.Queue
	now    time.Time
}

// newPartition takes the states of the nodes that aren't asleep, as in "s-1:busy s-2:idle,static".
func newPartition(tb testing.TB, budget float64, states string) *partition {
	tb.Helper()
	file, err := slurmconf.Read([]byte("NodeName=s-[1-6] CPUs=2 RealMemory=99 Features=s\nNodeName=l-[1-3] CPUs=8 RealMemory=99 Features=l\n"))
	if err != nil {
		tb.Fatal(err)
	}
	p := &partition{file: file, now: time.Unix(1e9, 0), states: map[lifecycle.NodeName]string{}}
	p.gate = events.Gate{At: p.now, Budget: events.Budget{MaxHourlyUSD: budget, NodeUSD: map[string]float64{"s": 1, "l": 3}}}
	awake, room := map[string]int{}, budget
	for item := range strings.FieldsSeq(states) {
		name, state, _ := strings.Cut(item, ":")
		p.states[lifecycle.NodeName(name)] = state
		if !slices.Contains([]string{"waits", "withheld", "sold-out"}, state) {
			awake[name[:1]]++
			room -= p.gate.Budget.NodeUSD[name[:1]]
		}
	}
	for _, pool := range []string{"s", "l"} {
		more := int(max(0, room) / p.gate.Budget.NodeUSD[pool])
		p.gate.Limits = append(p.gate.Limits, events.Limit{Pools: []string{pool}, Awake: awake[pool] + more, Reason: "budget"})
	}
	return p
}

func (p *partition) member(i int) (noderules.Node, noderules.Input) {
	name := p.file.Names[i]
	words := strings.Split(p.states[name], ",")
	n := noderules.Node{NodeState: events.NodeState{Node: name, Pool: string(name[:1]), Power: events.PoweredUp, Wake: "w", Instance: "i"}}
	in := noderules.Input{Now: p.now, Gating: noderules.Gating{Open: true, Static: slices.Contains(words, "static")}}
	n.Kept = slices.Contains(words, "kept")
	switch words[0] {
	case "":
		n.Power, n.Wake, n.Instance = events.PoweredDown, "", ""
	case "busy":
		in.Shown.InUse, in.Shown.Load.CPUs = true, p.file.Nodes[name].CPUs
	case "half":
		in.Shown.InUse, in.Shown.Load.CPUs = true, p.file.Nodes[name].CPUs/2
	case "going":
		n.Power = events.PoweringDown
	case "held":
		n.Hold.By = events.HeldByAdmin
	case "sick":
		n.Hold.By = events.HeldBySlurm
	case "sold-out":
		in.Shown.InUse = true
		n.Power, n.Instance, n.Requeueable, n.Shortage = events.PoweringUp, "", true, "no capacity"
	case "withheld":
		n.Withheld = "its job fits a cheaper pool"
		fallthrough
	case "waits":
		in.Shown.InUse = true
		n.Power, n.Instance, n.Job.ID, n.ResumedAt = events.PoweringUp, "", "srun", p.now.Add(-time.Minute)
	}
	return n, in
}

func (p *partition) spending() *makeroom.Spending {
	return makeroom.NewSpending(p.gate, p.file.Nodes, len(p.file.Names), p.member)
}

func (p *partition) read(jobs ...*slurm.RankedJob) map[lifecycle.JobID]string {
	return p.queue.Read(jobs, p.spending(), p.now)
}

// decide spells out the nodes' parts, and the limits that differ from the gate's.
func (p *partition) decide() string {
	d := p.queue.Decide(p.spending(), p.now)
	var words []string
	for _, name := range p.file.Names {
		if room := d.Room(name); room.Part != "" {
			words = append(words, fmt.Sprint(name, ":", room.Part))
		}
	}
	for _, gates := range p.gate.Limits {
		if limit, _ := d.Limit(p.gate, gates.Pools[0]); limit.Awake != gates.Awake {
			words = append(words, fmt.Sprint(gates.Pools[0], "<=", limit.Awake))
		}
	}
	return strings.Join(words, " ")
}

func job(id string, nodes, cpusEach int, changes ...func(*slurm.RankedJob)) *slurm.RankedJob {
	j := &slurm.RankedJob{WaitsFor: slurm.WaitsForNodes, Claim: slurm.Claim{
		Key: slurm.JobKey(id), ID: lifecycle.JobID(id), Pending: true,
		Needs: slurm.Needs{MinNodes: nodes, MaxNodes: nodes, CPUs: nodes * cpusEach, CPUsPerNode: cpusEach},
	}}
	for _, change := range changes {
		change(j)
	}
	return j
}

func waitsFor(w slurm.Wait) func(*slurm.RankedJob) {
	return func(j *slurm.RankedJob) { j.WaitsFor = w }
}

func together(j *slurm.RankedJob) { j.ID = "7+" + j.ID }

func onSmall(j *slurm.RankedJob) { j.Needs.Constraint = "s" }

func TestWhoMakesRoom(t *testing.T) {
	type jobs = []*slurm.RankedJob
	large, small := job("large", 1, 8), job("small", 1, 1, onSmall)
	for _, c := range []struct {
		name   string
		budget float64
		states string
		jobs   jobs
		want   string
	}{
		{"no job waits", 4, "s-1:idle s-2:idle", nil, ""},
		{"only as many idle nodes leave as it takes", 4, "s-1:idle s-2:idle s-3:busy", jobs{large}, "s-1:leaves s-2:leaves s<=3"},
		{"the rest stay", 5, "s-1:idle s-2:idle s-3:idle", jobs{large}, "s-1:leaves s<=3"},
		{"room that is on its way counts", 4, "s-1:going s-2:idle", jobs{large}, "s<=2"},
		{"busy nodes take no new job if idle ones aren't enough", 3, "s-1:idle s-2:busy s-3:half", jobs{large}, "s-1:leaves s-2:waits s-3:waits"},
		{"the room is the job's once it is there", 4, "", jobs{large}, "l-1:opens s<=1"},
		{"static and kept nodes make none", 5, "s-1:idle,static s-2:idle,kept s-3:busy", jobs{large}, "s-3:waits s<=3"},
		{"a job that kept nodes shut out blocks no other", 3, "s-1:idle,kept s-2:held", jobs{large, small}, ""},
		{"a job behind an earlier one waits its turn", 3, "s-1:busy s-2:busy s-3:busy", jobs{small, large}, ""},
		{"a job that Slurm can put on a busy node later is left to Slurm", 3, "l-1:busy", jobs{large}, ""},
		{"unless an idle node can make room now", 6, "l-1:busy s-1:idle", jobs{large}, "s-1:leaves s<=1"},
		{"a multi-node job's nodes open together", 3, "s-1:idle s-2:going", jobs{job("wide", 3, 2, onSmall)}, "s-1:waits s<=2"},
		{"it keeps its own idle nodes", 5, "s-1:idle l-1:idle", jobs{job("wide", 3, 2, onSmall)}, "s-1:waits l-1:leaves s<=1"},
		{"a job that can spread takes the cheapest nodes", 3, "", jobs{job("any", 1, 1, func(j *slurm.RankedJob) {
			j.Needs.CPUs, j.Needs.MaxNodes = 8, 0
		})}, "l-1:opens s<=0"},
		{"a node that --nodelist names opens", 1, "", jobs{job("named", 1, 1, func(j *slurm.RankedJob) {
			j.Required = []lifecycle.NodeName{"s-5"}
		})}, "s-5:opens"},
		{"an excluded node makes room", 1, "s-1:idle", jobs{job("picky", 1, 1, func(j *slurm.RankedJob) {
			j.Excluded = []lifecycle.NodeName{"s-1"}
		})}, "s-1:leaves"},
		{"held, limited and later jobs get none", 3, "s-1:idle", jobs{
			job("held", 1, 8, waitsFor(slurm.WaitsForOther)), job("limited", 1, 8, waitsFor(slurm.WaitsForLimit)), job("later", 1, 8, waitsFor(slurm.WaitsForBegin)),
		}, ""},
		{"a multi-node job that was sent back keeps its room", 3, "", jobs{job("wide", 2, 2, waitsFor(slurm.WaitsForBegin), func(j *slurm.RankedJob) {
			j.Restarts, j.EligibleAt = 1, time.Unix(1e9+100, 0)
		})}, "s<=1 l<=0"},
		{"a job that never fits blocks no other", 3, "s-1:idle", jobs{job("huge", 2, 8), large}, "s-1:leaves s<=1"},
		{"a wake that waits comes before any pending job", 4, "l-1:waits s-1:idle s-2:busy", jobs{small}, "s-1:leaves s<=2"},
		{"it has busy nodes drained too", 3, "l-1:waits s-1:busy", nil, "s-1:waits s<=1"},
		{"its room is kept until the cloud looks", 4, "l-1:waits", nil, "s<=1"},
		{"a withheld wake takes no room from the pool that its job waits for", 3, "l-1:withheld s-1:busy", nil, "l<=1"},
		{"nor does one that waits out a shortage", 4, "l-1:sold-out s-1:idle s-2:busy", jobs{job("two", 2, 2, onSmall)}, "s-3:opens l<=1"},
		{"a sick node that is kept makes no room", 3, "s-1:sick,kept s-2:idle", jobs{large}, ""},
		{"a heterogeneous job gets room for all its components", 4, "s-1:idle s-2:idle s-3:idle", jobs{
			job("0", 1, 1, together), job("1", 1, 8, together),
		}, "s-1:waits s-2:leaves s-3:leaves s<=3"},
		{"and none while one is held", 4, "s-1:idle s-2:idle", jobs{job("0", 1, 8, together), job("1", 1, 1, together, waitsFor(slurm.WaitsForOther))}, ""},
		{"a job that can spread mixes sizes", 5, "", jobs{job("any", 1, 1, func(j *slurm.RankedJob) {
			j.Needs.CPUs, j.Needs.MaxNodes = 12, 0
		})}, "s-1:opens s-2:opens l-1:opens s<=2"},
		{"one that never fits takes up no limit", 3, "l-1:waits s-1:waits s-2:idle", nil, "s<=4 l<=1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := newPartition(t, c.budget, c.states)
			p.read(c.jobs...)
			if got := p.decide(); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestNoRoomIsMadeForASoldOutPool(t *testing.T) {
	p := newPartition(t, 3, "s-1:idle")
	p.gate.Budget.Closed = []string{"l"}
	if never, got := p.read(job("large", 1, 8)), p.decide(); got != "" || len(never) > 0 {
		t.Errorf("got %q and %v, want nothing", got, never)
	}
}

func TestWhoCanNeverFit(t *testing.T) {
	p := newPartition(t, 3, "s-1:idle,static s-2:idle,kept s-3:waits l-2:waits")
	never := p.read(job("large", 1, 8), job("three", 3, 2), job("four", 4, 2), job("no such node", 1, 64))
	const start = "nodewake: max_hourly_usd (3) can never pay for this job: its nodes count as "
	want := fmt.Sprint(map[string]string{
		"large": start + "3.000, and static nodes as 1.000 USD an hour",
		"four":  start + "3.000, and static nodes as 1.000 USD an hour",
		"srun":  start + "4.000, and static nodes as 1.000 USD an hour",
	})
	if got := fmt.Sprint(never); got != want {
		t.Errorf("got %s\nwant %s", got, want)
	}
}

func TestAJobThatIsOvertakenHasNodesDrained(t *testing.T) {
	for planned, want := range map[bool]string{false: "l-1:waits", true: ""} {
		p := newPartition(t, 3, "l-1:half")
		large := job("large", 1, 8, func(j *slurm.RankedJob) { j.Planned = planned })
		p.read(large)
		if got := p.decide(); got != "" {
			t.Errorf("before any job overtook it, got %q", got)
		}
		p.now = p.now.Add(time.Minute)
		p.read(large, &slurm.RankedJob{StartedAt: p.now})
		if got := p.decide(); got != want {
			t.Errorf("with planned %v, got %q, want %q", planned, got, want)
		}
	}
}

func TestAJobThatDoesNotStartGivesUpItsRoom(t *testing.T) {
	p := newPartition(t, 3, "")
	p.read(job("large", 1, 8))
	for _, step := range []struct {
		after time.Duration
		want  string
	}{{0, "l-1:opens s<=0"}, {3 * time.Minute, "l-1:opens s<=0"}, {time.Second, ""}, {time.Hour, "l-1:opens s<=0"}} {
		p.now = p.now.Add(step.after)
		p.read(job("large", 1, 8))
		if got := p.decide(); got != step.want {
			t.Errorf("after %s more, got %q, want %q", step.after, got, step.want)
		}
	}
}

func TestAJobWhoseNodesStayedClosedSoonGetsRoomAgain(t *testing.T) {
	p := newPartition(t, 3, "")
	p.gate.Limits[1].Awake = 0 // The gate that opens the large nodes was lost.
	for _, step := range []struct {
		after time.Duration
		want  string
	}{{0, "s<=0"}, {3 * time.Minute, "s<=0"}, {time.Second, ""}, {10 * time.Minute, "s<=0"}} {
		p.now = p.now.Add(step.after)
		p.read(job("large", 1, 8))
		if got := p.decide(); got != step.want {
			t.Errorf("after %s more, got %q, want %q", step.after, got, step.want)
		}
	}
}

func TestALimitThatSlurmHidesAgainIsRemembered(t *testing.T) {
	p := newPartition(t, 3, "s-1:idle")
	p.read(job("large", 1, 8))
	p.decide()
	p.read(job("large", 1, 8, waitsFor(slurm.WaitsForLimit)))
	p.read(job("large", 1, 8))
	if got := p.decide(); got != "" {
		t.Errorf("got %q, want nothing", got)
	}
}

func BenchmarkLongQueue(b *testing.B) {
	p := newPartition(b, 3, "s-1:busy s-2:idle,kept")
	jobs := make([]*slurm.RankedJob, 50_000)
	for i := range jobs {
		jobs[i] = job(fmt.Sprint(i), 1, 8, func(j *slurm.RankedJob) { j.Needs.MemoryPerNode = i % 90 })
	}
	b.Run("read", func(b *testing.B) {
		for b.Loop() {
			p.read(jobs...)
		}
	})
	b.Run("decide", func(b *testing.B) {
		for b.Loop() {
			p.decide()
		}
	})
}

func TestRoomIsOwedUntilTheJobItWasMadeForHasStarted(t *testing.T) {
	p := newPartition(t, 6, "l-1:busy s-1:idle")
	large := job("large", 1, 8)
	p.read(large)
	p.decide()
	after := newPartition(t, 5, "l-1:busy")
	p.gate, p.states = after.gate, after.states
	if p.read(large); p.decide() != "" || !p.queue.OwesRoom() {
		t.Errorf("once the job is left to Slurm, the decision is %q, and OwesRoom %t", p.decide(), p.queue.OwesRoom())
	}
	if p.read(); p.queue.OwesRoom() {
		t.Error("room is owed to a job that has gone")
	}
}
