package policy

import "strings"

func purchaseFields() table[spec] {
	allocations := choiceForm(InOrder, LowestPrice, CapacityOptimized, PriceCapacityOptimized)
	return table[spec]{
		{"purchase", into(choiceForm(OnDemand, Spot, SpotThenOnDemand, CapacityBlock), choice[Purchase], func(s *spec) *Purchase { return &s.Purchase }),
			"`on-demand`", "How instances are bought. `capacity-block` launches into the [Capacity Block](capacity.md#use-a-capacity-block) that `capacity_reservation` names."},
		{"reservation_use", into(choiceForm(ReservationOnly, ReservationFirst), choice[ReservationUse], func(s *spec) *ReservationUse { return &s.ReservationUse }),
			"`only`", "With `first`, a pool whose `capacity_reservation` is full or has ended launches on-demand outside it."},
		{"allocation", into(allocations, choice[Allocation], func(s *spec) *Allocation { return &s.Allocation }),
			"`in-order`", "`in-order` tries the pool's type and then each alternative. The others let EC2 choose among them all, in one call."},
		{"max_spot_usd", into(priceForm(), (*reader).price, func(s *spec) *float64 { return &s.MaxSpotUSD }),
			"the list price", "The most that a spot instance may cost an hour. EC2 launches none at a higher price, and reclaims one whose price rises past it."},
		{"on_demand_after", into(onDemandAfterForm(), (*reader).onDemandAfter, func(s *spec) *int { return &s.Reclaims.GivenOnDemandAfter }),
			"2", "In a `spot-then-on-demand` pool, a job that has been reclaimed this many times runs on-demand."},
		{"spot_signal", into(signalForm(), (*reader).signal, func(s *spec) *string { return &s.Reclaims.GivenSignal }),
			"`TERM`", "The signal that warns a job of a reclaim."},
	}
}

func priceForm() form {
	return form{noun: "US dollars an hour for one instance", example: "0.25", schemaKind: asPrice}
}

// price reads what one instance costs an hour.
func (r *reader) price(v value, f form) (float64, bool) {
	const least, most = leastSpotOffer, 10_000 // EC2 takes no lower spot price.
	switch usd, ok := parseNumber(strings.TrimPrefix(v.Scalar(), "$")); {
	case !ok:
		r.expected(v, f.noun, f.example)
	case usd < least || usd > most:
		r.fail(v.At, "%s is out of range; give %s from %g to %d, or leave the field out", v, f.noun, least, most)
	default:
		return usd, true
	}
	return 0, false
}
