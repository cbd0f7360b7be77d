package placement_test

import (
	"testing"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/slurm"
)

func TestNoJobMovesToACapacityBlockThatItWouldOutlast(t *testing.T) {
	for limit, want := range map[time.Duration]string{time.Minute: "empty s1", 2 * time.Hour: "", 0: ""} {
		c := newCluster(t)
		c.close("s2 l1 l2")
		c.node("m1").Pool.Block = events.Block{ID: "cr-1", JobsEndBy: c.Now.Add(time.Hour)}
		c.give("1", "s1", 1, func(_ *slurm.Job, r *slurm.Request) { r.TimeLimit = limit })
		c.sellOut("s1")
		c.want(0, want)
	}
}
