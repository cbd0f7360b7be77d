// Package agent runs on the head node. It reports what Slurm shows to the
// cloud, and steers Slurm towards the states that the cloud asks for.
//
// The rules are in package noderules. This one does their I/O: each turn of the
// main loop reads Slurm (watch.go, jobs.go), reports (report.go) and acts (act.go).
// A turn comes when there is news (news.go), or when something is due (pace.go).
package agent

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"strconv"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/prolog"
	"github.com/nodewake/nodewake/internal/head/reconfig"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/conffile"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Slurm is the controller.
type Slurm interface {
	reconfig.Slurm
	BudgetSlurm
	PlacingSlurm
	ReclaimSlurm
	GuardSlurm
	WaitingSlurm
	StandbySlurm
	UpdateNodes(context.Context, []lifecycle.NodeName, slurm.Update) error
	ConfiguringJobs(context.Context) ([]slurm.Job, error)
	Jobs(context.Context, []slurm.JobKey) ([]slurm.Job, error)
	PlacedJobs(context.Context, []lifecycle.NodeName) ([]slurm.Job, error)
	Demands(context.Context) ([]slurm.Demand, error)
	Requeue(context.Context, lifecycle.JobID) error
	StartNow(context.Context, lifecycle.JobID) error
	SaveState(context.Context, lifecycle.JobID) error
	RefuseReboot(ctx context.Context, job slurm.JobKey, why string) (bool, error)
	PrologRules(context.Context) (slurm.PrologRules, error)
}

// Bus takes reports to the cloud.
type Bus interface {
	Publish(context.Context, events.DetailType, events.Report) error
}

// Queue brings instructions from the cloud.
type Queue interface {
	Receive(context.Context) ([]events.Instructions, error)
}

// Policies has the accepted policies.
type Policies interface {
	AllPartitions(context.Context) ([]record.Partition, error)
}

// Config is the agent's settings and what it talks to.
type Config struct {
	StateDir    string
	IncludeFile string
	// SharedMemory is the copy of the state file that a cluster's controllers share, if it has several.
	SharedMemory string
	// RestartSlurmctld returns once the old slurmctld has gone.
	RestartSlurmctld func(context.Context) error
	// UpdatePartition gives a partition settings such as MaxTime=60, with no restart.
	UpdatePartition func(ctx context.Context, name string, settings ...string) error
	// CheckLookups says why slurmctld mustn't be restarted with a QOS or a TRES
	// that the site's lines or the next include file name.
	CheckLookups func(ctx context.Context, site, running, next conffile.Config) error
	// Filter lets the site's program rewrite the include file.
	Filter        func(context.Context, []byte) ([]byte, error)
	SnapshotEvery time.Duration
	// MaxWaiting is how many prologs may wait at once. Zero lets none wait.
	MaxWaiting int
	// Signs, if set, spare slurmctld most readings. Without them the agent reads it every second.
	Signs Signs
	// SawNodes, if set, gets each good reading of our nodes, when it began, and whether jobs may have changed since the last.
	SawNodes func(shown map[lifecycle.NodeName]slurm.Node, began time.Time, jobsChanged bool)
	// Beside, if set, is other work that only one agent may do at a time. It ends with its context.
	Beside func(context.Context)

	Slurm    Slurm
	Bus      Bus
	Queue    Queue
	Policies Policies
	Log      *slog.Logger
}

