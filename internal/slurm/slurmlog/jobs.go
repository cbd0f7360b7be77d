package slurmlog

import (
	"slices"
	"strconv"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

// jobID is a job, an array's task or a heterogeneous job's component.
type jobID struct {
	number, part uint32
	// separator is '_' before a task, '+' before a component, and else 0.
	separator uint32
}

// parseJobID reads "7", "7_3" or "7+1", and ignores the "(10)" that may follow.
func parseJobID(b []byte) (id jobID, ok bool) {
	number, rest, ok := cutNumber(b)
	id.number = uint32(number)
	if ok && (hasPrefix(rest, "_") || hasPrefix(rest, "+")) {
		id.separator = uint32(rest[0])
		number, _, ok = cutNumber(rest[1:])
		id.part = uint32(number)
	}
	return id, ok
}

// printed is the id as squeue shows it.
func (id jobID) printed() lifecycle.JobID {
	text := strconv.AppendUint(nil, uint64(id.number), 10)
	if id.separator != 0 {
		text = strconv.AppendUint(append(text, byte(id.separator)), uint64(id.part), 10)
	}
	return lifecycle.JobID(text)
}

const keptSubmissions = 1 << 16

// submission is what is known of a job number, and so of a whole array.
type submission struct {
	number uint32
	at     instant
	// allocated says that the log has an allocation of the job, or of one of its tasks.
	allocated bool
	// cancelled is shared by the array's tasks that are allocated so far, since one scancel ends them all.
	cancelled *bool
}

// job is one allocation. A requeued job gets a new one.
type job struct {
	id        jobID
	partition string
	nodes     []*node
	clock     *clock
	// claims counts the nodes that still have a claim of this job.
	claims int

	submittedAt, allocatedAt, startedAt instant
	allocatedStep, startedStep          int64
	// waited says that the job waited for nodes. woke says that Slurm logged that they were powering up.
	waited, woke bool
	// resumed says that the log names one of the job's nodes as waking.
	resumed bool
	// exited and aborted record the events of those names.
	exited, aborted bool
	allCancelled    *bool
	// evictedAt is when the failure of one of its nodes ended it.
	evictedAt instant
}

func (j *job) ended() bool {
	return j.exited || j.aborted || (j.allCancelled != nil && *j.allCancelled)
}

func (t *tracker) submission(id jobID) *submission {
	return &t.submissions[id.number%keptSubmissions]
}

func (t *tracker) allocate() {
	e := t.now
	t.end(e.job, aborted) // The job may have been requeued without a line.
	j := &job{
		id: e.job, partition: t.partition(e.text), nodes: t.nodesIn(e.nodes), clock: e.clock,
		allocatedAt: e.at, allocatedStep: t.step,
	}
	s := t.submission(e.job)
	if s.number != e.job.number || s.at > e.at {
		*s = submission{number: e.job.number}
	}
	j.submittedAt, s.allocated = s.at, true
	if j.submittedAt == 0 && len(e.text) == 0 {
		j.submittedAt = e.at // An srun that doesn't queue has one line for submission and allocation.
	}
	if e.job.separator != 0 {
		if s.cancelled == nil {
			s.cancelled = new(false)
		}
		j.allCancelled = s.cancelled
	}
	for _, n := range j.nodes {
		t.visit(n)
		t.claim(n, j)
	}
	if j.claims > 0 {
		t.jobs[j.id] = j
	}
}

// partition shares one string among a partition's jobs.
func (t *tracker) partition(text []byte) string {
	name, known := t.partitions[string(text)]
	if !known {
		const most = 4096
		name = printable(text)
		if len(t.partitions) < most {
			t.partitions[name] = name
		}
	}
	return name
}

// configure handles the end of a job's CONFIGURING state, which is the job's start.
func (t *tracker) configure() {
	e := t.now
	j := t.jobs[e.job]
	if j != nil {
		for _, n := range j.nodes {
			t.visit(n)
		}
	}
	if j != nil && j.claims > 0 {
		j.start(e, t.step)
		t.markNodesUp(j)
	} else if e.kind != configured {
		t.matchUnknownJob()
	}
}

// start records the job's start. A line about waiting for nodes overrules an earlier one about a prolog,
// except that Slurm logs poweredUp right after the line that it explains.
func (j *job) start(e *event, step int64) {
	laterPowerUp := e.kind == poweredUp && e.at.since(j.startedAt) > jitter
	overrules := !j.waited && (e.kind == configuredOnTick || laterPowerUp)
	if j.startedAt == 0 || overrules {
		j.startedAt, j.startedStep = e.at, step
	}
	j.waited, j.woke = j.waited || e.kind != configured, j.woke || e.kind == poweredUp
}

// markNodesUp applies what a job's start shows about its nodes.
func (t *tracker) markNodesUp(j *job) {
	if j.wokeItsOnlyNode() || (j.waited && !t.logs.responses) {
		t.assumeResponses(j)
	}
	for _, n := range j.nodes {
		if j.waited && n.wake != nil && n.wake.hasJob(j) {
			n.powerSaving = true
		}
		if !n.booting() {
			n.aliveAt, n.asleep = t.now.at, false
		}
	}
}

func (j *job) wokeItsOnlyNode() bool { return j.woke && len(j.nodes) == 1 }

// assumeResponses registers a job's sleeping nodes when the log shows the job's wait, but none of them responding.
func (t *tracker) assumeResponses(j *job) {
	if slices.ContainsFunc(j.nodes, func(n *node) bool { return n.wake != nil && n.wake.hasJob(j) }) {
		return
	}
	found := func(n *node) powerState {
		switch i := n.claimOf(j); {
		case i < 0, j.resumed && !n.booting():
			return awake
		case n.booting():
			return asleep
		default:
			return n.claims[i].found
		}
	}
	woken := slices.DeleteFunc(slices.Clone(j.nodes), func(n *node) bool { return found(n) < maybeAsleep })
	if len(woken) == 0 {
		woken = slices.DeleteFunc(slices.Clone(j.nodes), func(n *node) bool { return found(n) != unknown })
	}
	for _, n := range woken {
		t.register(n, 0)
		n.wake.step = j.startedStep - 1
	}
}

func (t *tracker) end(id jobID, how kind) {
	t.logs.jobEnds = t.logs.jobEnds || how != aborted
	j := t.jobs[id]
	if j == nil {
		return
	}
	if how == aborted {
		j.aborted = true
	} else if !j.aborted {
		j.exited = true
	}
	for _, n := range j.nodes {
		i := n.claimOf(j)
		if i < 0 {
			continue
		}
		ran := !n.booting() && (j.exited || j.startedAt != 0)
		if ran || n.claims[i].found == awake {
			n.aliveAt, n.asleep = t.now.at, false
		}
		// A job that never ran keeps its claim, so that the wake which it caused can name it.
		if ran {
			t.dropClaim(n, i)
		}
	}
}

func (t *tracker) evict() {
	if j := t.jobs[t.now.job]; j != nil && !j.ended() {
		j.evictedAt = t.now.at
	}
	t.end(t.now.job, aborted)
}

// requeue resets the job's submit time, as Slurm does. An array task's is left, as the other tasks share it.
func (t *tracker) requeue() {
	e := t.now
	t.end(e.job, aborted)
	if e.job.separator == 0 {
		*t.submission(e.job) = submission{number: e.job.number, at: e.at}
	}
}

// signal marks the jobs as aborted but keeps their claims, since a later line may show that they survived.
func (t *tracker) signal() {
	ids, _ := t.expand(t.now.text) // "7_[1-3]" has a node list's syntax. Other forms are ignored.
	for _, text := range ids {
		id, ok := parseJobID([]byte(text))
		if j := t.jobs[id]; ok && j != nil {
			j.aborted = true
		}
		if s := t.submission(id); ok && id.separator == 0 && s.number == id.number && s.cancelled != nil {
			*s.cancelled, s.cancelled = true, nil
		}
	}
}
