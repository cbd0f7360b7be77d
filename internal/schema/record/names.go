package record

import (
	"time"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Addresses maps nodes to the IPv4 addresses that their names resolve to.
type Addresses map[lifecycle.NodeName]string

// Pace shares Route 53's rate limit among all the functions that run at once.
type Pace struct {
	Meta
	// NextAt is the first turn that nobody has taken.
	NextAt time.Time `json:"next_at"`
}
