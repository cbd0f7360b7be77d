package slurm

import (
	"context"
	"strings"

	"github.com/nodewake/nodewake/internal/slurm/hostlist"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Exclude replaces the --exclude of a pending job, or of one component.
func (c Client) Exclude(ctx context.Context, id lifecycle.JobID, nodes []lifecycle.NodeName) error {
	return c.updatePending(ctx, "update", "JobId="+string(id), "ExcNodeList="+hostlist.Compress(nodes))
}

// Heterogeneous says that the request is that of one component of several.
func (r Request) Heterogeneous() bool { return strings.Contains(string(r.ID), "+") }

// Leader is as for a Job.
func (r Request) Leader() JobKey { return Job{Key: r.Key, ID: r.ID}.Leader() }
