// Package prolog is the agent's end of PrologSlurmctld. It keeps each prolog waiting
// until its job's nodes are up, because Slurm starts a job as soon as its prolog
// ends, and otherwise only at a tick that comes every 30 s.
package prolog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/nodewake/nodewake/internal/head/hook"
	"github.com/nodewake/nodewake/internal/head/noderules"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/hostlist"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// waiter is a prolog that waits for its job's nodes.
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

// Server keeps the waiting prologs. It answers a job whose nodes are up from
// memory, without asking Slurm or the agent's main loop.
type Server struct {
	// News gets a signal when a prolog starts to wait, or a hook has written to the spool.
	News chan struct{}
	// VetJob, if set, may turn a job away while its prolog waits.
	VetJob func(context.Context, slurm.JobKey)

	mu       sync.Mutex
	capacity int
	rules    slurm.PrologRules
	// notUp is our nodes that aren't up, or nil while that isn't known.
	notUp   map[lifecycle.NodeName]bool
	up      map[lifecycle.NodeName]bool
	waiters []*waiter
	prologs map[slurm.JobKey]noderules.PrologTimes
	// jobNews says that a job has got or left one of our nodes, and TakeJobNews has yet to tell.
	jobNews bool
}

// NewServer lets so many prologs wait at once.
func NewServer(capacity int) *Server {
	return &Server{News: make(chan struct{}, 1), capacity: capacity, prologs: map[slurm.JobKey]noderules.PrologTimes{}}
}

// Serve answers the hooks until the listener is closed.
func (s *Server) Serve(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(acceptRetry) // Meanwhile, prologs give up by themselves.
			continue
		}
		go s.answer(conn)
	}
}

func (s *Server) answer(conn net.Conn) {
	const maxCall = 1 << 20
	var call hook.Call
	_ = conn.SetReadDeadline(time.Now().Add(callTimeout))
	err := json.NewDecoder(io.LimitReader(conn, maxCall)).Decode(&call)
	nodes, _ := hostlist.Expand(call.Nodes) // A list that can't be read delays no job.
	s.vet(conn, call, nodes)
	admitted := err == nil && call.Version <= hook.CallVersion && s.admit(conn, call, nodes)
	if !admitted {
		_ = conn.Close()
	}
	s.noteJob(call, nodes)
	spooled := call.Job == "" && !call.JobEnded
	if admitted || spooled {
		select {
		case s.News <- struct{}{}:
		default:
		}
	}
}

func (s *Server) noteJob(call hook.Call, nodes []lifecycle.NodeName) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ours := slices.ContainsFunc(nodes, func(n lifecycle.NodeName) bool { return s.up[n] || s.notUp[n] })
	s.jobNews = s.jobNews || ours || call.JobEnded
}

// TakeJobNews says whether a job has got or left one of our nodes since the last call.
func (s *Server) TakeJobNews() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	news := s.jobNews
	s.jobNews = false
	return news
}

func (s *Server) admit(conn net.Conn, call hook.Call, nodes []lifecycle.NodeName) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := &waiter{conn: conn, job: slurm.JobKey(call.Job), nodes: nodes, cameAt: time.Now()}
	if w.job == "" || !s.mustWait(w) {
		return false
	}
	s.prologs[w.job] = noderules.PrologTimes{CalledAt: call.At.UTC().Truncate(time.Millisecond)}
	if limit := s.rules.Limit; limit > 0 {
		w.leaveBy = leaveBy(call, limit)
	}
	if len(s.waiters) >= s.capacity || !w.renew() {
		return false
	}
	s.waiters = append(s.waiters, w)
	return true
}

// leaveBy is safely before Slurm times a prolog out, which would fail its job.
func leaveBy(call hook.Call, limit time.Duration) time.Time {
	return call.At.Add(limit - min(limit/2, limitMargin))
}

func (s *Server) mustWait(w *waiter) bool {
	return slices.ContainsFunc(w.nodes, func(n lifecycle.NodeName) bool { return s.notUp[n] })
}

