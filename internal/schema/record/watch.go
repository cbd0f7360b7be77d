package record

import (
	"time"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Watch is what the monitor has to remember between sweeps.
type Watch struct {
	Meta
	// CountedTo has, by partition, the newest resume that a sweep found past its
	// target. A wake resumed by then has been counted against the SLO.
	CountedTo map[string]time.Time `json:"counted_to,omitempty"`
	// HeldSince has when a sweep first saw each instance under an admin's hold.
	HeldSince map[lifecycle.InstanceID]time.Time `json:"held_since,omitempty"`
}
