package lifecycle

import (
	"slices"
	"time"
)

// spans has one span for each of AllPhases.
type spans []Span

func (s spans) index(p Phase) int {
	return slices.IndexFunc(s, func(span Span) bool { return span.Phase == p })
}

func (s spans) drop(phases ...Phase) {
	for _, p := range phases {
		s[s.index(p)] = Span{Phase: p}
	}
}

// remainder is total less the spans, and negative if they exceed it. PhaseUntilRegistered
// counts only if no phase within it is known.
func (s spans) remainder(total time.Duration) time.Duration {
	for _, span := range s {
		if total >= 0 && (span.Phase != PhaseUntilRegistered || !s.detailed()) {
			total -= span.Duration
		}
	}
	return total
}

// detailed reports whether any phase within PhaseUntilRegistered is known.
func (s spans) detailed() bool {
	return slices.ContainsFunc(s[s.index(PhaseNodewake):s.index(PhaseUntilRegistered)], func(span Span) bool { return span.Known })
}

// dropSkewed drops the negative spans, which show a wrong clock. Timestamps come from the head
// node, AWS and the instance. A wrong clock shortens one phase and lengthens another, so every
// phase that crosses to or from that clock is dropped too. AWS's clock is assumed to be right.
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
