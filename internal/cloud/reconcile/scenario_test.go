package reconcile_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	lambdaevents "github.com/aws/aws-lambda-go/events"
	gocmp "github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/cloud/plan"
	"github.com/nodewake/nodewake/internal/cloud/reconcile"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm/hostlist"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

var update = flag.Bool("update", false, "rewrite the scenarios' results")

// TestScenarios plays the stories in testdata. Each paragraph is commands, a
// line of dashes, and what the planner then did and showed.
func TestScenarios(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no scenarios: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			want, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			s := newStage(t, catalog.Builtin())
			s.control.InTurn = func(calls int) (order []int) {
				for i := range calls {
					order = append(order, i)
				}
				return order
			}
			var paragraphs []string
			for paragraph := range strings.SplitSeq(strings.TrimSpace(string(want)), "\n\n") {
				commands, _, _ := strings.Cut(paragraph, "\n----")
				paragraphs = append(paragraphs, strings.Join(append([]string{commands, "----"}, s.play(commands)...), "\n"))
				s.checkDue()
				s.checkPure()
			}
			got := strings.Join(paragraphs, "\n\n") + "\n"
			if *update {
				if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			} else if diff := gocmp.Diff(string(want), got); diff != "" {
				t.Errorf("the story went otherwise (-want +got):\n%s", diff)
			}
		})
	}
}

// stage plays Slurm's and EC2's parts against a controller.
type stage struct {
	*world
	t       *testing.T
	control *reconcile.Controller
	epoch   int64
	seq     int64
	slurm   map[lifecycle.NodeName]events.NodeState
	delayed []events.Report
	restore func()
	shown   map[string]string
}

func newStage(t *testing.T, cat *catalog.Catalog) *stage {
	w := newWorld()
	return &stage{world: w, t: t, control: w.controller(cat), epoch: 1, slurm: map[lifecycle.NodeName]events.NodeState{}, shown: map[string]string{}}
}

func (s *stage) play(commands string) []string {
	s.story = nil
	for line := range strings.Lines(commands) {
		verb, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		if err := s.do(verb, rest); err != nil {
			s.tell("error:", strings.Fields(err.Error())[0], "...")
		}
	}
	show := func(subject, state string) {
		if s.shown[subject] != state {
			s.shown[subject] = state
			s.tell(subject, state)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.PartitionTable)) {
		show("policy "+name, cmp.Or(s.PartitionTable[name].Rejected.Reason, "is in force"))
	}
	for _, name := range slices.Sorted(maps.Keys(s.NodeTable)) {
		show(string(name), strings.TrimSuffix(fmt.Sprintf("is %s: %s", s.NodeTable[name].State, s.NodeTable[name].Reason), ": "))
	}
	return s.story
}

