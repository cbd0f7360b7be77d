package reconcile_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

const crashPolicy = `policy p {"partition": "p", "pools": [{"name": "n", "instance_type": "c7a.large", "max_nodes": 2000}]}`

// wantBound checks that each of n nodes has an instance of its own, and that no other was launched.
func (s *stage) wantBound(n int) {
	s.t.Helper()
	owners := map[lifecycle.InstanceID]bool{}
	for name, node := range s.NodeTable {
		id := node.Wake.InstanceID
		if owners[id] || s.InstanceTable[id].Node != name || s.sent[name].Instance != id {
			s.t.Errorf("%s has instance %q, whose record is %+v; the agent was told %+v", name, id, s.InstanceTable[id], s.sent[name])
		}
		owners[id] = true
	}
	if len(owners) != n || len(s.ec2.Instances()) != n {
		s.t.Errorf("%d nodes are bound and %d instances were launched, want %d of each", len(owners), len(s.ec2.Instances()), n)
	}
}

// A function may die before or after any one call. Snapshots and sweeps alone must then finish its work.
func TestCrashAtEveryCall(t *testing.T) {
	cat := catalog.Builtin()
	phases := []struct {
		command string
		check   func(*stage)
	}{
		{"slurm p-n-[1-2] powering-up wake=a busy job=7 nodes=2", func(s *stage) { s.wantBound(2) }},
		{"slurm p-n-[1-2] powering-down wake=a", func(s *stage) {
			if alive := s.ec2.alive(); len(alive) > 0 || !s.sent["p-n-1"].InstanceGone || !s.sent["p-n-2"].InstanceGone {
				s.t.Errorf("%v are alive, and the agent was told %+v", alive, s.sent)
			}
		}},
		{"slurm p-n-[1-2] powered-down", func(s *stage) {
			if len(s.lifecycles) != 2 || s.NodeTable["p-n-1"].State != lifecycle.Off || s.NodeTable["p-n-2"].State != lifecycle.Off {
				s.t.Errorf("lifecycles are %+v and nodes %+v", s.lifecycles, s.NodeTable)
			}
		}},
	}
	for call, crashed := 1, true; crashed; call++ {
		crashed = false
		for _, after := range []bool{false, true} {
			for crashing := range phases {
				t.Run(fmt.Sprintf("phase %d call %d after=%t", crashing, call, after), func(t *testing.T) {
					s := newStage(t, cat)
					s.play(crashPolicy)
					for i, phase := range phases {
						if i == crashing {
							s.calls, s.crashAt, s.crashAfter = 0, call, after
						}
						s.play(phase.command)
						crashed = crashed || i == crashing && s.calls >= call
						s.crashAt = 0
						s.play("wait 1m\nsnapshot 1\nsweep")
						phase.check(s)
					}
				})
			}
		}
	}
}

func TestRacingFunctionsLaunchOnce(t *testing.T) {
	cat := catalog.Builtin()
	for range 200 {
		s := newStage(t, cat)
		s.play(crashPolicy)
		all := s.change([]string{"p-n-[1-6]", "powering-up", "wake=a"})
		var racers sync.WaitGroup
		for i := range 5 {
			overlapping := all
			overlapping.Nodes = all.Nodes[i : i+2]
			racers.Go(func() { _ = s.report(overlapping) })
			racers.Go(func() { _ = s.report(all) })
			racers.Go(func() { _ = s.control.Sweep(t.Context()) })
		}
		racers.Wait()
		s.play("wait 1m\nsweep")
		s.wantBound(6)
	}
}

func TestOneNodesEventCostsTheSameOnALargeCluster(t *testing.T) {
	cost := func(others int) int {
		s := newStage(t, catalog.Builtin())
		s.play(crashPolicy + fmt.Sprintf("\nslurm p-n-[2-%d] powering-up wake=a", others+1))
		if want := (others + 999) / 1000; len(s.AttemptTable) != want {
			t.Errorf("%d nodes took %d launches, want %d", others, len(s.AttemptTable), want)
		}
		s.calls = 0
		s.play("slurm p-n-1 powering-up wake=a")
		s.wantBound(others + 1)
		return s.calls
	}
	if small, large := cost(3), cost(1500); small != large {
		t.Errorf("a wake takes %d calls beside 3 nodes and %d beside 1500", small, large)
	}
}

func TestSweepsThatRunOutOfTimeStillFinishTheWork(t *testing.T) {
	s := newStage(t, catalog.Builtin())
	s.play(crashPolicy + "\nslurm p-n-[1-2000] powering-up wake=a\nslurm p-n-[1-2000] powered-up wake=a\nsweep\nwait 10m")
	s.calls, s.crashAt = 0, 1200
	s.play("sweep")
	told := 0
	for _, desire := range s.sent {
		if desire.State == events.Off {
			told++
		}
	}
	if told == 0 || told == 2000 {
		t.Fatalf("a sweep that was cut short released %d nodes, want some", told)
	}
	s.calls = 0
	s.play("sweep")
	for name, n := range s.NodeTable {
		if n.State != lifecycle.Releasing {
			t.Fatalf("after a second sweep %s is %s", name, n.State)
		}
	}
}
