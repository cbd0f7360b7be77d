package slurm

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/slurm/hostlist"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Request is what a job asked for, and its place in the queue.
//
// Of a job that has nodes, Slurm shows only the partition, the constraint and the number
// of nodes that it used. The job may have offered others, or only preferred that constraint.
type Request struct {
	Key JobKey
	// ID is for commands. An array's last task has the array's own number as its key, which stands for all its tasks.
	ID         lifecycle.JobID
	State      JobState
	Restarts   int
	Comments   Comments
	Partitions []string
	Needs      Needs
	// GivenCPUs is how many the job has, which with whole nodes is more than it needs.
	GivenCPUs int
	// Prefer is its --prefer, which only a pending job shows.
	Prefer             string
	Required, Excluded []lifecycle.NodeName
	InReservation      bool
	// TimeLimit is 0 if it has none.
	TimeLimit time.Duration
	// EligibleAt is when it could first have started. A requeue resets it.
	EligibleAt     time.Time
	Priority, Nice int
}

// Requests lists those of the jobs that haven't ended.
func (c Client) Requests(ctx context.Context, keys []JobKey) (all []Request, _ error) {
	for chunk := range slices.Chunk(keys, jobsPerCall) {
		requests, err := c.requests(ctx, jobsFilter(chunk), func(string) bool { return true })
		if err != nil && !isUnknownJob(err) {
			return nil, err
		}
		all = append(all, requests...)
	}
	return all, nil
}

// BlockedRequests lists the pending jobs that lack nothing but nodes.
func (c Client) BlockedRequests(ctx context.Context) ([]Request, error) {
	return c.requests(ctx, "--states=PENDING", func(reason string) bool { return reason == "Resources" || reason == "Priority" })
}

func (c Client) requests(ctx context.Context, filter string, keep func(reason string) bool) (requests []Request, _ error) {
	columns := append(claimColumns(), "Prefer", "Reservation", "EligibleTime", "PriorityLong", "Nice", "Reason", "RestartCnt", "TimeLimit")
	columns = append(columns, commentColumns()...)
	rows, err := c.listJobs(ctx, columns, filter)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	excluded, err := c.excludedNodes(ctx, filter)
	for _, field := range rows {
		if keep(field("Reason")) {
			r := parseRequest(field)
			r.Excluded = excluded[r.Key]
			requests = append(requests, r)
		}
	}
	return requests, err
}

func parseRequest(field func(column string) string) Request {
	r := Request{
		Key: JobKey(field("JobID")), ID: lifecycle.JobID(field("JobArrayID")),
		State: JobState(field("State")), Restarts: number(field("RestartCnt")), Comments: parseComments(field),
		Partitions: strings.Split(field("Partition"), ","), Needs: parseNeeds(field),
		Prefer: field("Prefer"), InReservation: field("Reservation") != "", EligibleAt: seconds(field("EligibleTime")),
		Priority: number(field("PriorityLong")), Nice: number(field("Nice")), TimeLimit: timeLimit(field("TimeLimit")),
	}
	r.Required, _ = hostlist.Expand(field("ReqNodes")) // Slurm has checked it.
	if !isPending(field("State")) {
		r.GivenCPUs = r.Needs.CPUs
		r.Needs.CPUs = max(number(field("NumTasks"))*r.Needs.CPUsPerTask, r.Needs.MinNodes*r.Needs.CPUsPerNode)
	}
	return r
}

// HasAlternatives says whether a job that has nodes offered another partition, or only preferred its
// constraint. No command shows that, but Slurm refuses an update of such a job only if it differs from
// what the job asked for. Neither update narrows a job that has been requeued since it was read.
// For such a job the call can fail: without accounting, slurmctld may refuse with a leftover errno.
func (c Client) HasAlternatives(ctx context.Context, r Request) (bool, error) {
	// Slurm checks the partition, and then refuses the whole update for its reservation.
	_, err := c.run(ctx, "scontrol", "update", "JobId="+string(r.ID), "Partition="+strings.Join(r.Partitions, ","), "ReservationName=nodewake-changes-nothing")
	switch {
	case isNotPending(err):
		return true, nil
	case err != nil && !strings.Contains(err.Error(), "reservation is invalid"):
		return false, err
	case r.Needs.Constraint == "":
		return false, nil
	}
	_, err = c.run(ctx, "scontrol", "update", "JobId="+string(r.ID), "Prefer="+r.Needs.Constraint)
	if isNotPending(err) {
		return false, nil
	}
	return err == nil, err
}

// Reentry is how a requeued job goes back into the queue.
type Reentry struct {
	Nice int
	// Prefer, when set, has the features of the nodes to try first.
	Prefer      string
	ClearPrefer bool
	// NotBefore, when set, takes the place of the requeue delay.
	NotBefore time.Time
}

// Reenter updates a requeued job, or all the components of the one that it leads.
func (c Client) Reenter(ctx context.Context, id lifecycle.JobID, r Reentry) error {
	args := []string{"update", "JobId=" + string(id), "Nice=" + strconv.Itoa(r.Nice)}
	if r.Prefer != "" || r.ClearPrefer {
		args = append(args, "Prefer="+r.Prefer)
	}
	if !r.NotBefore.IsZero() { // Slurm counts in whole seconds, and must not be early.
		args = append(args, "StartTime=uts"+strconv.FormatInt(r.NotBefore.Unix()+1, 10))
	}
	return c.updatePending(ctx, args...)
}

// updatePending has nothing to do for a job that Slurm has placed meanwhile.
func (c Client) updatePending(ctx context.Context, args ...string) error {
	if _, err := c.run(ctx, "scontrol", args...); !isNotPending(err) {
		return err
	}
	return nil
}

func isNotPending(err error) bool {
	return err != nil && strings.Contains(err.Error(), "no longer pending")
}