func (s *stage) do(verb, rest string) error {
	ctx, args := s.t.Context(), strings.Fields(rest)
	switch verb {
	case "#":
	case "policy":
		name, text, _ := strings.Cut(rest, " ")
		if s.PolicyTable[name] = (record.PushedPolicy{Partition: name, Text: text}); text == "" {
			delete(s.PolicyTable, name)
		}
		return s.stream("partition")
	case "pause", "unpause":
		s.OrdersRecord.PausedAll, s.OrdersRecord.ReleaseAll = verb == "pause", rest == "--release"
		return s.stream("id")
	case "scheduled":
		return s.schedule(lifecycle.InstanceID(args[0]), args[1])
	case "block":
		return s.setBlock(args)
	case "recycle":
		s.OrdersRecord.Recycle = append(s.OrdersRecord.Recycle, lifecycle.InstanceID(rest))
		return s.stream("id")
	case "keep":
		d, err := time.ParseDuration(args[1])
		s.OrdersRecord.Keep = map[lifecycle.NodeName]time.Time{lifecycle.NodeName(args[0]): s.now.Add(d)}
		return cmp.Or(err, s.stream("id"))
	case "warms":
		for _, id := range args {
			s.ReportTable[lifecycle.InstanceID(id)] = record.BootReport{Instance: lifecycle.InstanceID(id), WarmedAt: s.now}
		}
	case "slurm":
		return s.report(s.change(args))
	case "epoch":
		s.epoch, _ = strconv.ParseInt(rest, 10, 64)
	case "agent-confirms":
		return s.report(s.confirm())
	case "delayed":
		s.delayed = append(s.delayed, s.change(args))
	case "deliver":
		late := s.delayed[0]
		s.delayed = s.delayed[1:]
		return s.report(late)
	case "snapshot":
		epoch, _ := strconv.ParseInt(args[0], 10, 64)
		return s.report(events.Report{Epoch: epoch, SentAt: s.now, Config: &events.ConfigState{}, Nodes: slices.Collect(maps.Values(s.slurm))})
	case "agent-clears-suspects":
		report := events.Report{Epoch: 1, SentAt: s.now, Config: &events.ConfigState{}}
		for _, suspect := range s.suspects {
			report.Unused = append(report.Unused, suspect.Instance)
		}
		s.suspects = nil
		return s.report(report)
	case "agent-follows-gates":
		return s.report(events.Report{Epoch: 1, SentAt: s.now, Config: &events.ConfigState{}, Gates: maps.Clone(s.gatesAt)})
	case "crash-at-attempt":
		s.crashAtAttempt = true
	case "back-up":
		records, orders := s.Backup(), s.OrdersRecord
		s.restore = func() {
			records.AgentRecord = s.AgentRecord // It is in another table.
			s.Records, s.OrdersRecord = records, orders
		}
	case "restore":
		s.restore()
	case "wait":
		d, err := time.ParseDuration(rest)
		s.now = s.now.Add(d)
		return err
	case "show":
		s.show(lifecycle.NodeName(rest))
	case "month":
		s.showMonth(rest)
	case "survey":
		return s.survey(args)
	case "agents-price":
		s.tell(fmt.Sprintf("the agent counts a node as %.4f", s.LedgerTable[args[0]].Gate.Budget.NodeUSD[args[1]]))
	case "price":
		s.showPrice(lifecycle.NodeName(rest))
	case "running-since":
		s.tell(rest, "has been running since", text.Moment(s.NodeTable[lifecycle.NodeName(rest)].Wake.RunningAt))
	case "sweep":
		return s.control.Sweep(ctx)
	case "boot-fails":
		id, cause, _ := strings.Cut(rest, " ")
		s.ReportTable[lifecycle.InstanceID(id)] = record.BootReport{Instance: lifecycle.InstanceID(id), Error: strings.ReplaceAll(cause, `\n`, "\n")}
	case "route53":
		s.control.Zone = zone{s.world}
	case "zone-has":
		s.zone[lifecycle.NodeName(args[0])] = args[1]
	case "zone-is-busy":
		s.PaceRecord = record.Pace{Meta: s.PaceRecord.Meta, NextAt: s.now.Add(30 * time.Second)}
	case "lose-policies":
		clear(s.PolicyTable)
		clear(s.PartitionTable)
	case "lose-records":
		clear(s.NodeTable)
		clear(s.AttemptTable)
		clear(s.InstanceTable)
	case "ec2":
		return s.doEC2(args)
	default:
		s.t.Fatalf("unknown command %q", verb)
	}
	return nil
}

// show tells a node's phase and cause, and when the planner next needs to look at it.
func (s *stage) show(name lifecycle.NodeName) {
	state, seen := s.wholeState()
	n, due := state.Nodes.Get(name), plan.Next(s.control.Stack, state, seen, s.now).Due[plan.Subject{Node: name}]
	s.tell(string(name), "has phase", string(n.Phase()), when(n.Wake.Failure.Cause != record.NoCause, "for cause "+string(n.Wake.Failure.Cause)),
		when(!due.IsZero(), "and is due in "+due.Sub(s.now).String()))
}

