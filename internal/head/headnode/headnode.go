// Package headnode fits the agent to its site: how slurmctld restarts, how the
// config reaches other hosts, and which controller is in charge.
package headnode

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
	"github.com/nodewake/nodewake/internal/slurm/conffile"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/internal/slurm/slurmctld"
)

// Site is what the admin says of their cluster.
type Site struct {
	Controller slurmctld.Controller
	// SlurmConf is beside the include file if it is empty.
	SlurmConf string
	// Name is this host's among the controllers, if its host name isn't.
	Name string
	// Filter is a shell command that the include file is piped through.
	Filter string
	// Reconfigure has the running slurmds read each new config.
	Reconfigure bool
}

// Run runs the agent until ctx ends. Where there is a backup controller, it does so only while this one is in charge.
func (s Site) Run(ctx context.Context, cfg agent.Config) error {
	part, err := s.findPart(cfg)
	if err != nil {
		return err
	}
	cfg.Slurm, cfg.CheckLookups = s.Controller.Slurm(), s.Controller.CheckLookups
	cfg.Filter = func(ctx context.Context, config []byte) ([]byte, error) {
		if s.Filter == "" {
			return config, nil
		}
		return s.Controller.Shell(ctx, s.Filter, config)
	}
	if !s.Controller.HasBackup() {
		return s.act(ctx, cfg, nil)
	}
	return failover.Run(ctx, part, func(ctx context.Context, term *failover.Term) error { return s.act(ctx, cfg, term) })
}

// CatchUp fetches what another controller's agent has changed. It is for just before slurmctld starts.
func (s Site) CatchUp(ctx context.Context, cfg agent.Config) error {
	part, err := s.findPart(cfg)
	if err != nil || !s.Controller.HasBackup() {
		return err
	}
	return failover.CatchUp(ctx, part)
}

// findPart places this host among the controllers.
func (s *Site) findPart(cfg agent.Config) (failover.Config, error) {
	conf, err := s.readSlurmConf(cfg.IncludeFile)
	if err == nil {
		s.Controller, err = s.Controller.Among(conf, s.Name)
	}
	return failover.Config{
		Dir: failover.SharedDir(conf), Index: s.Controller.Index, InCharge: s.Controller.InCharge,
		Memory: filepath.Join(cfg.StateDir, "agent.json"), Included: includedFiles(cfg), Tick: time.Second, Log: cfg.Log,
	}, err
}

// readSlurmConf does without our own file, which may not be there yet.
func (s Site) readSlurmConf(includeFile string) (conffile.Config, error) {
	path := cmp.Or(s.SlurmConf, filepath.Join(filepath.Dir(includeFile), "slurm.conf"))
	if _, err := os.Stat(path); s.SlurmConf == "" && errors.Is(err, fs.ErrNotExist) {
		return nil, nil // Slurm's commands know where it is. Only a backup controller needs more.
	}
	return conffile.ReadWithout(path, includeFile)
}

func includedFiles(cfg agent.Config) []string {
	return []string{cfg.IncludeFile, filepath.Join(filepath.Dir(cfg.IncludeFile), slurmconf.GresFile)}
}

// act runs one agent. term is nil on a cluster's only controller.
func (s Site) act(ctx context.Context, cfg agent.Config, term *failover.Term) error {
	copies := &syncer{run: s.Controller.Sync, files: includedFiles(cfg), log: cfg.Log}
	restart := func(ctx context.Context) error {
		copies.catchUp(ctx) // First, so that a new node's slurmd finds its name.
		if err := s.Controller.Restart(ctx); err != nil || !s.Reconfigure {
			return err
		}
		// The agent puts the partitions' states back after this.
		if err := s.Controller.Reconfigure(ctx); err != nil {
			cfg.Log.Error("running slurmds may not know the new nodes; run scontrol reconfigure", "error", err)
		}
		return nil
	}
	cfg.RestartSlurmctld = restart
	if term != nil {
		cfg.Bus = fencedBus{cfg.Bus, term}
		cfg.RestartSlurmctld = func(ctx context.Context) error { return term.Restarting(ctx, restart) }
	}

	ctx, stop := context.WithCancel(ctx)
	var watching sync.WaitGroup
	if s.Controller.SyncCommand != "" {
		watching.Go(func() { copies.watch(ctx, time.Second) })
	}
	err := agent.Run(ctx, cfg)
	stop()
	watching.Wait()
	return err
}

// fencedBus tells the cloud of no wake id that the next controller's agent wouldn't know.
type fencedBus struct {
	agent.Bus
	term *failover.Term
}

func (b fencedBus) Publish(ctx context.Context, kind events.DetailType, report events.Report) error {
	if err := b.term.Share(); err != nil {
		return err
	}
	return b.Bus.Publish(ctx, kind, report)
}