// renew extends a waiter's lease when that is due, and says whether it is still waiting.
func (w *waiter) renew() bool {
	left := Lease
	if !w.leaveBy.IsZero() {
		left = min(left, time.Until(w.leaveBy))
	}
	if left <= 0 || time.Since(w.leasedAt) < renewEvery {
		return left > 0
	}
	w.leasedAt = time.Now()
	_ = w.conn.SetWriteDeadline(w.leasedAt.Add(writeTimeout))
	_, err := fmt.Fprintln(w.conn, left.Milliseconds())
	return err == nil
}

// letGo hangs up on the waiters for which leave is true. The caller has the lock.
func (s *Server) letGo(leave func(*waiter) bool) {
	s.waiters = slices.DeleteFunc(s.waiters, func(w *waiter) bool {
		if !leave(w) {
			return false
		}
		_ = w.conn.Close()
		s.prologs[w.job] = noderules.PrologTimes{CalledAt: s.prologs[w.job].CalledAt, LetGoAt: time.Now().UTC().Truncate(time.Millisecond)}
		return true
	})
}

// CheckNodes takes the nodes that aren't up in a reading begun at began. It lets go of the
// jobs that have none of them, and says how many those were. It renews the others' leases.
func (s *Server) CheckNodes(notUp map[lifecycle.NodeName]bool, began time.Time) (started int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.notUp = notUp
	s.letGo(func(w *waiter) bool {
		ready := w.cameAt.Before(began) && !s.mustWait(w)
		if ready {
			started++
		}
		return ready || !w.renew()
	})
	return started
}

// NeedsQueue says whether CheckJobs is needed regularly, and whether it is due now.
func (s *Server) NeedsQueue() (needed, due bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.prologs) > 0, slices.ContainsFunc(s.waiters, func(w *waiter) bool { return !w.checked })
}

// CheckJobs lets go of the jobs that gain nothing from waiting: those that were
// requeued or cancelled, and srun and salloc where they poll for themselves. It
// returns the prologs' times, and forgets those of the jobs that have moved on.
func (s *Server) CheckJobs(jobs []slurm.Job, began time.Time) map[slurm.JobKey]noderules.PrologTimes {
	s.mu.Lock()
	defer s.mu.Unlock()
	gains := map[slurm.JobKey]bool{}
	for _, job := range jobs {
		if job.State == slurm.JobConfiguring {
			gains[job.Key] = job.Batch || s.rules.HelpsInteractive
		}
	}
	times := maps.Clone(s.prologs)
	s.letGo(func(w *waiter) bool {
		w.checked = w.checked || w.cameAt.Before(began)
		return w.checked && !gains[w.job]
	})
	maps.DeleteFunc(s.prologs, func(job slurm.JobKey, p noderules.PrologTimes) bool {
		_, configuring := gains[job]
		return !configuring && p.CalledAt.Before(began.Add(-listedWithin))
	})
	return times
}

// WaitingFor lists the jobs whose prologs wait for a node that picked accepts. None of them has launched.
func (s *Server) WaitingFor(picked func(lifecycle.NodeName) bool) (jobs []slurm.JobKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range s.waiters {
		if slices.ContainsFunc(w.nodes, picked) {
			jobs = append(jobs, w.job)
		}
	}
	return jobs
}

// Waits says whether a job's prolog is waiting.
func (s *Server) Waits(job slurm.JobKey) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.waiters, func(w *waiter) bool { return w.job == job })
}

// LetGo lets a requeued job's prolog go. Slurm places no job whose last prolog still runs.
func (s *Server) LetGo(job slurm.JobKey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.letGo(func(w *waiter) bool { return w.job == job })
}

// SetRules says how the running slurmctld treats prologs.
func (s *Server) SetRules(rules slurm.PrologRules) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rules = rules
}

// LetAllGo leaves every job to Slurm's own tick until the next good reading.
// It returns how many were waiting.
func (s *Server) LetAllGo() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	waiting := len(s.waiters)
	s.notUp = nil
	s.letGo(func(*waiter) bool { return true })
	return waiting
}
