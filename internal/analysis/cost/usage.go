package cost

import (
	"fmt"
	"time"
)

// Usage is billed time, and what it cost.
type Usage struct {
	CostUSD   float64 `json:"cost_usd"`
	NodeHours float64 `json:"node_hours"`
	// Wakes counts the wakes that got an instance.
	Wakes int `json:"wakes"`
	// Busy, Idle and Booting add up to the total, with the cost of Warm.Disks. Idle includes what the minimum charge adds.
	Busy    Part `json:"busy"`
	Idle    Part `json:"idle"`
	Booting Part `json:"booting"`
	// Allocated, Unused and Unrecorded add up to Busy. Allocated is the jobs' shares of their nodes, and Unused
	// is the rest of those nodes. Unrecorded is busy time for which no run of a job is on record.
	Allocated  Part `json:"allocated"`
	Unused     Part `json:"unused"`
	Unrecorded Part `json:"unrecorded,omitzero"`
	// Lost is the part of Allocated that went to runs which a reclaim ended.
	Lost Part `json:"lost,omitzero"`
	// Standby is the part of Idle and Booting that spare nodes and waking ahead added.
	Standby Standby `json:"standby,omitzero"`
	// Warm is known only to a replay.
	Warm Warm `json:"warm,omitzero"`
	// IdleShare and UnusedShare are shares of the hours, not of the cost.
	IdleShare    float64 `json:"idle_share"`
	UnusedShare  float64 `json:"unused_share"`
	SpotSavedUSD float64 `json:"spot_saved_usd"`
	// FloorUSD is what the jobs' own shares cost: the bill if no node were ever unused, idle or booting, and no run lost.
	FloorUSD float64 `json:"floor_usd"`
	// FloorRatio is the bill divided by the floor, and is absent without a floor. Unrecorded time is left out
	// of that bill, with a matching part of the idle and booting time.
	FloorRatio float64 `json:"floor_ratio,omitempty"`
}

// Part is the time and cost of one activity.
type Part struct {
	Hours   float64 `json:"hours"`
	CostUSD float64 `json:"cost_usd"`
}

func (p Part) plus(other Part) Part { return Part{p.Hours + other.Hours, p.CostUSD + other.CostUSD} }

func (p Part) rounded() Part { return Part{Round(p.Hours), Round(p.CostUSD)} }

// Spent is an instance's billed time, by activity.
type Spent struct {
	Busy, Idle, Booting time.Duration
	// Unused and Unrecorded are parts of Busy. The rest of Busy was allocated to jobs.
	Unused, Unrecorded time.Duration
	// Lost is a part of what was allocated.
	Lost time.Duration
	// StoodBy is a part of Idle and Booting.
	StoodBy StoodBy
}

// Charge adds an instance's time at hourlyUSD. The difference from listUSD counts as saved by spot.
func (u *Usage) Charge(s Spent, hourlyUSD, listUSD float64) {
	part := func(d time.Duration) Part { return Part{d.Hours(), d.Hours() * hourlyUSD} }
	whole := part(s.Busy + s.Idle + s.Booting)
	u.Add(Usage{
		CostUSD: whole.CostUSD, NodeHours: whole.Hours, SpotSavedUSD: whole.Hours * (listUSD - hourlyUSD),
		Busy: part(s.Busy), Idle: part(s.Idle), Booting: part(s.Booting),
		Allocated: part(max(0, s.Busy-s.Unused-s.Unrecorded)), Unused: part(s.Unused), Unrecorded: part(s.Unrecorded), Lost: part(s.Lost),
		Standby: Standby{part(s.StoodBy.Spare), part(s.StoodBy.Ahead), part(s.StoodBy.WrongGuess)},
	})
}

// Add adds another usage.
func (u *Usage) Add(other Usage) {
	theirs := other.figures()
	for i, figure := range u.figures() {
		*figure += *theirs[i]
	}
	u.Wakes += other.Wakes
	u.Lost, u.Warm = u.Lost.plus(other.Lost), u.Warm.plus(other.Warm)
	if u.NodeHours > 0 {
		u.IdleShare, u.UnusedShare = u.Idle.Hours/u.NodeHours, u.Unused.Hours/u.NodeHours
	}
	u.FloorUSD = max(0, u.Allocated.CostUSD-u.Lost.CostUSD)
	if u.FloorUSD > 0 {
		recorded := 1 - u.Unrecorded.CostUSD/u.Busy.CostUSD
		u.FloorRatio = u.CostUSD * recorded / u.FloorUSD
	}
}

// Rounded returns the usage with each figure rounded for output.
func (u Usage) Rounded() Usage {
	for _, figure := range u.figures() {
		*figure = Round(*figure)
	}
	u.IdleShare, u.UnusedShare = Round(u.IdleShare), Round(u.UnusedShare)
	u.Lost, u.Warm = u.Lost.rounded(), u.Warm.rounded()
	u.FloorUSD, u.FloorRatio = Round(u.FloorUSD), Round(u.FloorRatio)
	return u
}

// FloorText compares the bill with the floor in a sentence. It is empty without a floor.
func (u Usage) FloorText() string {
	if u.FloorUSD == 0 {
		return ""
	}
	floor, bill := USD(u.FloorUSD)+" USD", "The bill"
	if u.Lost.CostUSD > 0 {
		floor += ", without " + USD(u.Lost.CostUSD) + " for runs that reclaims ended"
	}
	if u.Unrecorded.CostUSD > 0 {
		bill = "Where jobs are on record, the bill"
	}
	return fmt.Sprintf("The floor, which is what the jobs' own shares of their nodes cost, is %s. %s is %.2f times that.", floor, bill, u.FloorRatio)
}

// figures lists what can be summed, in the order of the CSV's columns.
func (u *Usage) figures() [21]*float64 {
	spare, ahead, wrong := &u.Standby.Spare, &u.Standby.Ahead, &u.Standby.WrongGuesses
	return [...]*float64{
		&u.CostUSD, &u.NodeHours, &u.SpotSavedUSD,
		&u.Busy.Hours, &u.Busy.CostUSD, &u.Idle.Hours, &u.Idle.CostUSD, &u.Booting.Hours, &u.Booting.CostUSD,
		&u.Allocated.Hours, &u.Allocated.CostUSD, &u.Unused.Hours, &u.Unused.CostUSD, &u.Unrecorded.Hours, &u.Unrecorded.CostUSD,
		&spare.Hours, &spare.CostUSD, &ahead.Hours, &ahead.CostUSD, &wrong.Hours, &wrong.CostUSD,
	}
}
