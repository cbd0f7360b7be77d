package plan

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// maxSpotRisks keeps a ledger within the size of an item.
const maxSpotRisks = 200

// spotRisks adds what EC2 has done to the nodes' spot instances to what a ledger remembers. A run
// sees an instance many times, so only one that ended after all that are counted is added. One that is
// heard of out of order is left out, which costs only a sample. A new policy changes none of this.
func (r *round) spotRisks(l *record.Ledger, nodes []*record.Node) []record.SpotRisk {
	var wakes []*record.Wake
	for _, n := range nodes {
		for w := range wakesOf(n) {
			hasNews := !endOf(w).IsZero() || !w.RebalanceAt.IsZero()
			if hasNews && w.Market == lifecycle.Spot && w.Partition == l.Partition && w.Zone != "" {
				wakes = append(wakes, w)
			}
		}
	}
	slices.SortStableFunc(wakes, func(a, b *record.Wake) int { return endOf(a).Compare(endOf(b)) })
	risks := slices.Clone(l.SpotRisks)
	for _, w := range wakes {
		i := slices.IndexFunc(risks, func(s record.SpotRisk) bool { return s.InstanceType == w.InstanceType && s.Zone == w.Zone })
		if i < 0 {
			i, risks = len(risks), append(risks, record.SpotRisk{InstanceType: w.InstanceType, Zone: w.Zone})
		}
		risks[i].LastUntil = latest(risks[i].LastUntil, latest(w.InterruptedAt, w.RebalanceAt).Add(r.timers.justReclaimed))
		if i >= len(l.SpotRisks) || endOf(w).After(l.SpotRisks[i].CountedAt) {
			risks[i] = r.counted(risks[i], w)
		}
	}
	risks = slices.DeleteFunc(risks, func(s record.SpotRisk) bool {
		return r.reached(latest(s.LastUntil, s.ReclaimedAt.Add(spotRiskKept)))
	})
	if len(risks) == 0 {
		return nil
	}
	slices.SortStableFunc(risks, func(a, b record.SpotRisk) int { return b.LastUntil.Compare(a.LastUntil) })
	return risks[:min(len(risks), maxSpotRisks)]
}

// endOf is when a wake's instance stopped being of use. It is zero until then.
func endOf(w *record.Wake) time.Time { return cmp.Or(w.InterruptedAt, w.ReleasedAt) }

// counted adds an instance that has ended. The count starts with the first reclaim.
func (r *round) counted(s record.SpotRisk, w *record.Wake) record.SpotRisk {
	reclaimed := !w.InterruptedAt.IsZero()
	if endOf(w).IsZero() || (!reclaimed && s.ReclaimedAt.IsZero()) {
		return s
	}
	s = s.FadedTo(endOf(w))
	if began := cmp.Or(w.LaunchedAt, w.LaunchRequestedAt); !began.IsZero() {
		s.Hours += max(0, endOf(w).Sub(began).Hours())
	}
	if !reclaimed {
		return s
	}
	if w.InterruptedAt.Sub(s.ReclaimedAt) > r.timers.oneWave {
		s.Waves++
	}
	s.Reclaimed, s.ReclaimedAt = s.Reclaimed+1, w.InterruptedAt
	return s
}

// subnetZones adds the zones that this run's launches of spot have shown to a ledger's, so
// that a reclaim in one subnet counts against the others of its zone.
func (r *round) subnetZones(l *record.Ledger) map[string]string {
	zones := maps.Clone(l.Zones)
	for _, attempt := range r.state.Attempts {
		if attempt.Request.Partition != l.Partition || attempt.Request.Market != lifecycle.Spot || attempt.Result == nil {
			continue
		}
		for subnet, zone := range attempt.Result.Zones {
			put(&zones, subnet, zone)
		}
		for _, launched := range attempt.Result.Instances {
			if launched.Subnet != "" && launched.Zone != "" {
				put(&zones, launched.Subnet, launched.Zone)
			}
		}
	}
	return zones
}
