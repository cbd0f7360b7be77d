package model

import (
	"fmt"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// listedFor is how long EC2 goes on showing a terminated instance.
const listedFor = time.Hour

// EC2 is one account's instances, as a cluster's reconcile.Fleet.
type EC2 struct {
	// PendingTime, StoppingTime and ShutdownTime are how long those states last.
	PendingTime, StoppingTime, ShutdownTime time.Duration
	// Lag, if set, says how long Describe and List take to show a change that happens now.
	Lag func() time.Duration
	// Supply, if set, says how many instances a subnet can give, and the cause if too few.
	Supply func(req record.LaunchRequest, subnet string) (int, record.LaunchError)
	// OnState follows each change of an instance's state.
	OnState func(*Instance)

	clock  *Clock
	serial int
	byID   map[lifecycle.InstanceID]*Instance
	listed []*Instance
	tokens map[lifecycle.AttemptID]record.LaunchResult
	// spare has the addresses to hand out again, as EC2 soon does.
	spare []string
}

// Instance is an EC2 instance. Only the model may change it.
type Instance struct {
	record.Launched
	Partition, Pool string
	Attempt         lifecycle.AttemptID
	// HighestPrice is the most that its launch offered for spot, or 0 for no limit.
	HighestPrice float64
	// Foreign marks an instance without the cluster's tag.
	Foreign bool
	Address string
	State   record.InstanceState
	// Billed has one interval for each start. The last is open while it runs.
	Billed []Interval

	// shown has its states, each with the time from which Describe shows it.
	shown []shownState
}

// Interval is a span of time. To is zero until it is over.
type Interval struct{ From, To time.Time }

type shownState struct {
	state    record.InstanceState
	at, from time.Time
}

// Alive says that the instance runs or is about to.
func (i *Instance) Alive() bool { return i.State == record.Pending || i.State == record.Running }

// NewEC2 returns an account with no instances and no limits, whose changes take no time.
func NewEC2(clock *Clock) *EC2 {
	return &EC2{clock: clock, byID: map[lifecycle.InstanceID]*Instance{}, tokens: map[lifecycle.AttemptID]record.LaunchResult{}}
}

// Instance finds an instance, or returns nil.
func (e *EC2) Instance(id lifecycle.InstanceID) *Instance { return e.byID[id] }

// Instances lists all but the long terminated, oldest first.
func (e *EC2) Instances() []*Instance { return e.listed }

// ForgetTokens makes EC2 treat the next replay of any launch as a new request.
func (e *EC2) ForgetTokens() { clear(e.tokens) }

// Add launches an instance like the given one, with an id and an address of its own.
func (e *EC2) Add(like Instance) *Instance {
	i := &like
	e.serial++
	i.ID = lifecycle.InstanceID(fmt.Sprint("i-", e.serial))
	if last := len(e.spare) - 1; last >= 0 {
		i.Address, e.spare = e.spare[last], e.spare[:last]
	} else {
		i.Address = fmt.Sprintf("10.%d.%d.%d", e.serial>>16, e.serial>>8&255, e.serial&255)
	}
	e.byID[i.ID], e.listed = i, append(e.listed, i)
	e.pass(i, record.Pending, e.PendingTime, record.Running)
	return i
}

// End terminates an instance, as EC2 itself or another user of the account can.
func (e *EC2) End(i *Instance) {
	if !i.State.Going() {
		e.pass(i, record.ShuttingDown, e.ShutdownTime, record.Terminated)
	}
}

// Halt stops an instance, as another user of the account can.
func (e *EC2) Halt(i *Instance) {
	if i.State == record.Running {
		e.pass(i, record.Stopping, e.StoppingTime, record.Stopped)
	}
}

// pass sets a state now and the next one later, unless the instance changes meanwhile.
func (e *EC2) pass(i *Instance, state record.InstanceState, lasts time.Duration, next record.InstanceState) {
	e.set(i, state)
	changes := len(i.shown)
	e.clock.After(lasts, func() {
		if len(i.shown) == changes {
			e.set(i, next)
		}
	})
}

func (e *EC2) set(i *Instance, state record.InstanceState) {
	now, wasAlive := e.clock.Now(), i.Alive()
	shown := shownState{state, now, now}
	if e.Lag != nil {
		shown.from = now.Add(e.Lag())
	}
	i.State, i.shown = state, append(i.shown, shown)
	switch {
	case i.Alive() && !wasAlive:
		i.Billed = append(i.Billed, Interval{From: now})
	case !i.Alive() && wasAlive:
		i.Billed[len(i.Billed)-1].To = now
	case state == record.Terminated:
		e.spare = append(e.spare, i.Address)
	}
	notify(e.OnState, i)
}

// sighting is the newest state that Describe shows of one of the cluster's instances.
func (e *EC2) sighting(i *Instance) (record.Sighting, bool) {
	if i == nil || i.Foreign {
		return record.Sighting{}, false
	}
	now := e.clock.Now()
	for _, shown := range slices.Backward(i.shown) {
		if shown.from.After(now) {
			continue
		}
		s := record.Sighting{ID: i.ID, State: shown.state, InstanceType: i.InstanceType, Attempt: i.Attempt, Address: i.Address}
		if s.State.Going() {
			s.At = shown.at.Truncate(time.Second)
		}
		return s, true
	}
	return record.Sighting{}, false
}
