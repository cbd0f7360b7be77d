package reconcile_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// ec2Model is EC2 as the fleet adapter presents it.
type ec2Model struct {
	instances []record.Sighting
	tokens    map[lifecycle.AttemptID]record.LaunchResult
	faults    ec2Faults
}

type ec2Faults struct {
	refusal record.LaunchError
	// only narrows the refusal to the types, markets and subnets that it names.
	only         []string
	startRefusal record.LaunchError
	// capacity is how many instances a call can get despite a refusal.
	capacity                        int
	loseReply, forgetTokens, hidden bool
}

func (m *ec2Model) alive() (ids []lifecycle.InstanceID) {
	for _, s := range m.instances {
		if !s.State.Going() {
			ids = append(ids, s.ID)
		}
	}
	return ids
}

func (m *ec2Model) add(attempt lifecycle.AttemptID) lifecycle.InstanceID {
	id := lifecycle.InstanceID(fmt.Sprint("i-", len(m.instances)+1))
	m.instances = append(m.instances, record.Sighting{ID: id, State: record.Running, Attempt: attempt, Address: fmt.Sprint("10.0.0.", len(m.instances)+1)})
	return id
}

// refused lists the subnets of a request in which the refusal holds.
func (f ec2Faults) refused(req record.LaunchRequest) (subnets []string) {
	for _, subnet := range req.Subnets {
		other := func(word string) bool {
			return word != subnet && word != req.InstanceType && word != string(req.Market)
		}
		if f.refusal.Code != "" && !slices.ContainsFunc(f.only, other) {
			subnets = append(subnets, subnet)
		}
	}
	return subnets
}

func (m *ec2Model) launch(token lifecycle.AttemptID, req record.LaunchRequest) (result record.LaunchResult) {
	count, subnet := req.Count, req.Subnets[len(req.Subnets)-1]
	if refused := m.faults.refused(req); slices.Contains(refused, subnet) && m.faults.capacity < count {
		count = m.faults.capacity
		for _, subnet := range refused {
			cause := m.faults.refusal
			cause.Subnet, cause.Zone = subnet, strings.Replace(subnet, "subnet", "zone", 1)
			result.Errors = append(result.Errors, cause)
		}
		if req.AllOrNothing {
			count = 0
		}
	}
	for range count {
		result.Instances = append(result.Instances, record.Launched{ID: m.add(token), InstanceType: req.InstanceType, Market: req.Market, Subnet: subnet})
	}
	return result
}

func (w *world) Start(_ context.Context, id lifecycle.InstanceID) (refusal record.LaunchError, err error) {
	err = w.call(func() error {
		if refusal = w.ec2.faults.startRefusal; refusal.Code == "" {
			w.ec2.set(string(id), record.Running)
		}
		w.tell("start", string(id), when(refusal.Code != "", "-> "+refusal.Code), when(w.ec2.faults.loseReply, "(reply lost)"))
		if w.ec2.faults.loseReply {
			return errors.New("timeout")
		}
		return nil
	})
	return refusal, err
}

func (w *world) Stop(_ context.Context, id lifecycle.InstanceID, hibernate bool) error {
	return w.call(func() error {
		w.ec2.set(string(id), record.Stopped)
		w.tell("stop", string(id), when(hibernate, "(hibernate)"))
		return nil
	})
}

func (w *world) Launch(_ context.Context, token lifecycle.AttemptID, req record.LaunchRequest) (result record.LaunchResult, err error) {
	err = w.call(func() error {
		var replay bool
		if result, replay = w.ec2.tokens[token]; !replay || w.ec2.faults.forgetTokens {
			result = w.ec2.launch(token, req)
			w.ec2.tokens[token] = result
		}
		words := []string{
			when(replay, "replay"), fmt.Sprintf("launch %d %s", req.Count, req.InstanceType), when(req.Market == lifecycle.Spot, "spot"),
			req.Template.Image, req.Template.CapacityReservation, when(req.AllOrNothing, "all or nothing"),
			when(len(req.Subnets) == 1, "in "+req.Subnets[0]), when(req.Template.CoreCount > 0, fmt.Sprint("cores=", req.Template.CoreCount)), "->",
		}
		for _, launched := range result.Instances {
			words = append(words, string(launched.ID))
		}
		w.tell(append(words, when(len(result.Errors) > 0, w.ec2.faults.refusal.Code), when(w.ec2.faults.loseReply, "(reply lost)"))...)
		if w.ec2.faults.loseReply {
			return errors.New("timeout")
		}
		return nil
	})
	return result, err
}

func (w *world) Terminate(_ context.Context, ids []lifecycle.InstanceID) (confirmed []record.Sighting, err error) {
	err = w.call(func() error {
		for i, s := range w.ec2.instances {
			if !slices.Contains(ids, s.ID) {
				continue
			}
			w.tell("terminate", string(s.ID), when(w.ec2.faults.hidden, "-> not found"))
			if !w.ec2.faults.hidden {
				w.ec2.instances[i].State = record.Terminated
				confirmed = append(confirmed, record.Sighting{ID: s.ID, State: record.ShuttingDown})
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return confirmed, nil
}

func (w *world) List(context.Context) (listed []record.Sighting, err error) {
	err = w.call(func() error {
		if !w.ec2.faults.hidden {
			listed = slices.Clone(w.ec2.instances)
		}
		return nil
	})
	return listed, err
}

func (w *world) Describe(ctx context.Context, ids []lifecycle.InstanceID) ([]record.Sighting, error) {
	listed, err := w.List(ctx)
	return slices.DeleteFunc(listed, func(s record.Sighting) bool { return !slices.Contains(ids, s.ID) }), err
}

func (m *ec2Model) set(id string, state record.InstanceState) {
	for i, s := range m.instances {
		if strings.EqualFold(string(s.ID), id) && !s.State.Going() {
			m.instances[i].State = state
		}
	}
}
