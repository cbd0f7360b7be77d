package faultsim

import "github.com/nodewake/nodewake/internal/head/signs"

func (w *world) leaveSign(changes signs.Changes) {
	if run := w.head.agent; run != nil {
		run.unseen |= changes
	}
}

// hasSigns is true of the agents of odd seeds, so that they repeat a listing only after one.
func (w *world) hasSigns() bool { return w.seed%2 == 1 }

func (h host) Look(signs.Sources) signs.Seen {
	if !h.hasSigns() {
		return signs.Seen{}
	}
	seen := signs.Seen{Changes: h.unseen, HasState: true, HasLog: true}
	h.unseen = 0
	return seen
}
