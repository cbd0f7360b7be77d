package reconcile_test

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// fleet is the model of EC2 under a story's faults. It tells the story of each call.
type fleet struct {
	*model.EC2
	w      *world
	clock  *model.Clock
	called map[lifecycle.AttemptID]bool
	faults ec2Faults
}

type ec2Faults struct {
	refusal record.LaunchError
	// only narrows the refusal to the types, markets, reservations and subnets that it names.
	only         []string
	startRefusal record.LaunchError
	// capacity is how many instances a call can get despite a refusal.
	capacity                        int
	loseReply, forgetTokens, hidden bool
}

func newFleet(w *world) *fleet {
	clock := model.NewClock(w.now)
	return &fleet{EC2: model.NewEC2(clock), w: w, clock: clock, called: map[lifecycle.AttemptID]bool{}}
}

// settle brings EC2 to the story's time. Its changes take none, so they are all over then.
func (f *fleet) settle() { f.clock.RunUntil(f.w.now) }

func ask[T any](f *fleet, effect func() (T, error)) (T, error) {
	var answer, none T
	err := f.w.call("EC2", func() (err error) {
		f.settle()
		answer, err = effect()
		f.settle()
		return err
	})
	if err != nil {
		return none, err
	}
	return answer, nil
}

func (f *fleet) alive() (ids []lifecycle.InstanceID) {
	for _, i := range f.Instances() {
		if !i.State.Going() {
			ids = append(ids, i.ID)
		}
	}
	return ids
}

// set changes an instance as another user of the account can.
func (f *fleet) set(id string, state record.InstanceState) {
	f.settle()
	switch i := f.Instance(lifecycle.InstanceID(id)); {
	case i == nil:
	case state == record.Stopped:
		f.Halt(i)
	case state.Going():
		f.End(i)
	}
}

// refused lists the subnets of a request in which the refusal holds.
func (f ec2Faults) refused(req record.LaunchRequest) (subnets []string) {
	for _, subnet := range req.Subnets {
		other := func(word string) bool {
			return word != subnet && word != req.InstanceType && word != string(req.Market) && word != req.Template.CapacityReservation &&
				word != when(req.MaxHourlyUSD > 0, "capped")
		}
		if f.refusal.Code != "" && !slices.ContainsFunc(f.only, other) {
			subnets = append(subnets, subnet)
		}
	}
	return subnets
}

// reply tells of a call that has had its effect, and may lose the answer.
func (f *fleet) reply(words ...string) error {
	f.w.tell(append(words, when(f.faults.loseReply, "(reply lost)"))...)
	if f.faults.loseReply {
		return errors.New("timeout")
	}
	return nil
}

// launch has EC2 pick the last subnet, and try no other that could do better.
func (f *fleet) launch(ctx context.Context, token lifecycle.AttemptID, req record.LaunchRequest) (record.LaunchResult, error) {
	choices, picked := req.Choices(), map[string]string{}
	for i, choice := range choices {
		last, refused := choice.Subnets[len(choice.Subnets)-1], f.faults.refused(req.Among(choice))
		choices[i].Subnets = []string{last}
		if slices.Contains(refused, last) {
			choices[i].Subnets, picked[choice.InstanceType] = refused, last
		}
	}
	req = req.Among(choices...)
	f.Supply = func(req record.LaunchRequest, subnet string) (int, record.LaunchError) {
		switch picked[req.InstanceType] {
		case "":
			return req.Count, record.LaunchError{}
		case subnet:
			return f.faults.capacity, f.faults.refusal
		}
		return 0, f.faults.refusal
	}
	if f.faults.forgetTokens {
		f.ForgetTokens()
	}
	return f.EC2.Launch(ctx, token, req)
}

func (f *fleet) Launch(ctx context.Context, token lifecycle.AttemptID, req record.LaunchRequest) (record.LaunchResult, error) {
	return ask(f, func() (record.LaunchResult, error) {
		result, err := f.launch(ctx, token, req)
		words := []string{
			when(f.called[token], "replay"), fmt.Sprintf("launch %d %s", req.Count, req.TypeNames()), when(req.Market == lifecycle.Spot, "spot"), string(req.Allocation),
			when(req.MaxHourlyUSD > 0, fmt.Sprintf("at most %.4f", req.MaxHourlyUSD)),
			req.Template.Image, req.Template.CapacityReservation, when(req.AllOrNothing, "all or nothing"),
			when(req.Template.Base.WithoutReservation, "without the template's reservation"),
			when(len(req.Subnets) == 1, "in "+req.Subnets[0]), when(req.Template.CoreCount > 0, fmt.Sprint("cores=", req.Template.CoreCount)), "->",
		}
		f.called[token] = true
		for _, launched := range result.Instances {
			words = append(words, string(launched.ID))
		}
		return result, errors.Join(err, f.reply(append(words, when(len(result.Errors) > 0, f.faults.refusal.Code))...))
	})
}

func (f *fleet) Start(ctx context.Context, id lifecycle.InstanceID) (record.LaunchError, error) {
	return ask(f, func() (refusal record.LaunchError, err error) {
		refusal, f.Supply = f.faults.startRefusal, nil
		if refusal.Code == "" {
			refusal, err = f.EC2.Start(ctx, id)
		}
		return refusal, errors.Join(err, f.reply("start", string(id), when(refusal.Code != "", "-> "+refusal.Code)))
	})
}

func (f *fleet) Stop(ctx context.Context, id lifecycle.InstanceID, hibernate bool) error {
	return f.w.call("EC2", func() error {
		f.settle()
		f.w.tell("stop", string(id), when(hibernate, "(hibernate)"))
		return f.EC2.Stop(ctx, id, hibernate)
	})
}

func (f *fleet) Terminate(ctx context.Context, ids []lifecycle.InstanceID) ([]record.Sighting, error) {
	return ask(f, func() ([]record.Sighting, error) {
		for _, i := range f.Instances() {
			if slices.Contains(ids, i.ID) {
				f.w.tell("terminate", string(i.ID), when(f.faults.hidden, "-> not found"))
			}
		}
		if f.faults.hidden {
			return nil, nil
		}
		return f.EC2.Terminate(ctx, ids)
	})
}

func (f *fleet) List(ctx context.Context) ([]record.Sighting, error) {
	return ask(f, func() ([]record.Sighting, error) {
		if f.faults.hidden {
			return nil, nil
		}
		return f.EC2.List(ctx)
	})
}

func (f *fleet) Describe(ctx context.Context, ids []lifecycle.InstanceID) ([]record.Sighting, error) {
	listed, err := f.List(ctx)
	return slices.DeleteFunc(listed, func(s record.Sighting) bool { return !slices.Contains(ids, s.ID) }), err
}
