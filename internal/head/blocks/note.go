package blocks

import (
	"slices"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/text"
)

// A comment is ours only if it has both, since a site may have added to it.
const noteStart, noteEnd = slurm.CommentMark + "pool ", " (Capacity Block)."

// IsNote says that a job's comment is one that Note gave.
func IsNote(comment string) bool {
	return strings.HasPrefix(comment, noteStart) && strings.HasSuffix(comment, noteEnd)
}

// Note says why a pending job can't start in its partitions' Capacity Blocks.
// It is empty if one of them could take the job, or if the job has none.
func Note(pools []Pool, job *slurm.RankedJob, now time.Time) string {
	if job.WaitsFor != slurm.WaitsForNodes && !job.LacksOpenNodes {
		return ""
	}
	var reasons []string
	for _, p := range pools {
		switch {
		case !slices.Contains(job.Partitions, p.Partition):
		case p.Mixed && !job.LacksOpenNodes: // It waits its turn in another pool.
		case p.ClosedFor != "":
			reasons = append(reasons, p.NodeSet+" is closed: "+p.ClosedFor)
		case p.JobsEndBy.IsZero():
		case !p.Admits(job.TimeLimit, now):
			reasons = append(reasons, p.NodeSet+" takes only jobs whose --time ends by "+text.Moment(p.JobsEndBy))
		default:
			return ""
		}
	}
	if len(reasons) == 0 {
		return ""
	}
	const most = 3
	return noteStart + strings.Join(reasons[:min(len(reasons), most)], "; pool ") + noteEnd
}
