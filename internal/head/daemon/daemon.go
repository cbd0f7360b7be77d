// Package daemon runs the agent on a head node. It reads the flags, and supplies
// how slurmctld restarts, how the config reaches other hosts, and which controller is in charge.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/head/agent"
	"github.com/nodewake/nodewake/internal/head/failover"
	"github.com/nodewake/nodewake/internal/head/recorder"
	"github.com/nodewake/nodewake/internal/head/signs"
	"github.com/nodewake/nodewake/internal/slurm/conffile"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/internal/slurm/slurmctld"
)

// host is the head node, as the flags describe it.
type host struct {
	Controller slurmctld.Controller
	// SlurmConf is beside the include file if it is empty.
	SlurmConf string
	// Name is this host's name in the SlurmctldHost lines, where that differs from its host name.
	Name string
	// Filter is a shell command that the include file is piped through.
	Filter string
	// Reconfigure has the running slurmds read each new config.
	Reconfigure bool
	// AlwaysRestart runs the restart command even where a reconfigure would do.
	AlwaysRestart bool
	// Runs keeps jobs' runs, and journalDir has those that are yet to be stored.
	Runs       recorder.Store
	journalDir string
}

// Run runs the agent until ctx ends. Where there is a backup controller, it does so only while this one is in charge.
func (h host) Run(ctx context.Context, cfg agent.Config) error {
	failoverCfg, err := h.failoverConfig(cfg)
	if err != nil {
		return err
	}
	cfg.Slurm, cfg.CheckLookups = h.Controller.Slurm(), h.Controller.CheckLookups
	cfg.Filter = func(ctx context.Context, config []byte) ([]byte, error) {
		if h.Filter == "" {
			return config, nil
		}
		return h.Controller.Shell(ctx, h.Filter, config)
	}
	h.journalDir = cfg.StateDir
	if !h.Controller.HasBackup() {
		return h.runAgent(ctx, cfg, nil)
	}
	h.journalDir = failover.JournalDir(failoverCfg.Dir)
	cfg.SharedMemory = failoverCfg.SharedMemory()
	return failover.Run(ctx, failoverCfg, func(ctx context.Context, term *failover.Term) error { return h.runAgent(ctx, cfg, term) })
}

// CatchUp fetches what another controller's agent has changed. It is for just before slurmctld starts.
func (h host) CatchUp(ctx context.Context, cfg agent.Config) error {
	failoverCfg, err := h.failoverConfig(cfg)
	if err != nil || !h.Controller.HasBackup() {
		return err
	}
	return failover.CatchUp(ctx, failoverCfg)
}

// failoverConfig finds this host among slurm.conf's controllers, and records that in h.Controller.
func (h *host) failoverConfig(cfg agent.Config) (failover.Config, error) {
	conf, err := h.readSlurmConf(cfg.IncludeFile)
	if err == nil {
		h.Controller, err = h.Controller.Among(conf, h.Name)
	}
	return failover.Config{
		Dir: failover.SharedDir(conf), Index: h.Controller.Index, InCharge: h.Controller.InCharge,
		Memory: filepath.Join(cfg.StateDir, "agent.json"), Included: includedFiles(cfg), Tick: time.Second, Log: cfg.Log,
	}, err
}

// readSlurmConf skips our include file, which may not exist yet.
func (h host) readSlurmConf(includeFile string) (conffile.Config, error) {
	path := cmp.Or(h.SlurmConf, filepath.Join(filepath.Dir(includeFile), "slurm.conf"))
	if _, err := os.Stat(path); h.SlurmConf == "" && errors.Is(err, fs.ErrNotExist) {
		return nil, nil // Slurm's commands know where it is. Only a cluster with a backup controller needs the file itself.
	}
	return conffile.ReadWithout(path, includeFile)
}

func includedFiles(cfg agent.Config) []string {
	return []string{cfg.IncludeFile, filepath.Join(filepath.Dir(cfg.IncludeFile), slurmconf.GresFile)}
}

// runAgent runs one agent. term is nil on a cluster's only controller.
func (h host) runAgent(ctx context.Context, cfg agent.Config, term *failover.Term) error {
	copies := &syncer{run: h.Controller.Sync, files: includedFiles(cfg), log: cfg.Log}
	restart := func(ctx context.Context) error {
		copies.catchUp(ctx) // First, so that a new node's slurmd finds its name.
		return h.loadConfig(ctx, cfg.Log)
	}
	cfg.RestartSlurmctld, cfg.UpdatePartition = restart, h.Controller.Slurm().UpdatePartition
	jobs := recorder.New(recorder.Config{
		Dir: h.journalDir, IncludeFile: cfg.IncludeFile, StoreEvery: cfg.SnapshotEvery,
		Slurm: h.Controller.Slurm(), Store: h.Runs, Now: time.Now, Log: cfg.Log,
	})
	cfg.SawNodes, cfg.Beside = jobs.SawNodes, jobs.Run
	cfg.Signs = new(signs.Watcher)
	if term != nil {
		if err := failover.MakeJournalDir(h.journalDir); err != nil {
			cfg.Log.Error("can't make the folder for the journal of jobs", "error", err)
		}
		cfg.Bus = sharingBus{cfg.Bus, term}
		cfg.RestartSlurmctld = func(ctx context.Context) error { return term.Restarting(ctx, restart) }
	}

	ctx, stop := context.WithCancel(ctx)
	var watching sync.WaitGroup
	if h.Controller.SyncCommand != "" {
		watching.Go(func() { copies.watch(ctx, time.Second) })
	}
	err := agent.Run(ctx, cfg)
	stop()
	watching.Wait()
	return err
}

// sharingBus shares the agent's state with the other controllers before each report.
// So the agent that takes over knows every wake id that the cloud does.
type sharingBus struct {
	agent.Bus
	term *failover.Term
}

func (b sharingBus) Publish(ctx context.Context, kind events.DetailType, report events.Report) error {
	if err := b.term.Share(); err != nil {
		return err
	}
	return b.Bus.Publish(ctx, kind, report)
}
