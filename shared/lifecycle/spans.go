package lifecycle

import (
	"slices"
	"time"
)

// spans holds one span for each of AllPhases.
type spans []Span

func (s spans) index(p Phase) int {
	return slices.IndexFunc(s, func(span Span) bool { return span.Phase == p })
}

func (s spans) drop(phases ...Phase) {
	for _, p := range phases {
		s[s.index(p)] = Span{Phase: p}
	}
}

// leftOf is what the spans leave of total, and negative if they exceed it.
// PhaseUntilRegistered counts only while it has to stand in.
func (s spans) leftOf(total time.Duration) time.Duration {
	for _, span := range s {
		if total >= 0 && (span.Phase != PhaseUntilRegistered || !s.detailed()) {
			total -= span.Duration
		}
	}
	return total
}

// detailed says whether any of the phases is known that PhaseUntilRegistered stands in for.
func (s spans) detailed() bool {
	return slices.ContainsFunc(s[s.index(PhaseNodewake):s.index(PhaseUntilRegistered)], func(span Span) bool { return span.Known })
}

// dropSkewed forgets the negative spans. Stamps come from the head node, AWS and
// the instance, and what a wrong clock takes from one phase it adds to another
// that crosses to or from that clock. So those go too. AWS's is taken as right.
func (s spans) dropSkewed() {
	backwards := func(phases ...Phase) bool {
		return slices.ContainsFunc(phases, func(p Phase) bool { return s[s.index(p)].Duration < 0 })
	}
	head := backwards(PhaseNodewake, PhaseRegistration)
	instance := backwards(PhaseFirmware, PhaseOS, PhaseSetup, PhaseRegistration)
	if backwards(PhaseLaunch) {
		s.drop(PhaseFirmware)
	}
	if head {
		s.drop(PhaseNodewake, PhaseRegistration)
	}
	if instance {
		s.drop(PhaseFirmware, PhaseRegistration)
	}
	for _, span := range s {
		if span.Duration < 0 {
			s.drop(span.Phase)
		}
	}
}
