package standby_test

import (
	"testing"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func TestSpareNodesMoveWithDemand(t *testing.T) {
	r := newRig(t, `"idle_timeout": "60s",`, `"spare_nodes": 2,`)
	r.want(500, "0 wake p-a-1 spare", "0 wake p-a-2 spare")
	r.submit("1", r.runsOn("p-a-1"))
	r.want(700, "500 wake p-a-3 spare")
	if use := r.nodes["p-a-1"].StandbyUse; use != (lifecycle.StandbyUse{WokenFor: lifecycle.Spare, SpareSeconds: 400}) {
		t.Errorf("the spare that was taken has the use %+v", use)
	}
	r.cancel("1")
	r.want(5000, "760 release p-a-1")
}

func TestANodeThatIsUpStaysUntilTheNextSpareIs(t *testing.T) {
	r := newRig(t, `"idle_timeout": "5s",`, `"spare_nodes": 1,`)
	r.want(200, "0 wake p-a-1 spare")
	r.submit("1", r.runsOn("p-a-1"))
	r.want(210, "200 wake p-a-2 spare")
	r.cancel("1")
	r.want(1000, "305 release p-a-2")
}

func TestIdleStaticNodesAreSpares(t *testing.T) {
	r := newRig(t, "", `"static_nodes": 2, "spare_nodes": 2,`)
	r.want(200, "0 wake p-a-1", "0 wake p-a-2")
	r.submit("1", r.runsOn("p-a-2"))
	r.want(2000, "200 wake p-a-3 spare")
}

func TestSparesWaitForTheirGate(t *testing.T) {
	r := newRig(t, "", `"spare_nodes": 3,`)
	for _, name := range []lifecycle.NodeName{"p-a-1", "p-a-2", "p-a-3"} {
		r.nodes[name].closed = true
	}
	r.want(200, "0 wake p-a-4 spare")
	r.nodes["p-a-1"].closed, r.view.ShortOfRoom = false, map[string]bool{"p": true}
	r.want(300)
	r.view.ShortOfRoom = nil
	r.want(301, "300 wake p-a-1 spare")
}

func TestANodeWokenForAJobDisplacesNoSpareThatTheJobNeedsToo(t *testing.T) {
	r := newRig(t, `"idle_timeout": "60s",`, `"spare_nodes": 1,`)
	r.want(500, "0 wake p-a-1 spare")
	r.submit("1", r.begins(1000), func(j *slurm.ForecastJob) { j.Needs.MinNodes, j.Needs.MaxNodes, j.Needs.CPUs = 2, 2, 2 })
	r.want(1000, "898 wake p-a-2 begin-time 1")
}

func TestNoSpareIsWokenUnderPoliciesThatAreOutOfDate(t *testing.T) {
	r := newRig(t, "", `"spare_nodes": 1,`)
	r.view.PoliciesStale = true
	r.want(300)
	r.view.PoliciesStale = false
	r.want(301, "300 wake p-a-1 spare")
}

func TestASpareStaysForItsReservation(t *testing.T) {
	r := newRig(t, `"idle_timeout": "60s",`, `"spare_nodes": 1,`)
	r.SetBookings([]slurm.Booking{{Name: "class", Nodes: []lifecycle.NodeName{"p-a-1"}, StartAt: r.at(1000), EndAt: r.at(2000), ForJobs: true}})
	r.want(1000, "0 wake p-a-1 spare")
	if got := r.nodes["p-a-1"].Standby; got.Purpose != lifecycle.Reservation || !got.Until.Equal(r.at(1060)) {
		t.Errorf("as the reservation starts, the node stands by as %+v", got)
	}
}

func TestASpareThatTheCloudReleasesIsReplacedOnlyAfterAMoment(t *testing.T) {
	r := newRig(t, `"idle_timeout": "60s",`, `"spare_nodes": 1,`)
	r.want(500, "0 wake p-a-1 spare")
	r.nodes["p-a-1"].desire = events.Desire{Wake: "w", State: events.Off}
	r.want(600, "500 release p-a-1", "505 wake p-a-1 spare")
}

func TestAnIdleStaticNodeIsASpareUnderAPauseToo(t *testing.T) {
	r := newRig(t, "", `"static_nodes": 1, "spare_nodes": 1,`)
	r.want(200, "0 wake p-a-1")
	r.submit("1", r.runsOn("p-a-1"))
	r.want(400, "200 wake p-a-2 spare")
	r.paused = true
	r.cancel("1")
	if r.turn(); r.nodes["p-a-2"].Standby.Purpose != "" {
		t.Error("p-a-2 is still a spare")
	}
}

func TestASpareWhoseJobsCannotBeListedIsNotReplaced(t *testing.T) {
	r := newRig(t, "", `"spare_nodes": 1,`)
	r.want(200, "0 wake p-a-1 spare")
	r.nodes["p-a-1"].use = slurm.UseUnread
	r.want(1000)
}
