package placement

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/text"
)

const (
	// commentMark begins a batch job's notice. The notice is dated, so it stays true, and is never removed.
	commentMark = slurm.CommentMark + "as of "
	// noticesPerRound bounds the notices for batch jobs, and those for terminals. Each takes a command.
	noticesPerRound = 10
)

// cause is why a node has no instance.
type cause int

const (
	noCause cause = iota
	withheld
	soldOut
	overdue
)

// notify tells the owner of each job that stays on its node why it waits.
func (r *round) notify() {
	sent := map[bool]int{}
	for _, w := range r.waiting {
		n, c := r.causeOfWait(w)
		if c == noCause || c == w.told || w.leaves() || sent[w.Batch] == noticesPerRound {
			continue
		}
		w.told = c
		sent[w.Batch]++
		line := r.describe(n, c, w)
		if w.Batch {
			line = commentMark + r.Now.UTC().Format(time.RFC3339) + ", " + line
		} else {
			line = slurm.CommentMark + line + r.advice(w, c)
		}
		r.plan.Notices = append(r.plan.Notices, Notice{w.Job, line})
	}
}

// IsNotice knows a job's comment that a later notice may replace.
func IsNotice(comment string) bool {
	return strings.HasPrefix(comment, commentMark) && strings.HasSuffix(comment, ".")
}

func (r *round) causeOfWait(w *waiter) (*Node, cause) {
	for _, n := range w.lacking {
		switch {
		case r.plan.Withheld[n.Node.Node] != "":
			return n, withheld
		case n.soldOut():
			return n, soldOut
		case n.overdue(r.Now) && w.told == noCause:
			return n, overdue
		}
	}
	return nil, noCause
}

// overdue stands in for Slurm's ResumeTimeout, which is too long to tell anyone that the cloud is away.
func (n *Node) overdue(now time.Time) bool {
	return n.LacksInstance() && !n.ResumedAt.IsZero() && now.Sub(n.ResumedAt) >= n.Pool.BootTimeout+overdueAfter
}

func (r *round) describe(n *Node, c cause, w *waiter) string {
	name, limit := n.Node.Node, text.Duration(n.Pool.BootTimeout)
	switch {
	case c == withheld:
		return fmt.Sprintf("%s isn't launched yet: %s.", name, r.plan.Withheld[name])
	case c == overdue:
		return fmt.Sprintf("%s has had no instance for over %s: the budget has no room, or the head node can't reach AWS. The job waits on.", name, limit)
	case w.Requeueable || !n.JobHasInstance:
		return fmt.Sprintf("%s has no instance: %s.", name, n.Shortage)
	}
	return fmt.Sprintf("%s has no instance: %s. The job fails if none comes within %s.", name, n.Shortage, limit)
}

// advice is for an srun or a salloc, which Slurm can't move.
func (r *round) advice(w *waiter, c cause) string {
	if pool := r.quickestPool(w); pool != nil && c != overdue {
		return fmt.Sprintf(" To start sooner, cancel it and add --constraint=%s.", pool.Origin.Pool)
	}
	return ""
}

// quickestPool is the cheapest that could take the job now, at any price.
func (r *round) quickestPool(w *waiter) *Pool {
	if w.better != nil {
		return w.better
	}
	for _, pool := range r.pools[w.partition()] {
		withheldHere := slices.ContainsFunc(w.lacking, func(n *Node) bool { return n.Pool == pool && !n.soldOut() })
		if !choosesNodes(w.request) && (withheldHere || r.promise(w.demand(), pool, !r.avoids(w, pool))) {
			return pool
		}
	}
	return nil
}
