package record

import (
	"math"
	"time"
)

// SpotRisk is what a partition remembers of EC2's reclaims of one type in one zone.
type SpotRisk struct {
	InstanceType string `json:"instance_type"`
	Zone         string `json:"zone"`
	// LastUntil is until when it is tried last for a spot warning or a rebalance notice.
	LastUntil time.Time `json:"last_until"`
	// ReclaimedAt is the time of the latest spot warning.
	ReclaimedAt time.Time `json:"reclaimed_at,omitzero"`
	// Waves counts the times that EC2 has reclaimed instances, Reclaimed those instances, and Hours
	// the lives of all that have ended since the first wave. The three fade, and are as of CountedAt.
	Waves     float64 `json:"waves,omitempty"`
	Reclaimed float64 `json:"reclaimed,omitempty"`
	Hours     float64 `json:"hours,omitempty"`
	// CountedAt is the end of the last instance that was counted.
	CountedAt time.Time `json:"counted_at,omitzero"`
}

// riskHalfLife is the time in which a reclaim loses half of its weight.
const riskHalfLife = 72 * time.Hour

// FadedTo gives the counts as of a later time.
func (s SpotRisk) FadedTo(at time.Time) SpotRisk {
	if at.After(s.CountedAt) {
		weight := math.Exp2(-at.Sub(s.CountedAt).Hours() / riskHalfLife.Hours())
		s.Waves, s.Reclaimed, s.Hours, s.CountedAt = s.Waves*weight, s.Reclaimed*weight, s.Hours*weight, at
	}
	return s
}

// PerHour estimates the reclaims for each hour of an instance's life. It goes by
// instances and not by waves, or the type with the most instances would look the worst.
func (s SpotRisk) PerHour() float64 {
	const assumedHours = 4 // Keeps a few short lives from weighing much.
	return s.Reclaimed / (s.Hours + assumedHours)
}

// Often says that there has lately been more than one wave, and that instances last under a day.
func (s SpotRisk) Often() bool { return s.Waves > 1.5 && s.PerHour() > 1.0/24 }
