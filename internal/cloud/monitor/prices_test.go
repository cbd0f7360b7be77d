package monitor_test

import (
	"testing"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func TestWasteIsAtThePriceThatTheWakeKept(t *testing.T) {
	for market, want := range map[lifecycle.Market]string{lifecycle.OnDemand: "up to", lifecycle.Spot: "about"} {
		w := newWorld(t)
		w.change(w.start(1, fast), func(n *record.Node) {
			n.Slurm.Busy, n.Slurm.CompletingAt = true, w.now()
			n.Wake.Market, n.Wake.HourlyUSD = market, 7.25
		})
		w.passInTouch(11)
		w.wantCost("7.25")
		watch, err := w.Watch(t.Context())
		must(t, err)
		if got := watch.Waste.Summary(); got != "1 instance may be billing for nothing, at "+want+" 7.25 USD an hour" {
			t.Errorf("%s: got %q", market, got)
		}
	}
}
