package model

import (
	"context"
	"fmt"
	"slices"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Launch is an instant CreateFleet. A token that it has seen gets the same answer.
func (e *EC2) Launch(_ context.Context, token lifecycle.AttemptID, req record.LaunchRequest) (record.LaunchResult, error) {
	result, replayed := e.tokens[token]
	if replayed {
		return result, nil
	}
	for _, choice := range req.Choices() {
		subnets := choice.Subnets
		if len(subnets) == 0 {
			subnets = []string{"subnet"}
		}
		for _, subnet := range subnets {
			if len(result.Instances) < req.Count {
				e.launchIn(subnet, token, req.Among(choice), &result)
			}
		}
	}
	if len(result.Instances) == req.Count {
		result.Errors = nil
	}
	e.tokens[token] = result
	return result, nil
}

func (e *EC2) launchIn(subnet string, token lifecycle.AttemptID, req record.LaunchRequest, result *record.LaunchResult) {
	zone, count := "zone-of-"+subnet, req.Count-len(result.Instances)
	if e.Supply != nil {
		if have, cause := e.Supply(req, subnet); have < count {
			cause.Zone, cause.Subnet, cause.InstanceType = zone, subnet, req.InstanceType
			result.Errors, count = append(result.Errors, cause), have
		}
	}
	if req.AllOrNothing && count < req.Count {
		return
	}
	for range count {
		i := e.Add(Instance{
			Launched:  record.Launched{InstanceType: req.InstanceType, Market: req.Market, Zone: zone, Subnet: subnet},
			Partition: req.Partition, Pool: req.Pool, Attempt: token, HighestPrice: req.MaxHourlyUSD,
		})
		result.Instances = append(result.Instances, i.Launched)
	}
}

// Describe shows those of the instances that are the cluster's and visible yet.
func (e *EC2) Describe(_ context.Context, ids []lifecycle.InstanceID) (sightings []record.Sighting, _ error) {
	for _, id := range ids {
		if s, ok := e.sighting(e.byID[id]); ok {
			sightings = append(sightings, s)
		}
	}
	return sightings, nil
}

// List shows the cluster's instances that are visible yet.
func (e *EC2) List(context.Context) ([]record.Sighting, error) {
	e.listed = slices.DeleteFunc(e.listed, func(i *Instance) bool {
		old := i.State == record.Terminated && e.clock.Since(i.shown[len(i.shown)-1].at) > listedFor
		if old {
			delete(e.byID, i.ID)
		}
		return old
	})
	sightings := make([]record.Sighting, 0, len(e.listed))
	for _, i := range e.listed {
		if s, ok := e.sighting(i); ok {
			sightings = append(sightings, s)
		}
	}
	return sightings, nil
}

// Terminate ends those of the instances that Describe shows.
func (e *EC2) Terminate(ctx context.Context, ids []lifecycle.InstanceID) ([]record.Sighting, error) {
	sightings, err := e.Describe(ctx, ids)
	for n, s := range sightings {
		e.End(e.byID[s.ID])
		sightings[n] = record.Sighting{ID: s.ID, State: e.byID[s.ID].State}
	}
	return sightings, err
}

// Start starts a stopped instance, if Supply has room for it.
func (e *EC2) Start(_ context.Context, id lifecycle.InstanceID) (record.LaunchError, error) {
	i := e.byID[id]
	switch _, shown := e.sighting(i); {
	case !shown || i.State.Going():
		return record.LaunchError{Class: record.Misconfigured, Code: "IncorrectInstanceState"}, nil
	case i.State == record.Stopping:
		return record.LaunchError{}, fmt.Errorf("starting %s: %w", id, record.ErrNotYet)
	case i.Alive():
		return record.LaunchError{}, nil
	}
	if e.Supply != nil {
		req := record.LaunchRequest{Partition: i.Partition, Pool: i.Pool, InstanceType: i.InstanceType, Market: i.Market, Count: 1}
		if have, cause := e.Supply(req, i.Subnet); have < 1 {
			return cause, nil
		}
	}
	e.pass(i, record.Pending, e.PendingTime, record.Running)
	return record.LaunchError{}, nil
}

// Stop stops an instance. Hibernation is no different here.
func (e *EC2) Stop(_ context.Context, id lifecycle.InstanceID, _ bool) error {
	i := e.byID[id]
	if _, shown := e.sighting(i); !shown || i.State == record.Pending {
		return fmt.Errorf("stopping %s: %w", id, record.ErrNotYet)
	}
	e.Halt(i)
	return nil
}
