package policy

import "time"

// SLO is the start-up time that a partition's alarm guards: Percentile percent
// of the starts in any Window that has MinStarts are within Target.
type SLO struct {
	Percentile float64       `json:"percentile"`
	Target     time.Duration `json:"target_ns"`
	Window     time.Duration `json:"window_ns"`
	MinStarts  int           `json:"min_starts"`
}

// SLO is the partition's own, or else the default.
func (p Partition) SLO() SLO {
	if p.StartupSLO != (SLO{}) {
		return p.StartupSLO
	}
	return SLO{Percentile: 90, Target: 5 * time.Minute, Window: 15 * time.Minute, MinStarts: 3}
}
