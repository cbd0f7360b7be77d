package cost

import (
	"fmt"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Standby is what spare_nodes and wake_ahead added to a bill. It is a part of the idle and booting time.
type Standby struct {
	Spare Part `json:"spare"`
	Ahead Part `json:"ahead"`
	// WrongGuesses is the part of Ahead that went to wakes which no job used.
	WrongGuesses Part `json:"wrong_guesses"`
}

// CostUSD is the cost of spare nodes and of waking ahead together.
func (s Standby) CostUSD() float64 { return Round(s.Spare.CostUSD + s.Ahead.CostUSD) }

// Text says what standing by cost in a sentence. It is empty if no node stood by.
func (s Standby) Text() string {
	var parts []string
	if s.Spare.Hours > 0 {
		parts = append(parts, USD(s.Spare.CostUSD)+" USD for spare nodes")
	}
	if s.Ahead.Hours > 0 {
		parts = append(parts, fmt.Sprintf("%s USD for waking ahead, with %s for wrong guesses", USD(s.Ahead.CostUSD), USD(s.WrongGuesses.CostUSD)))
	}
	if len(parts) == 0 {
		return ""
	}
	return "The idle and booting time includes " + strings.Join(parts, ", and ") + "."
}

// StoodBy is the time of a Standby.
type StoodBy struct{ Spare, Ahead, WrongGuess time.Duration }

// StandbyRecord is what one wake's records say of its standing by.
type StandbyRecord struct {
	use lifecycle.StandbyUse
	// awaited says that the need which the node is up for may still come.
	awaited bool
}

// NewStandbyRecord takes a wake's use, and its current or last standby, up to the end of its bill. live says that the wake goes on.
func NewStandbyRecord(use lifecycle.StandbyUse, last lifecycle.Standby, end time.Time, live bool) StandbyRecord {
	return StandbyRecord{use: use.With(last, end), awaited: live && end.Before(last.Until)}
}

// In is the standby in some of the wake's time. The record has only sums, so they are spread evenly over
// idleInAll, which is the idle time of the whole wake.
func (r StandbyRecord) In(s Spent, idleInAll time.Duration) (stood StoodBy) {
	if recorded := r.use.SpareSeconds + r.use.AheadSeconds; recorded > 0 {
		share := s.Idle.Seconds() / max(recorded, idleInAll.Seconds())
		stood.Spare, stood.Ahead = seconds(r.use.SpareSeconds*share), seconds(r.use.AheadSeconds*share)
	}
	// A wake that no job used wouldn't have happened. The exception is a window's, whose node is static from then on.
	if !r.use.Unused || r.use.WokenFor == "" || r.use.WokenFor == lifecycle.Window {
		return stood
	}
	if r.use.WokenFor == lifecycle.Spare {
		stood.Spare = s.Idle + s.Booting - stood.Ahead
		return stood
	}
	stood.Ahead = s.Idle + s.Booting - stood.Spare
	if !r.awaited {
		stood.WrongGuess = stood.Ahead
	}
	return stood
}

// stoodBy is the standby in an instance's time in the period. Its stays are in order.
func (in *instance) stoodBy(inPeriod Spent) StoodBy {
	if in.standby == (StandbyRecord{}) {
		return StoodBy{}
	}
	whole := ledger{slots: calendar{{span: span{in.launched, in.ended + 1}}}}
	return in.standby.In(inPeriod, whole.bySlot(in, 0, 0)[0].Idle)
}

// StandbyRows has the rows of Pools in which a node stood by.
func (r Report) StandbyRows() (rows []Row) {
	for _, row := range r.Pools {
		if row.Standby != (Standby{}) {
			rows = append(rows, row)
		}
	}
	return rows
}

// standbyText is a table with a title and a blank line after it, or nothing.
func (r Report) standbyText() string {
	rows := r.StandbyRows()
	if len(rows) == 0 {
		return ""
	}
	table := text.Table{Right: text.Columns(3, 3), Indent: "  "}
	table.Add("PARTITION", "POOL", "MARKET", "SPARE USD", "AHEAD USD", "OF WHICH WRONG")
	for _, row := range rows {
		s := row.Standby
		table.Add(row.Partition, row.Pool, string(row.Market), USD(s.Spare.CostUSD), USD(s.Ahead.CostUSD), USD(s.WrongGuesses.CostUSD))
	}
	return fmt.Sprintf("Standing by, for spare_nodes and wake_ahead:\n%s\n", &table)
}