// stream delivers a change to the table that has a key.
func (s *stage) stream(key string) error {
	keys := map[string]lambdaevents.DynamoDBAttributeValue{key: lambdaevents.NewStringAttribute("any")}
	return s.control.TableStream(s.t.Context(), lambdaevents.DynamoDBEvent{
		Records: []lambdaevents.DynamoDBEventRecord{{Change: lambdaevents.DynamoDBStreamRecord{Keys: keys}}},
	})
}

func (s *stage) doEC2(args []string) error {
	faults := &s.ec2.faults
	switch args[0] {
	case "recovers":
		*faults = ec2Faults{}
	case "refuses":
		faults.refusal, faults.only = record.LaunchError{Class: record.ErrorClass(args[1]), Code: args[2]}, args[3:]
	case "refuses-starts":
		faults.startRefusal = record.LaunchError{Class: record.NoCapacity, Code: args[1]}
	case "has-only":
		faults.capacity, _ = strconv.Atoi(args[1])
	case "loses-replies":
		faults.loseReply = true
	case "forgets-tokens":
		faults.forgetTokens = true
	case "hides-instances":
		faults.hidden = true
	case "has-a-stranger":
		s.ec2.Add(model.Instance{Attempt: "unknown"})
	case "has-strangers":
		count, _ := strconv.Atoi(args[1])
		for range count {
			s.ec2.Add(model.Instance{Attempt: "unknown"})
		}
	case "silently":
		s.ec2.set(args[1], record.InstanceState(args[2]))
	case "warns":
		return s.control.EC2Event(s.t.Context(), event(s, events.SpotWarning, events.InstanceEvent{Instance: lifecycle.InstanceID(args[1])}))
	case "advises-rebalance":
		return s.control.EC2Event(s.t.Context(), event(s, events.RebalanceNotice, events.InstanceEvent{Instance: lifecycle.InstanceID(args[1])}))
	case "says-unknown":
		return s.control.EC2Event(s.t.Context(), event(s, "EC2 Something New", events.InstanceEvent{Instance: lifecycle.InstanceID(args[1]), State: args[2]}))
	case "says":
		s.ec2.set(args[1], record.InstanceState(args[2]))
		fallthrough
	case "said":
		return s.control.EC2Event(s.t.Context(), event(s, events.InstanceStateChanged, events.InstanceEvent{Instance: lifecycle.InstanceID(args[1]), State: args[2]}))
	case "said-a-minute-ago":
		late := event(s, events.InstanceStateChanged, events.InstanceEvent{Instance: lifecycle.InstanceID(args[1]), State: args[2]})
		late.Time = s.now.Add(-time.Minute)
		return s.control.EC2Event(s.t.Context(), late)
	default:
		s.t.Fatalf("unknown EC2 command %q", args[0])
	}
	return nil
}

func event[T any](s *stage, kind events.DetailType, detail T) lambdaevents.EventBridgeEvent {
	data, err := json.Marshal(detail)
	if err != nil {
		s.t.Error(err)
	}
	return lambdaevents.EventBridgeEvent{DetailType: string(kind), Time: s.time(), Detail: data}
}

func (s *stage) report(r events.Report) error {
	r.Version = events.Version
	return s.control.SlurmEvent(s.t.Context(), event(s, events.NodesChanged, r))
}

// change reads "NODES POWER [wake=W] [busy] ...", and keeps the times as the agent would.
func (s *stage) change(args []string) (report events.Report) {
	names, err := hostlist.Expand(args[0])
	if err != nil {
		s.t.Fatal(err)
	}
	for _, name := range names {
		s.seq++
		was, parts := s.slurm[name], strings.Split(string(name), "-")
		n := events.NodeState{Node: name, Partition: parts[0], Pool: parts[1], Stamp: events.Stamp{Epoch: s.epoch, Seq: s.seq}, Power: events.Power(args[1])}
		for _, word := range args[2:] {
			s.setWord(&n, word)
		}
		if n.Wake == was.Wake && !slices.Contains(args, "afresh") {
			n.Job, n.ResumedAt, n.RegisteredAt, n.IdleAt, n.ReleasedAt = cmp.Or(n.Job, was.Job), was.ResumedAt, was.RegisteredAt, was.IdleAt, was.ReleasedAt
		}
		if slices.Contains(args, "started") {
			n.Job.AllocatedAt, n.Job.StartedAt = n.ResumedAt, s.now
		}
		switch n.Power {
		case events.PoweringUp:
			n.ResumedAt = cmp.Or(n.ResumedAt, s.now)
		case events.PoweredUp:
			n.RegisteredAt, n.IdleAt, n.ReleasedAt = cmp.Or(n.RegisteredAt, s.now), cmp.Or(n.IdleAt, s.now), time.Time{}
			if n.Busy {
				n.IdleAt = time.Time{}
			}
		case events.PoweringDown, events.PoweredDown:
			n.ReleasedAt = s.now
		}
		s.slurm[name] = n
		report.Nodes = append(report.Nodes, n)
	}
	return report
}