// agent is the state of the main loop, which no other goroutine touches.
type agent struct {
	Config
	memory
	placing
	reclaiming
	file    *memoryFile
	seq     int64
	host    Host
	outbox  *outbox
	prologs *prolog.Server

	desires map[lifecycle.NodeName]events.Desire
	// repeat has the nodes to report although they haven't changed.
	repeat map[lifecycle.NodeName]bool
	ping   string
	// suspects are the instances that the cloud last asked about, at suspectsAt.
	suspects   []events.Suspect
	suspectsAt time.Time
	// followed has the gates that Slurm's nodes were last seen to agree with.
	followed map[string]events.Gate
	config   *reconfig.Changer
	// partitions has the policies that were last read, by name.
	partitions map[string]*record.Partition
	steering   steering
	budgets    budgets
	guarding   guarding
	sizing     sizing
	noting     noting
	counting   counting
	standingBy standingBy
	news       news
	pacing     pacing
	// configuring has the nodes of the jobs that had yet to start, as of the last reading of jobs.
	configuring map[slurm.JobKey][]lifecycle.NodeName
	// sharing has the nodes whose jobs may be waiting for others, as of the last reading of jobs.
	sharing map[lifecycle.NodeName]bool
	// The last good readings of nodes, jobs and the prolog's rules.
	nodesReadAt, queueReadAt, rulesReadAt time.Time
	// useReadAt is when the jobs of nodes whose use was in doubt were last listed.
	useReadAt time.Time
	// queueMissedAt is since when the readings of jobs have failed, or zero.
	queueMissedAt time.Time
	// nodesAskedAt is when that reading of nodes began.
	nodesAskedAt time.Time
	// slurmWasAway lasts until the next good reading. justRestarted is for that reading's turn.
	slurmWasAway, justRestarted bool
	rules                       slurm.PrologRules
	// idlenessMisread is for the turn that learns that Slurm has stopped tracking memory.
	idlenessMisread bool
	// When each periodic task last ran.
	remindedAt, deadlinesAt, restartAssumedAt, snapshotAt time.Time
	snapshots                                             int
	// trouble is the error that was last logged.
	trouble  string
	troubles troubles
	// commentsAtOnce is how many nodes' comments are set in parallel. Each takes a call of its own.
	// At zero, the main loop sets them itself.
	commentsAtOnce int
}

func newAgent(cfg Config, host Host) *agent {
	a := &agent{
		Config: cfg, host: host, file: &memoryFile{host: host, path: filepath.Join(cfg.StateDir, "agent.json")},
		outbox: newOutbox(host), prologs: prolog.NewServer(cfg.MaxWaiting),
		desires: map[lifecycle.NodeName]events.Desire{}, repeat: map[lifecycle.NodeName]bool{},
		troubles: troubles{disk: map[diskTask]string{}},
	}
	a.prologs.VetJob = cfg.refuseReboot
	a.placing = newPlacing()
	a.config = reconfig.New(reconfig.Config{
		IncludeFile: a.IncludeFile, RestartSlurmctld: a.RestartSlurmctld, CheckLookups: a.CheckLookups, Filter: a.Filter,
		UpdatePartition: a.UpdatePartition, Slurm: a.Slurm, Host: a.host, Log: a.Log,
		Agent: reconfig.Agent{
			Node:         func(name lifecycle.NodeName) events.NodeState { return a.Nodes[name].NodeState },
			Save:         func() error { return a.file.save(a.memory) },
			LetPrologsGo: a.prologs.LetAllGo,
			PrepareNodes: a.undrainBeforeRestart,
			GuardNodes:   a.guardBeforeReopening,
			NoteRestart:  func() { a.slurmWasAway = true },
		},
	}, &a.Memory)
	return a
}

// begin loads what the last agent stored, and starts a new epoch.
func (a *agent) begin() (err error) {
	a.memory, err = a.file.load()
	if errors.Is(err, errDamaged) {
		a.Log.Warn("starting afresh from Slurm's node comments", "reason", err)
	} else if err != nil {
		return err
	}
	a.preferSharedMemory()
	a.placer.Favours = a.Favours
	a.loadStandby()
	a.logTrouble(a.config.Recover(a.Epoch == 0)) // It can fail only to remove a file that is no longer needed.
	return a.beginEpoch(a.Epoch)
}

// beginEpoch takes an epoch above floor. It follows the clock, so that it also
// rises when the state file was lost.
func (a *agent) beginEpoch(floor int64) error {
	now := a.host.Now().UnixMilli()
	a.Epoch, a.seq = max(floor+1, now), 0
	a.snapshotAt, a.snapshots = time.Time{}, 0
	err := a.saveIfPossible()
	if a.Epoch > now && !a.file.has(a.memory) {
		// The next agent will find the same floor. With the same epoch it would repeat our
		// stamps and wake ids. With a lower one, the cloud ignores it until it has moved past.
		a.Epoch += now % unsavedEpochSpread.Milliseconds()
	}
	return err
}

func (a *agent) nextStamp() events.Stamp {
	a.seq++
	return events.Stamp{Epoch: a.Epoch, Seq: a.seq}
}

func (a *agent) newWake() lifecycle.WakeID {
	next := a.nextStamp()
	return lifecycle.WakeID(strconv.FormatInt(next.Epoch, 36) + "-" + strconv.FormatInt(next.Seq, 10))
}
