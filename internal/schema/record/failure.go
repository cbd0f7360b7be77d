package record

import (
	"cmp"
	"encoding/json"
	"time"
)

// Cause names why a node leaves service. The causes are the rows of the table
// in internal/cloud/plan/causes.go.
type Cause string

// The causes that are no row of that table.
const (
	NoCause Cause = ""
	// UnnamedCause is that of a failure which was stored with traits alone.
	UnnamedCause Cause = "unnamed"
)

// Traits is a set of the consequences that a cause has.
type Traits uint8

// The traits.
const (
	// Fault means that something went wrong. Otherwise an admin or a policy asked for the node to go.
	Fault Traits = 1 << iota
	// CountsForBreaker means that an instance was launched and didn't boot.
	CountsForBreaker
	// ClosesPool means that the pool's other nodes would fail the same way.
	ClosesPool
	// UndoneByRegistration drops the failure if slurmd registers before the agent has closed the node.
	UndoneByRegistration
	// OnlyIfRequeueable drops the failure if closing the node would end a job that Slurm can't requeue.
	OnlyIfRequeueable
	// KeepsRequeueDelay keeps Slurm's two-minute requeue delay, because an immediate retry would fail the same way.
	KeepsRequeueDelay
	// StaysClosed keeps the node closed after its release, until ReopenAt.
	StaysClosed
)

// Failure is why a node has to leave service before its idle timeout. It carries
// its cause's traits, so a version that doesn't know the cause still acts rightly.
type Failure struct {
	Cause  Cause  `json:"cause"`
	Traits Traits `json:"-"`
	// Reason is for people.
	Reason string `json:"reason"`
	// ForSlurm replaces a Reason that quotes the instance, because untrusted
	// text must never reach a command line or another node.
	ForSlurm string    `json:"for_slurm,omitempty"`
	At       time.Time `json:"at,omitzero"`
	ReopenAt time.Time `json:"reopen_at,omitzero"`
}

// Has says whether the failure has a trait.
func (f Failure) Has(trait Traits) bool { return f.Traits&trait != 0 }

// AtIf is the time of the failure if it has a trait, and otherwise zero.
func (f Failure) AtIf(trait Traits) time.Time {
	if !f.Has(trait) {
		return time.Time{}
	}
	return f.At
}

// failureFields is a Failure without its JSON methods.
type failureFields Failure

// storedFailure spells the traits as every version of format 1 reads them.
type storedFailure struct {
	failureFields
	Planned           bool      `json:"planned,omitempty"`
	BrokeAt           time.Time `json:"broke_at,omitzero"`
	ClosesPoolAt      time.Time `json:"closes_pool_at,omitzero"`
	OfBoot            bool      `json:"of_boot,omitempty"`
	IfRequeueable     bool      `json:"if_requeueable,omitempty"`
	KeepsRequeueDelay bool      `json:"keeps_hold,omitempty"`
}

// MarshalJSON writes the stored form.
func (f Failure) MarshalJSON() ([]byte, error) {
	return json.Marshal(storedFailure{
		failureFields: failureFields(f),
		Planned:       !f.Has(Fault), BrokeAt: f.AtIf(CountsForBreaker), ClosesPoolAt: f.AtIf(ClosesPool),
		OfBoot: f.Has(UndoneByRegistration), IfRequeueable: f.Has(OnlyIfRequeueable), KeepsRequeueDelay: f.Has(KeepsRequeueDelay),
	})
}

// UnmarshalJSON reads the stored form, with or without a cause.
func (f *Failure) UnmarshalJSON(data []byte) error {
	var s storedFailure
	if err := json.Unmarshal(data, &s); err != nil {
		return err
	}
	*f = Failure(s.failureFields)
	f.At = cmp.Or(f.At, s.BrokeAt, s.ClosesPoolAt)
	if f.Reason != "" {
		f.Cause = cmp.Or(f.Cause, UnnamedCause)
	}
	for trait, has := range map[Traits]bool{
		Fault: !s.Planned, CountsForBreaker: !s.BrokeAt.IsZero(), ClosesPool: !s.ClosesPoolAt.IsZero(), StaysClosed: !s.ReopenAt.IsZero(),
		UndoneByRegistration: s.OfBoot, OnlyIfRequeueable: s.IfRequeueable, KeepsRequeueDelay: s.KeepsRequeueDelay,
	} {
		if has {
			f.Traits |= trait
		}
	}
	return nil
}
