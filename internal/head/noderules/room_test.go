package noderules

import (
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func TestMakingRoom(t *testing.T) {
	const ours = "nodewake: making room in max_hourly_usd for job 7"
	type flags = []slurm.Flag
	for _, c := range []struct {
		name   string
		flags  flags
		reason string
		part   RoomPart
		want   slurm.Transition
	}{
		{"a node is drained before it leaves", nil, "", Leaves, slurm.SetDrain},
		{"and leaves once it is empty", flags{slurm.Drain}, ours, Leaves, slurm.SetPowerDown},
		{"but not with a job", flags{slurm.Mixed, slurm.Drain}, ours, Leaves, ""},
		{"one that waits stays", flags{slurm.Drain}, ours, Waits, ""},
		{"a booting node is never drained, which would evict its job", flags{slurm.Mixed, slurm.PoweringUp}, "", Waits, ""},
		{"an agent with no state lifts the drain", flags{slurm.Mixed, slurm.Drain}, ours, "", slurm.SetUndrain},
		{"from an empty node too", flags{slurm.Drain}, ours, "", slurm.SetIdle},
		{"an admin's drain is left", flags{slurm.Drain}, "bad disk", Leaves, ""},
		{"and not lifted", flags{slurm.Drain}, "bad disk", "", ""},
		{"nor is one that Slurm has added to", flags{slurm.Drain}, ours + " : Epilog error", "", ""},
		{"nor a down", flags{slurm.Drain, slurm.Down}, ours, "", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			var n Node
			now, shown := time.Unix(1e9, 0), slurm.Node{Flags: c.flags, Reason: c.reason}
			n.Observe(Reading{Began: now, Now: now, NewWake: func() lifecycle.WakeID { return "w" }}, shown, Hooks{})
			got := n.Step(Input{Shown: shown, Now: now, Gating: Gating{Room: Room{Part: c.part, For: "7"}}})
			if got.Update.State != c.want {
				t.Errorf("got %+v, want %q", got.Update, c.want)
			}
		})
	}
}
