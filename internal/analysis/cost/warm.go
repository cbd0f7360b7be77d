package cost

import (
	"fmt"
	"time"
)

// HoursPerMonth turns a price or a rate by the month into one by the hour.
const HoursPerMonth = 730

// Warm is what warm instances cost before a node took them.
type Warm struct {
	// Preparing is their first boots. It is a part of Booting, and of Idle where the minimum charge applies.
	Preparing Part `json:"preparing"`
	// Disks is the time for which they were stopped. Its cost is in the bill, but its hours are no node hours.
	Disks Part `json:"disks"`
}

// ChargeWarmDisk adds the time for which a warm instance was stopped.
func (u *Usage) ChargeWarmDisk(stopped time.Duration, monthlyUSD float64) {
	disk := Part{stopped.Hours(), stopped.Hours() / HoursPerMonth * monthlyUSD}
	u.Add(Usage{CostUSD: disk.CostUSD, Warm: Warm{Disks: disk}})
}

// Text says in a sentence what warm instances cost. It is empty if there were none.
func (w Warm) Text() string {
	if w == (Warm{}) {
		return ""
	}
	return fmt.Sprintf("The bill includes %s USD for the disks of stopped warm instances, and %s USD of booting to prepare them.", USD(w.Disks.CostUSD), USD(w.Preparing.CostUSD))
}

func (w Warm) plus(other Warm) Warm {
	return Warm{w.Preparing.plus(other.Preparing), w.Disks.plus(other.Disks)}
}

func (w Warm) rounded() Warm { return Warm{w.Preparing.rounded(), w.Disks.rounded()} }
