package fakeec2

import "github.com/nodewake/nodewake/events"

type event struct {
	kind   events.DetailType
	detail events.InstanceEvent
}

// emit queues an event, so that neither a reply nor a machine waits for its
// delivery. The caller holds the lock.
func (e *EC2) emit(kind events.DetailType, detail events.InstanceEvent) {
	if e.cfg.Emit == nil {
		return
	}
	e.outbox = append(e.outbox, event{kind, detail})
	if !e.emitting {
		e.emitting = true
		e.busy.Go(e.deliver)
	}
}

func (e *EC2) deliver() {
	for {
		e.mu.Lock()
		batch := e.outbox
		e.outbox, e.emitting = nil, len(batch) > 0
		e.mu.Unlock()
		if len(batch) == 0 {
			return
		}
		for _, ev := range batch {
			e.cfg.Emit(ev.kind, ev.detail)
		}
	}
}
