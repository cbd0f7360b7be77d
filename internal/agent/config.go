package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/durable"
	"github.com/nodewake/nodewake/internal/record"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurmconf"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// errBrokeSlurm marks a config that slurmctld wouldn't start with. It isn't tried twice.
var errBrokeSlurm = errors.New("slurmctld didn't come back with the new config, so the old one was put back")

// configurable is what a change of config asks of Slurm.
type configurable interface {
	PartitionStates(context.Context) (map[string]slurm.PartitionState, error)
	SetPartitionState(context.Context, string, slurm.PartitionState) error
}

// configMemory is the part of the agent's memory that is about the config.
type configMemory struct {
	// Restarting is set from before the include file changes until slurmctld
	// runs with it, and has the partition states to put back.
	Restarting map[string]slurm.PartitionState `json:"restarting,omitzero"`
}

// place is a node as the include file has it.
type place struct {
	partition, pool, shape string
	// retiring, when set, says why the node has to be off and closed.
	retiring string
}

// configuration is the policies that Slurm should run with, and how far that has got.
type configuration struct {
	policies        []policy.Partition
	wanted, applied events.ConfigVersion
	// places has the nodes of the policies last applied. Until then a name
	// might belong to a node of the site's.
	places  map[lifecycle.NodeName]place
	problem string
	retryAt time.Time
}

// state is what a snapshot says of the config.
func (c *configuration) state() *events.ConfigState {
	state := &events.ConfigState{Applied: c.applied}
	if c.problem != "" {
		state.Refused, state.Error = c.wanted, c.problem
	}
	return state
}

func (c *configuration) want(partitions []record.Partition) {
	if policies, version := record.InForce(partitions); version != c.wanted {
		c.policies, c.wanted, c.problem, c.retryAt = policies, version, "", time.Time{}
	}
}

// claim takes as ours the policies' nodes that the include file defines.
func (c *configuration) claim(file includeFile) {
	c.places = map[lifecycle.NodeName]place{}
	for _, partition := range c.policies {
		for _, pool := range partition.Pools {
			for n := 1; n <= pool.MaxNodes; n++ {
				if name := partition.NodeName(pool, n); file.defines(name) {
					c.places[name] = place{partition: partition.Name, pool: pool.Name, shape: pool.Shape()}
				}
			}
		}
	}
}

func (a *agent) applyConfig(ctx context.Context) {
	c := &a.config
	if c.applied == c.wanted || time.Now().Before(c.retryAt) {
		return
	}
	problem := ""
	if err := a.install(ctx); err == nil {
		c.applied = c.wanted
		a.Log.Info("config applied", "config", c.applied)
	} else if ctx.Err() == nil {
		problem, c.retryAt = err.Error(), time.Now().Add(5*time.Second)
		if errors.Is(err, errBrokeSlurm) {
			c.retryAt = time.Now().AddDate(1, 0, 0)
		}
		if problem == c.problem {
			return
		}
		a.Log.Error("config not applied", "config", c.wanted, "reason", err)
	}
	c.problem, a.snapshotAt = problem, time.Time{} // `policy push` is waiting to hear.
}

// install brings the include file and slurmctld in line with the policies.
func (a *agent) install(ctx context.Context) error {
	oldText, err := os.ReadFile(a.IncludeFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	old, err := readIncludeFile(oldText)
	if err != nil {
		return fmt.Errorf("%s: %w", a.IncludeFile, err)
	}
	a.config.claim(old)
	if err := policy.CheckTogether(a.config.policies); err != nil {
		return err
	}
	text, err := a.Filter(ctx, slurmconf.Render(a.config.policies))
	if err != nil {
		return err
	}
	next, err := readIncludeFile(text)
	if err != nil {
		return fmt.Errorf("the filtered config: %w", err)
	}
	if !bytes.Equal(text, oldText) || a.Restarting != nil {
		if err := a.replace(ctx, old, next); err != nil {
			return err
		}
	}
	a.config.claim(next)
	return nil
}

// replace restarts slurmctld with a new include file. On 22.05 a reconfigure
// that adds nodes makes it exit, and a restart harms no job.
func (a *agent) replace(ctx context.Context, old, next includeFile) error {
	nodes, err := a.Slurm.Nodes(ctx)
	if err != nil {
		return err
	}
	states, err := a.Slurm.PartitionStates(ctx)
	if err != nil {
		return err
	}
	if err := next.canReplace(old, nodes, states); err != nil {
		return err
	}
	if a.Restarting == nil {
		a.Restarting = states
	}
	if err := a.file.save(a.memory); err != nil {
		return err
	}
	a.waiting.dismissAll()
	a.slurmWasAway = true
	if err = a.restartWith(ctx, next); err != nil && ctx.Err() == nil {
		err = errors.Join(errBrokeSlurm, err, a.restartWith(ctx, old))
	}
	if ctx.Err() == nil {
		a.Restarting = nil
	}
	return errors.Join(err, a.file.save(a.memory))
}

// restartWith keeps the partitions' states, which slurmctld forgets. Ours start
// in theirs, so that no job slips into a partition that an admin has downed.
func (a *agent) restartWith(ctx context.Context, file includeFile) error {
	a.Log.Info("restarting slurmctld", "reason", "its nodes or partitions changed")
	if err := durable.WriteFile(a.IncludeFile, file.withStates(a.Restarting), 0o644); err != nil {
		return err
	}
	if err := a.RestartSlurmctld(ctx); err != nil {
		return err
	}
	states, err := a.awaitSlurm(ctx)
	if err != nil {
		return err
	}
	for name, state := range a.Restarting {
		if now, exists := states[name]; exists && now != state {
			err = errors.Join(err, a.Slurm.SetPartitionState(ctx, name, state))
		}
	}
	return errors.Join(err, durable.WriteFile(a.IncludeFile, file.text, 0o644))
}

func (a *agent) awaitSlurm(ctx context.Context) (map[string]slurm.PartitionState, error) {
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(quickPoll) {
		states, err := a.Slurm.PartitionStates(ctx)
		if err == nil || ctx.Err() != nil || time.Now().After(deadline) {
			return states, err
		}
	}
}
