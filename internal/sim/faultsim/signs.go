package faultsim

import "github.com/nodewake/nodewake/internal/head/signs"

func (w *world) leaveSign(changes signs.Changes) {
	if run := w.head.agent; run != nil {
		run.unseen |= changes
	}
}

// Look gives the agents of odd seeds signs, so that they repeat a listing only after one. The others have none.
func (h host) Look(signs.Sources) signs.Seen {
	if h.seed%2 == 0 {
		return signs.Seen{}
	}
	seen := signs.Seen{Changes: h.unseen, HasState: true, HasLog: true}
	h.unseen = 0
	return seen
}
