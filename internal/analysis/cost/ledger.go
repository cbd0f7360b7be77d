package cost

import (
	"cmp"
	"slices"
	"time"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

// ledger says where each second of a period's bill went.
type ledger struct {
	slots     calendar
	instances []*instance
	jobs      []job
	charges   []charge
}

// instance is one wake's instance.
type instance struct {
	life
	node                   lifecycle.NodeName
	group                  Group
	hourlyUSD, onDemandUSD float64
	// billed says that some of its life lies in the period.
	billed bool
	stays  []stay
}

// charge is some of one instance's time in one slot of the calendar. A month may have millions, so it has indexes and no pointers.
type charge struct {
	// payer is an index into the jobs, or one of the negative constants.
	payer, instance, slot int32
	// Allocated has the seconds, whoever pays. A job's Unused is also part of its slot's charge to toUnused.
	Use
}

// The payers other than jobs, in the order in which they are listed.
const (
	toUnrecorded int32 = -1 - iota
	toUnused
	toIdle
	toBooting
)

// divide charges an instance's time in the period to its jobs and the other payers, and returns the sum.
func (l *ledger) divide(index int32, shapes Shapes) (sum Spent) {
	in := l.instances[index]
	slices.SortFunc(in.stays, func(a, b stay) int {
		return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to), cmp.Compare(a.job, b.job))
	})
	first := l.slots.slotOf(in.launched)
	last := min(l.slots.slotOf(in.ended), int32(len(l.slots)-1))
	spent := l.bySlot(in, first, last)
	charges, lost := l.chargeJobs(index, shapes)
	sum.Lost = lost
	for _, c := range charges {
		spent[c.slot-first].Unused -= seconds(c.Allocated)
	}
	for i, s := range spent {
		if s.Unused < time.Microsecond {
			s.Unused = 0 // It is left over from rounding the jobs' seconds.
		}
		for n, d := range [...]time.Duration{s.Unrecorded, s.Unused, s.Idle, s.Booting} {
			if d > 0 {
				l.charges = append(l.charges, charge{toUnrecorded - int32(n), index, first + int32(i), Use{Allocated: d.Seconds()}})
			}
		}
		sum.Busy, sum.Idle, sum.Booting = sum.Busy+s.Busy, sum.Idle+s.Idle, sum.Booting+s.Booting
		sum.Unused, sum.Unrecorded = sum.Unused+s.Unused, sum.Unrecorded+s.Unrecorded
	}
	sum.StoodBy = in.stoodBy(sum)
	in.stays = nil
	return sum
}

// bySlot is an instance's time in each of some slots. Unused still includes what was allocated to jobs.
func (l *ledger) bySlot(in *instance, first, last int32) []Spent {
	spent := make([]Spent, last-first+1)
	for slot, part := range l.slots.cut(span{in.launched, in.up}) {
		spent[slot-first].Booting += part.length()
	}
	covered := in.up
	for _, s := range in.stays {
		for slot, part := range l.slots.cut(span{max(covered, s.from), s.to}) {
			spent[slot-first].Unused += part.length()
		}
		covered = max(covered, s.to)
	}
	for _, g := range in.gaps(in.stays) {
		for slot, part := range l.slots.cut(g.span) {
			spent[slot-first].Unused += part.within(span{g.to - g.unused, g.to}).length()
			spent[slot-first].Unrecorded += min(part.length(), time.Duration(g.unrecorded*float64(part.length())).Round(time.Microsecond))
		}
	}
	for slot, part := range l.slots.cut(span{in.up, in.ended}) {
		s := &spent[slot-first]
		s.Busy = s.Unused + s.Unrecorded
		s.Idle = part.length() - s.Busy
	}
	if l.slots[first].has(in.launched) {
		spent[0].Idle += in.padding()
	}
	return spent
}

// chargeJobs adds a charge for each slot of each of an instance's stays, and returns those charges and the time of the lost ones.
func (l *ledger) chargeJobs(index int32, shapes Shapes) (charges []charge, lost time.Duration) {
	type piece struct {
		span
		stay    int
		tenancy Tenancy
	}
	type event struct {
		at    time.Duration
		piece int
	}
	in, firstCharge := l.instances[index], len(l.charges)
	pieces, events := make([]piece, 0, len(in.stays)), make([]event, 0, 2*len(in.stays))
	for i, s := range in.stays {
		for slot, part := range l.slots.cut(s.span) {
			events = append(events, event{part.from, len(pieces)}, event{part.to, len(pieces)})
			pieces = append(pieces, piece{span: part, stay: i})
			l.charges = append(l.charges, charge{payer: s.job, instance: index, slot: slot})
		}
	}
	slices.SortFunc(events, func(a, b event) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.piece, b.piece)) })

	var meter Meter
	charges = l.charges[firstCharge:]
	for _, e := range events {
		p := &pieces[e.piece]
		if e.at == p.from {
			size := in.stays[p.stay].size.Value()
			p.tenancy = meter.Start(timeOf(e.at), Share(size.job, size.node))
		} else {
			charges[e.piece].Use = meter.End(timeOf(e.at), p.tenancy)
		}
	}

	var ofStay Use
	for i, p := range pieces {
		ofStay = Use{ofStay.Allocated + charges[i].Allocated, ofStay.Unused + charges[i].Unused}
		if i+1 == len(pieces) || pieces[i+1].stay != p.stay {
			size := in.stays[p.stay].size.Value()
			shapes.Add(Shape{in.group.Partition, in.group.Pool, size.job, size.node}, ofStay, in.hourlyUSD)
			if in.stays[p.stay].lost {
				lost += seconds(ofStay.Allocated)
			}
			ofStay = Use{}
		}
	}
	return charges, lost
}
