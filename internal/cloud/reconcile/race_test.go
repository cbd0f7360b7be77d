package reconcile_test

import (
	"sync"
	"testing"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// race has overlapping reports on some waking nodes, and sweeps, handled at once.
func (s *stage) race(nodes string) {
	all := s.change([]string{nodes, "powering-up", "wake=a", "busy"})
	var racers sync.WaitGroup
	for i := range all.Nodes {
		one := all
		one.Nodes = all.Nodes[i : i+1]
		racers.Go(func() { _ = s.report(one) })
		racers.Go(func() { _ = s.report(one) })
		if i%3 == 0 {
			racers.Go(func() { _ = s.control.Sweep(s.t.Context()) })
		}
	}
	racers.Wait()
	s.play("wait 1m\nsweep")
}

func TestABudgetHoldsUnderRacingWakes(t *testing.T) {
	cat := catalog.Builtin()
	for range 100 {
		s := newStage(t, cat)
		s.play(`policy p {"partition": "p", "max_hourly_usd": 0.35, "pools": [{"name": "n", "instance_type": "c7a.large"}]}`)
		s.race("p-n-[1-9]")
		if got := len(s.ec2.Instances()); got != 3 {
			t.Fatalf("%d instances were launched, want the 3 that fit", got)
		}
	}
}

const warmPolicy = `policy p {"partition": "p", "pools": [{"name": "n", "instance_type": "c7a.large", "warm_nodes": 2}]}`

// wantOwned checks that every live instance has one owner that knows of it.
func (s *stage) wantOwned(nodes, warmStarts int) {
	s.t.Helper()
	owners, warm := map[lifecycle.InstanceID]int{}, 0
	for _, n := range s.NodeTable {
		if owners[n.Wake.InstanceID]++; n.Wake.Warm {
			warm++
		}
	}
	for _, entry := range s.LedgerTable["p"].Warm["n"].Instances {
		owners[entry.ID]++
	}
	for _, id := range s.ec2.alive() {
		if owners[id] != 1 {
			s.t.Errorf("%s has %d owners", id, owners[id])
		}
	}
	if alive := len(s.ec2.alive()); alive != nodes+2 || len(s.ec2.Instances()) != alive || warm != warmStarts {
		s.t.Errorf("%d of %d instances are alive and %d started warm, want %d nodes, 2 warm instances and %d warm starts",
			alive, len(s.ec2.Instances()), warm, nodes, warmStarts)
	}
}

func TestRacingWakesShareTheWarmInstances(t *testing.T) {
	cat := catalog.Builtin()
	for range 100 {
		s := newStage(t, cat)
		s.play(warmPolicy + "\nwarms i-1 i-2\nsweep\nsweep")
		s.race("p-n-[1-5]")
		s.wantOwned(5, 2)
	}
}

func TestAWarmPoolSurvivesACrashAtEveryCall(t *testing.T) {
	cat := catalog.Builtin()
	commands := []string{warmPolicy, "warms i-1 i-2\nsweep", "slurm p-n-1 powering-up wake=a busy"}
	for crashing := range commands {
		for call, crashed := 2, true; crashed; call++ {
			s := newStage(t, cat)
			for i, command := range commands {
				if i == crashing {
					s.calls, s.crashAt, s.crashAfter = 0, call/2, call%2 == 1
				}
				s.play(command)
				crashed = crashed && (i != crashing || s.calls >= call/2)
				s.crashAt = 0
				s.play("wait 1m\nsnapshot 1\nsweep\nsweep")
			}
			s.wantOwned(1, 1)
		}
	}
}

func TestAnInstanceGetsItsNameOnlyAfterTheCommentAndTheResume(t *testing.T) {
	for _, first := range []string{"early instance=i-1", "", "instance=i-9"} {
		s := newStage(t, catalog.Builtin())
		s.play(crashPolicy + "\nslurm p-n-1 powering-up wake=a busy early\nslurm p-n-1 powering-up wake=a busy " + first)
		if got := s.InstanceTable["i-1"]; !got.Withheld || !got.NamedAt.IsZero() {
			t.Errorf("%q: the instance is %+v", first, got)
		}
		if first == "instance=i-9" {
			continue
		}
		s.play("slurm p-n-1 powering-up wake=a busy instance=i-1")
		if got := s.InstanceTable["i-1"]; got.Withheld || got.NamedAt.IsZero() {
			t.Errorf("%q and then both: the instance is %+v", first, got)
		}
		s.wantBound(1)
	}
}

func TestAnInstanceIsToldWhetherItsJobHasOneNode(t *testing.T) {
	for job, want := range map[string]bool{
		"job=7 nodes=1": true, "job=7_3 nodes=1": true, "job=7 nodes=2": false, "job=7+0 nodes=1": false, "": false,
	} {
		s := newStage(t, catalog.Builtin())
		s.play(crashPolicy + "\nslurm p-n-1 powering-up wake=a\nslurm p-n-1 powering-up wake=a instance=i-1 " + job)
		got := s.InstanceTable["i-1"]
		if got.NamedAt.IsZero() || got.ForOneNodeJob != want {
			t.Errorf("%q: the instance is %+v, want it named, and ForOneNodeJob %t", job, got, want)
		}
	}
}

func TestAnInstanceIsToldItsLinesCPUs(t *testing.T) {
	s := newStage(t, catalog.Builtin())
	s.play(crashPolicy + "\nslurm p-n-1 powering-up wake=a\nslurm p-n-1 powering-up wake=a instance=i-1")
	if got, want := s.InstanceTable["i-1"].CPUs, s.PartitionTable["p"].Policy.Pools[0].CPUs(); got != want {
		t.Errorf("the instance is told of %d CPUs, want %d", got, want)
	}
}

func TestRacingFailuresTripTheBreaker(t *testing.T) {
	cat := catalog.Builtin()
	for range 100 {
		s := newStage(t, cat)
		s.play(crashPolicy + "\nslurm p-n-[1-3] powering-up wake=a\nagent-confirms")
		s.play("boot-fails i-1 no mount\nboot-fails i-2 no mount\nboot-fails i-3 no mount")
		var racers sync.WaitGroup
		for _, id := range []lifecycle.InstanceID{"i-1", "i-2", "i-3"} {
			gone := event(s, events.InstanceStateChanged, events.InstanceEvent{Instance: id, State: "terminated"})
			racers.Go(func() { _ = s.control.EC2Event(t.Context(), gone) })
			racers.Go(func() { _ = s.control.Sweep(t.Context()) })
		}
		racers.Wait()
		if b := s.LedgerTable["p"].Breakers["n"]; b.Failures != 3 {
			t.Fatalf("the breaker is %+v, want it to count 3 failures", b)
		}
	}
}

// Format 1 may store a breaker without the instances that it has counted.
func TestABreakerThatNamesNoInstanceCountsNoFailureTwice(t *testing.T) {
	s := newStage(t, catalog.Builtin())
	s.play(crashPolicy + "\nslurm p-n-[1-3] powering-up wake=a\nagent-confirms\nwait 1s\nec2 says i-1 terminated")
	stored := s.LedgerTable["p"].Breakers["n"]
	stored.Instances = nil
	s.LedgerTable["p"].Breakers["n"] = stored
	for i, id := range []string{"i-2", "i-3"} {
		s.play("sweep\nwait 1s\nec2 says " + id + " terminated\nsweep")
		if b := s.LedgerTable["p"].Breakers["n"]; b.Failures != i+2 {
			t.Errorf("after %s the breaker is %+v, want it to count %d failures", id, b, i+2)
		}
	}
}
