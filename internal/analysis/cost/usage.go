package cost

import "time"

// Usage is billed time, and what it cost.
type Usage struct {
	CostUSD   float64 `json:"cost_usd"`
	NodeHours float64 `json:"node_hours"`
	// Wakes counts the wakes that got an instance.
	Wakes int `json:"wakes"`
	// Busy, Idle and Booting add up to the total. Idle includes what the minimum charge adds.
	Busy    Part `json:"busy"`
	Idle    Part `json:"idle"`
	Booting Part `json:"booting"`
	// IdleShare is the share of the hours, not of the cost.
	IdleShare    float64 `json:"idle_share"`
	SpotSavedUSD float64 `json:"spot_saved_usd"`
}

// Part is the time and cost of one activity.
type Part struct {
	Hours   float64 `json:"hours"`
	CostUSD float64 `json:"cost_usd"`
}

// Spent is an instance's billed time, by activity.
type Spent struct{ Busy, Idle, Booting time.Duration }

// Charge adds an instance's time at hourlyUSD. The difference from listUSD counts as saved by spot.
func (u *Usage) Charge(s Spent, hourlyUSD, listUSD float64) {
	part := func(d time.Duration) Part { return Part{d.Hours(), d.Hours() * hourlyUSD} }
	whole := part(s.Busy + s.Idle + s.Booting)
	u.Add(Usage{
		CostUSD: whole.CostUSD, NodeHours: whole.Hours, SpotSavedUSD: whole.Hours * (listUSD - hourlyUSD),
		Busy: part(s.Busy), Idle: part(s.Idle), Booting: part(s.Booting),
	})
}

// Add adds another usage.
func (u *Usage) Add(other Usage) {
	theirs := other.figures()
	for i, figure := range u.figures() {
		*figure += *theirs[i]
	}
	u.Wakes += other.Wakes
	if u.NodeHours > 0 {
		u.IdleShare = u.Idle.Hours / u.NodeHours
	}
}

// Rounded returns the usage with each figure rounded for output.
func (u Usage) Rounded() Usage {
	for _, figure := range u.figures() {
		*figure = Round(*figure)
	}
	u.IdleShare = Round(u.IdleShare)
	return u
}

func (u *Usage) figures() [9]*float64 {
	return [...]*float64{
		&u.CostUSD, &u.NodeHours, &u.SpotSavedUSD,
		&u.Busy.Hours, &u.Busy.CostUSD, &u.Idle.Hours, &u.Idle.CostUSD, &u.Booting.Hours, &u.Booting.CostUSD,
	}
}
