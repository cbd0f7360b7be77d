package cost_test

import (
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/analysis/cost"
	"github.com/nodewake/nodewake/internal/analysis/startup"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func standbyUSD(s cost.Standby) [3]float64 {
	return [...]float64{s.Spare.CostUSD, s.Ahead.CostUSD, s.WrongGuesses.CostUSD}
}

func TestStandbyWorkedOutByHand(t *testing.T) {
	type use = lifecycle.StandbyUse
	type standby = lifecycle.Standby
	// Each instance boots for 2 minutes, and is billed until minute 60, which is now. A used one has jobs from 12 to 30.
	for name, c := range map[string]struct {
		use  use
		last standby
		live bool
		// want has the minutes as a spare, ahead, and of wrong guesses.
		want [3]float64
	}{
		"no standby":                  {},
		"a spare that a job took":     {use: use{WokenFor: lifecycle.Spare, SpareSeconds: 600}, want: [3]float64{10, 0, 0}},
		"and that is a spare again":   {use{SpareSeconds: 600}, standby{Purpose: lifecycle.Spare, From: minute(40)}, true, [3]float64{30, 0, 0}},
		"a spare that no job took":    {use: use{WokenFor: lifecycle.Spare, Unused: true, SpareSeconds: 600, AheadSeconds: 60}, want: [3]float64{59, 1, 0}},
		"a right guess":               {use: use{WokenFor: lifecycle.Dependency, AheadSeconds: 600}, want: [3]float64{0, 10, 0}},
		"a wrong guess":               {use: use{WokenFor: lifecycle.Dependency, Unused: true, AheadSeconds: 600}, want: [3]float64{0, 60, 60}},
		"that then stayed as a spare": {use: use{WokenFor: lifecycle.BeginTime, Unused: true, SpareSeconds: 600}, want: [3]float64{10, 50, 50}},
		"a guess that is still open": {
			use{WokenFor: lifecycle.Licence, Unused: true}, standby{Purpose: lifecycle.Licence, From: minute(2), Until: minute(61)}, true, [3]float64{0, 60, 0},
		},
		"a standby ends by itself":     {last: standby{Purpose: lifecycle.Reservation, From: minute(40), Until: minute(45)}, want: [3]float64{0, 5, 0}},
		"a window's node is no guess":  {use: use{WokenFor: lifecycle.Window, Unused: true, AheadSeconds: 60}, want: [3]float64{0, 1, 0}},
		"sums that pass the idle time": {use: use{SpareSeconds: 9000, AheadSeconds: 3000}, want: [3]float64{30, 10, 0}},
	} {
		l := node("n", 0, 2, 30, 60, 10)
		if c.use.Unused {
			l = node("n", 0, 2, 2, 60, 0)
		}
		l.StandbyUse, l.Standby = c.use, c.last
		s := store{finished: []lifecycle.Lifecycle{l}}
		if c.live {
			l.TerminatedAt = minute(-1)
			s = store{nodes: []record.Node{{Wake: record.Wake{Lifecycle: l}}}}
		}
		r := read(t, s, startup.Period{}, at(minute(60)))
		if got := standbyUSD(r.Standby); got != c.want || r.CostUSD != 60 {
			t.Errorf("%s: got %v of %v USD, want %v of 60", name, got, r.CostUSD, c.want)
		}
	}
}

func TestEveryOutputHasTheStandby(t *testing.T) {
	spare, wrong := node("a-1", 0, 2, 2, 30, 0), node("b-1", 0, 2, 2, 12, 0)
	spare.StandbyUse = lifecycle.StandbyUse{WokenFor: lifecycle.Spare, Unused: true}
	wrong.StandbyUse = lifecycle.StandbyUse{WokenFor: lifecycle.Dependency, Unused: true}
	r := read(t, store{finished: []lifecycle.Lifecycle{spare, wrong}}, startup.Period{}, at(minute(60)))
	var out strings.Builder
	if r.WriteText(&out) != nil || r.WriteCSV(&out) != nil || r.By(dimensions("node"), false).WriteJSON(&out) != nil {
		t.Fatal("the report can't be written")
	}
	for _, want := range []string{
		"includes 30.00 USD for spare nodes, and 12.00 USD for waking ahead, with 12.00 for wrong guesses.",
		"p b on-demand 0.00 12.00 12.00", "BOOTING OF WHICH STANDBY BILL/FLOOR p a 30.00 0.00 28.00 2.00 30.00",
		",0.5,30,0,0,0,0 p,b,", ",0,0,0.2,12,0.2,12", `"wrong_guesses": { "hours": 0.2, "cost_usd": 12 }`, `"standby_usd": 30`,
	} {
		if !strings.Contains(strings.Join(strings.Fields(out.String()), " "), want) {
			t.Errorf("no %q in:\n%s", want, &out)
		}
	}
}
