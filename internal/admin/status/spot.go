package status

import (
	"fmt"
	"math"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
)

// SpotRisk is an instance type and zone whose spot is tried after the safer ones.
type SpotRisk struct {
	InstanceType string `json:"instance_type"`
	Zone         string `json:"zone"`
	// Until is set after a spot warning or a rebalance notice.
	Until time.Time `json:"until,omitzero"`
	// HoursPerReclaim is set where EC2 has reclaimed it often.
	HoursPerReclaim float64 `json:"hours_per_reclaim,omitempty"`
}

func spotRisks(l record.Ledger, now time.Time) (risks []SpotRisk) {
	for _, stored := range l.SpotRisks {
		risk := SpotRisk{InstanceType: stored.InstanceType, Zone: stored.Zone}
		if now.Before(stored.LastUntil) {
			risk.Until = stored.LastUntil
		}
		if faded := stored.FadedTo(now); faded.Often() {
			risk.HoursPerReclaim = math.Ceil(10/faded.PerHour()) / 10
		}
		if !risk.Until.IsZero() || risk.HoursPerReclaim > 0 {
			risks = append(risks, risk)
		}
	}
	return risks
}

func (s SpotRisk) note() string {
	if !s.Until.IsZero() {
		return fmt.Sprintf("tries %s spot in %s last until %s: EC2 has warned of a reclaim", s.InstanceType, s.Zone, s.Until.Format(time.RFC3339))
	}
	return fmt.Sprintf("tries %s spot in %s after any that lasts longer: EC2 has reclaimed one every %g hours of use", s.InstanceType, s.Zone, s.HoursPerReclaim)
}
