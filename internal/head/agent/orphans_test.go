package agent

import (
	"slices"
	"testing"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func TestEverySnapshotUntilTheNextSweepAnswersAboutAnOrphan(t *testing.T) {
	r := startReshaping(t, 0)
	a := r.agent
	a.SnapshotEvery = 5 * time.Second
	a.take(delivery{Instructions: events.Instructions{Suspects: []events.Suspect{{Instance: "i-orphan"}, {Instance: "i-p-n-1"}}}})
	for asked := a.host.Now(); a.since(asked) <= resources.SweepInterval; {
		a.host.Sleep(a.SnapshotEvery)
		a.turn(t.Context())
		if unused := a.outbox.snapshot.Unused; !slices.Equal(unused, []lifecycle.InstanceID{"i-orphan"}) {
			t.Fatalf("%s after the question, the snapshot has %v as unused, want only i-orphan", a.since(asked), unused)
		}
	}
	a.host.Sleep(answerSuspectsFor)
	a.turn(t.Context())
	if unused := a.outbox.snapshot.Unused; len(unused) > 0 {
		t.Errorf("%v is still reported, though the cloud has stopped asking", unused)
	}
}
