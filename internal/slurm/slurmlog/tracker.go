package slurmlog

import (
	"bytes"

	"github.com/nodewake/nodewake/internal/slurm/hostlist"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// tracker follows nodes and the jobs on them through the events.
type tracker struct {
	now *event
	// step numbers the events, whose times may be equal.
	step int64
	// began is the time of the earliest log's first line.
	began instant

	nodes map[string]*node
	jobs  map[jobID]*job
	// submissions is a ring, indexed by job number. Slurm's numbers count up, so it keeps the newest jobs in fixed memory.
	submissions []submission
	partitions  map[string]string

	// lists caches the expanded node lists, and listed is their total size.
	lists    map[string][]*node
	listed   int
	badLists int
	// mentions counts the names in the lists so far.
	mentions int
	most     limits

	logs      logged
	wakes     []*wake
	unmatched unmatchedStarts
	wentBack  bool
}

// logged says which kinds of line the log has had. Only for those kinds is a missing line evidence.
type logged struct{ jobEnds, wakes, suspends, responses bool }

func newTracker(began instant, most limits) *tracker {
	return &tracker{
		began: began, most: most, nodes: map[string]*node{}, jobs: map[jobID]*job{}, submissions: make([]submission, keptSubmissions),
		partitions: map[string]string{}, lists: map[string][]*node{}, unmatched: unmatchedStarts{nodes: map[jobID]int{}},
	}
}

func (t *tracker) apply(e *event) error {
	t.now = e
	t.step++
	switch e.kind {
	case submitted:
		*t.submission(e.job) = submission{number: e.job.number, at: e.at}
	case allocated:
		t.allocate()
	case configured, configuredOnTick, poweredUp:
		t.configure()
	case exited, finished, aborted:
		t.end(e.job, e.kind)
	case requeued:
		t.requeue()
	case signalled:
		t.signal()
	case perhapsWaking:
		t.wakeThoseWithJobs()
	default:
		for _, n := range t.nodesIn(e.nodes) {
			t.visit(n)
			t.applyTo(n)
		}
		if e.job.number != 0 {
			t.evict()
		}
	}
	return t.checkLimits()
}

func (t *tracker) applyTo(n *node) {
	switch t.now.kind {
	case wakeAsked:
		t.askToWake(n)
	case waking:
		t.beginWake(n)
	case responding:
		t.respond(n)
	case identified:
		n.identify(t.now.text)
	case notResponding:
		n.notRespondingAt = t.now.at
	case reasonSet:
		t.explain(n)
	case drained:
		n.noteTrouble(t.now.at).drained = true
	case returned:
		n.liftDrain()
	case setDown, bootStopped, timedOut:
		t.fail(n)
	case sleepAsked:
		n.powerDownPending, n.noteTrouble(t.now.at).poweredDown = true, true
		t.sleepIfDue(n, t.now.at)
	case suspending:
		t.logs.suspends = true
		t.failIfNeverUp(n)
		t.sleep(n, t.now.at)
	default:
	}
}

// visit is called before a line changes a node. It resets the node if time has gone back, as between joined files.
func (t *tracker) visit(n *node) {
	if n.seenAt.since(t.now.at) > jitter {
		t.wentBack = true
		t.closeAtEnd(n, n.seenAt)
		t.dropClaims(n)
		*n = node{name: n.name, dynamic: n.dynamic, powerSaving: n.powerSaving, self: n.self}
	}
	n.seenAt = t.now.at
}

// nodesIn returns a slice that the caller may keep but not change.
func (t *tracker) nodesIn(list []byte) []*node {
	if len(list) == 0 {
		return nil
	}
	if n, known := t.nodes[string(list)]; known {
		return n.self
	}
	if nodes, known := t.lists[string(list)]; known {
		t.mentions += len(nodes)
		return nodes
	}
	const mostListed = 1 << 18
	names, err := t.expand(list)
	if err != nil || hasStrayCharacter(list) {
		t.badLists++
		return nil
	}
	nodes := make([]*node, len(names))
	for i, name := range names {
		if t.nodes[string(name)] == nil {
			t.nodes[string(name)] = newNode(string(name))
		}
		nodes[i] = t.nodes[string(name)]
	}
	t.listed += len(nodes) + len(list)/8 + 8
	if t.listed > mostListed {
		t.lists, t.listed = map[string][]*node{}, 0
	}
	t.lists[string(list)] = nodes
	return nodes
}

func (t *tracker) expand(list []byte) ([]lifecycle.NodeName, error) {
	names, err := hostlist.Expand(string(list))
	t.mentions += len(names)
	return names, err
}

func (t *tracker) wakeThoseWithJobs() {
	for _, word := range bytes.FieldsFunc(t.now.nodes, func(r rune) bool { return bytes.ContainsRune([]byte(" \t=:'\"()"), r) }) {
		if t.mentions > t.most.mentions {
			return
		}
		names, _ := t.expand(bytes.TrimRight(word, ",.;")) // Most words are no list.
		for _, name := range names {
			if n := t.nodes[string(name)]; n != nil && n.waker(t.now.at) != nil {
				t.visit(n)
				t.beginWake(n)
			}
		}
	}
}
