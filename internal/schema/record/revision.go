package record

import "time"

// Source is what changed a policy.
type Source string

// The sources.
const (
	ByPush     Source = "push"
	ByResize   Source = "resize"
	ByRollback Source = "rollback"
	ByStack    Source = "stack"
	ByRawItem  Source = "raw item"
	// ByDelete is the command or a raw delete-item: an item that has gone can't tell.
	ByDelete Source = "delete"
	// ByUpgrade is the same text as before, from which a new version of nodewake derives different nodes.
	ByUpgrade Source = "upgrade"
	// ByPrices is the same text as before, with its pools ranked by newer prices.
	ByPrices Source = "prices"
)

// Origin says how a version of a policy came about.
type Origin struct {
	Source Source `json:"source"`
	Note   string `json:"note,omitempty"`
	// Resized names, with commas between, the pools whose static_nodes come from
	// a resize and not from anyone's file.
	Resized string `json:"resized,omitempty"`
}

// Revision is one accepted change of a partition, as the history keeps it.
type Revision struct {
	Partition string    `json:"partition"`
	Number    int       `json:"revision"`
	At        time.Time `json:"time"`
	Origin
	// Text is the policy as it was written. A deletion has none.
	Text string `json:"policy,omitempty"`
}