// confirm has each node's comment name the instance that the agent was told of.
func (s *stage) confirm() (report events.Report) {
	for _, name := range slices.Sorted(maps.Keys(s.slurm)) {
		if n, sent := s.slurm[name], s.NodeTable[name].Sent; n.Instance == "" && sent.Instance != "" && sent.Wake == n.Wake {
			s.seq++
			n.Instance, n.Stamp.Seq = sent.Instance, s.seq
			s.slurm[name], report.Nodes = n, append(report.Nodes, n)
		}
	}
	return report
}

func (s *stage) setWord(n *events.NodeState, word string) {
	switch key, value, _ := strings.Cut(word, "="); key {
	case "wake":
		n.Wake = lifecycle.WakeID(value + strings.TrimPrefix(string(n.Node), n.Partition+"-"+n.Pool+"-"))
	case "afresh": // The agent has lost the wake's times.
	case "started": // Its job has, which change notes.
	case "removed":
		n.Partition, n.Pool = "", ""
	case "replaces":
		n.Replaces = lifecycle.WakeID(value)
	case "instance":
		n.Instance = lifecycle.InstanceID(value)
	case "busy":
		n.Busy = true
	case "oversized":
		n.Oversized = true
	case "early":
		n.Early = true
	case "requeueable":
		n.Requeueable = true
	case "stays":
		n.Stays = true
	case "told":
		n.Shortage = s.NodeTable[n.Node].Sent.Shortage
	case "withheld":
		n.Withheld = "its job fits a cheaper pool"
	case "retiring":
		n.Retiring = "the policy removes it"
	case "leaving":
		n.Leaving = true
	case "exempt":
		n.Kept = true
	case "completing":
		n.CompletingAt = cmp.Or(s.slurm[n.Node].CompletingAt, s.now)
	case "unused":
		was := s.slurm[n.Node]
		n.UnusedAt = cmp.Or(was.IdleClock(), s.now)
	case "spare":
		n.Standby = lifecycle.Standby{Purpose: lifecycle.Spare}
	case "ahead": // Its job is due in an hour.
		n.Standby = lifecycle.Standby{Purpose: lifecycle.Purpose(value), For: "7", NeededAt: s.now.Add(time.Hour), Until: s.now.Add(61 * time.Minute)}
	case "unsaved":
		n.Unsaved = true
	case "job":
		n.Job.ID = lifecycle.JobID(value)
	case "nodes":
		n.Job.Nodes, _ = strconv.Atoi(value)
	case "fleet":
		names, _ := hostlist.Expand(value)
		n.Fleet = events.Fleet{ID: value, First: names[0]}
		if n.Node == names[0] {
			n.Fleet.Nodes = value
		}
	case "awaits":
		n.Fleet.Awaits = "Slurm has yet to resume the job's other nodes"
	case "reclaims":
		n.Reclaims, _ = strconv.Atoi(value)
	case "pins":
		n.JobHasInstance = true
	case "peer":
		n.Job.Peer = lifecycle.NodeName(value)
	case "hold":
		by, reason, _ := strings.Cut(value, ":")
		n.Hold = events.Hold{By: events.Holder(by), Reason: reason}
	default:
		s.t.Fatalf("unknown word %q", word)
	}
}
