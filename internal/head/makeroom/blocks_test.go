package makeroom_test

import (
	"testing"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/slurm"
)

func TestAJobThatIsTooLongForACapacityBlockNeedsTheBudget(t *testing.T) {
	for limit, needsBudget := range map[time.Duration]bool{time.Minute: false, 2 * time.Hour: true, 0: true} {
		p := newPartition(t, 2, "")
		p.gate.Budget.NodeUSD["s"] = 0
		p.gate.Blocks = map[string]events.Block{"s": {ID: "cr-1", JobsEndBy: p.now.Add(time.Hour)}}
		never := p.read(job("7", 1, 2, func(j *slurm.RankedJob) { j.TimeLimit = limit }))
		if overBudget := never["7"] != ""; overBudget != needsBudget {
			t.Errorf("with a limit of %v the job is told %q", limit, never["7"])
		}
	}
}
