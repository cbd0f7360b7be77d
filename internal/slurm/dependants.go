package slurm

import (
	"context"
	"regexp"
	"strings"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Dependant is a pending job that waits for another to end.
type Dependant struct {
	Key JobKey
	// ID is for commands. It names all of an array's tasks that have yet to start.
	ID   lifecycle.JobID
	Held bool
	// JudgesArray says that it waits to see whether all the tasks of the other job's array succeed.
	JudgesArray bool
}

// Dependants lists, for each of some jobs, the pending jobs that its end could start or rule out.
func (c Client) Dependants(ctx context.Context, jobs []Job) (map[JobKey][]Dependant, error) {
	rows, err := c.listJobs(ctx, []string{"JobID", "JobArrayID", "State", "PriorityLong", "UserID", "Name", "Dependency"}, "--states=all")
	namesake := func(field jobRow) string { return field("UserID") + " " + field("Name") }
	namesakes := map[JobKey]string{}
	for _, field := range rows {
		namesakes[JobKey(field("JobID"))] = namesake(field)
	}
	dependants := map[JobKey][]Dependant{}
	unmet := regexp.MustCompile(`(after[a-z]+):([\d_*]+)\(unfulfilled\)`)
	for _, field := range rows {
		if field("Dependency") == "" || !isPending(field("State")) {
			continue
		}
		conditions := unmet.FindAllStringSubmatch(field("Dependency"), -1)
		singleton := strings.Contains(field("Dependency"), "singleton(unfulfilled)")
		for _, job := range jobs {
			depends, judgesArray := singleton && namesakes[job.Key] == namesake(field), false
			for _, condition := range conditions {
				kind, target := condition[1], condition[2]
				array, _, isTask := strings.Cut(string(job.ID), "_")
				onArray := isTask && target == array+"_*"
				depends = depends || onArray || target == string(job.Key) || target == string(job.ID)
				judgesArray = judgesArray || (onArray && (kind == "afterok" || kind == "afternotok"))
			}
			if depends {
				dependants[job.Leader()] = append(dependants[job.Leader()], Dependant{
					Key: JobKey(field("JobID")), ID: pendingID(field), Held: number(field("PriorityLong")) == 0, JudgesArray: judgesArray,
				})
			}
		}
	}
	return dependants, err
}

// pendingID drops an array's limit, as in 7_[1-9%2], which scontrol refuses. squeue cuts a long list of tasks short.
func pendingID(field jobRow) lifecycle.JobID {
	id := field("JobArrayID")
	if strings.Contains(id, "...") {
		return lifecycle.JobID(field("JobID"))
	}
	if tasks, _, limited := strings.Cut(id, "%"); limited {
		id = tasks + "]"
	}
	return Job{ID: lifecycle.JobID(id)}.WholeID()
}

// Hold keeps a pending job from starting, and Slurm from looking at its dependencies. Its owner can release it.
func (c Client) Hold(ctx context.Context, id lifecycle.JobID) error {
	_, err := c.run(ctx, "scontrol", "uhold", string(id))
	return err
}

// Release undoes Hold. It has nothing to do for a job that has ended.
func (c Client) Release(ctx context.Context, id lifecycle.JobID) error {
	_, err := c.run(ctx, "scontrol", "release", string(id))
	if err != nil && (isUnknownJob(err) || strings.Contains(err.Error(), "already finished")) {
		return nil
	}
	return err
}
