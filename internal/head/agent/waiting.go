package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/hook"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/hostlist"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// lease is how long a prolog waits on without a word, should the agent hang.
const lease = 20 * time.Second

// waiter is a prolog that holds its job until the job's nodes are up.
type waiter struct {
	conn     net.Conn
	job      slurm.JobKey
	nodes    []lifecycle.NodeName
	cameAt   time.Time
	leasedAt time.Time
	// leaveBy is before Slurm would time the prolog out, or zero if it never would.
	leaveBy time.Time
	// checked is set once the job is known to gain from waiting.
	checked bool
}

// waitingRoom holds the waiting prologs. It answers a job whose nodes are up
// from memory, without asking Slurm or the main loop.
type waitingRoom struct {
	// news wakes the main loop.
	news chan struct{}

	mu       sync.Mutex
	capacity int
	rules    slurm.PrologRules
	// notUp is our nodes that aren't up, or nil while that isn't known.
	notUp   map[lifecycle.NodeName]bool
	waiters []*waiter
	prologs map[slurm.JobKey]prologTimes
}

func newWaitingRoom(capacity int) *waitingRoom {
	return &waitingRoom{news: make(chan struct{}, 1), capacity: capacity, prologs: map[slurm.JobKey]prologTimes{}}
}

func (r *waitingRoom) serve(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(quickPoll) // Out of descriptors. Prologs give up by themselves.
			continue
		}
		go r.answer(conn)
	}
}

func (r *waitingRoom) answer(conn net.Conn) {
	const maxCall = 1 << 20
	var call hook.Call
	_ = conn.SetReadDeadline(time.Now().Add(lease))
	err := json.NewDecoder(io.LimitReader(conn, maxCall)).Decode(&call)
	nodes, _ := hostlist.Expand(call.Nodes) // A list that can't be read holds no job up.
	admitted := err == nil && call.Version <= hook.CallVersion && r.admit(conn, call, nodes)
	if !admitted {
		_ = conn.Close()
	}
	if admitted || call.Job == "" {
		select {
		case r.news <- struct{}{}:
		default:
		}
	}
}

func (r *waitingRoom) admit(conn net.Conn, call hook.Call, nodes []lifecycle.NodeName) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	w := &waiter{conn: conn, job: slurm.JobKey(call.Job), nodes: nodes, cameAt: time.Now()}
	if w.job == "" || !r.mustWait(w) {
		return false
	}
	r.prologs[w.job] = prologTimes{calledAt: call.At.UTC().Truncate(time.Millisecond)}
	if limit := r.rules.Limit; limit > 0 {
		w.leaveBy = call.At.Add(limit - min(limit/2, 5*time.Second))
	}
	if len(r.waiters) >= r.capacity || !w.renew() {
		return false
	}
	r.waiters = append(r.waiters, w)
	return true
}

func (r *waitingRoom) mustWait(w *waiter) bool {
	return slices.ContainsFunc(w.nodes, func(n lifecycle.NodeName) bool { return r.notUp[n] })
}

// renew extends a waiter's lease when that is due, and says whether it is still waiting.
func (w *waiter) renew() bool {
	left := lease
	if !w.leaveBy.IsZero() {
		left = min(left, time.Until(w.leaveBy))
	}
	if left <= 0 || time.Since(w.leasedAt) < time.Second {
		return left > 0
	}
	w.leasedAt = time.Now()
	_ = w.conn.SetWriteDeadline(w.leasedAt.Add(quickPoll))
	_, err := fmt.Fprintln(w.conn, left.Milliseconds())
	return err == nil
}

// dismiss hangs up on the waiters that leave picks. The caller holds the lock.
func (r *waitingRoom) dismiss(leave func(*waiter) bool) {
	r.waiters = slices.DeleteFunc(r.waiters, func(w *waiter) bool {
		if !leave(w) {
			return false
		}
		_ = w.conn.Close()
		r.prologs[w.job] = prologTimes{calledAt: r.prologs[w.job].calledAt, releasedAt: stamp(time.Now())}
		return true
	})
}

// update lets go of the jobs whose nodes are up in a reading begun at began.
func (r *waitingRoom) update(nodes map[lifecycle.NodeName]tracked, began time.Time) {
	notUp := map[lifecycle.NodeName]bool{}
	for name, t := range nodes {
		if t.Power != events.PoweredUp {
			notUp[name] = true
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.notUp = notUp
	r.dismiss(func(w *waiter) bool { return w.cameAt.Before(began) && !r.mustWait(w) || !w.renew() })
}

// needsQueue says whether the room needs Slurm's jobs, and whether it does now.
func (r *waitingRoom) needsQueue() (needed, due bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.prologs) > 0, slices.ContainsFunc(r.waiters, func(w *waiter) bool { return !w.checked })
}

// sift lets go of the jobs that gain nothing from waiting: those that were
// requeued or cancelled, and srun and salloc where they poll for themselves. It
// returns the prologs' times, and forgets those of the jobs that have moved on.
func (r *waitingRoom) sift(jobs []slurm.Job, began time.Time) map[slurm.JobKey]prologTimes {
	r.mu.Lock()
	defer r.mu.Unlock()
	gains := map[slurm.JobKey]bool{}
	for _, job := range jobs {
		if job.State == slurm.JobConfiguring {
			gains[job.Key] = job.Batch || r.rules.HelpsInteractive
		}
	}
	times := maps.Clone(r.prologs)
	r.dismiss(func(w *waiter) bool {
		w.checked = w.checked || w.cameAt.Before(began)
		return w.checked && !gains[w.job]
	})
	maps.DeleteFunc(r.prologs, func(job slurm.JobKey, p prologTimes) bool {
		_, configuring := gains[job]
		return !configuring && p.calledAt.Before(began.Add(-time.Second))
	})
	return times
}

func (r *waitingRoom) setRules(rules slurm.PrologRules) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.rules = rules
}

// dismissAll leaves every job to Slurm's own tick until the next good reading.
// It returns how many were waiting.
func (r *waitingRoom) dismissAll() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	waiting := len(r.waiters)
	r.notUp = nil
	r.dismiss(func(*waiter) bool { return true })
	return waiting
}
