package reconfig

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
)

// errBrokeSlurm marks a config that slurmctld wouldn't start with. It isn't tried twice.
var errBrokeSlurm = errors.New("slurmctld didn't come back with the new config, so the old one was put back")

func (a *Changer) gresFile() string {
	return filepath.Join(filepath.Dir(a.IncludeFile), slurmconf.GresFile)
}

func (a *Changer) hasGresOf(file includeFile) bool {
	text, _ := a.Host.ReadFile(a.gresFile())
	return bytes.Equal(text, slurmconf.Gres(file.text))
}

// writeGres does so even for a file without GPUs, because slurmctld won't start
// if gres.conf includes a file that isn't there.
func (a *Changer) writeGres(file includeFile) error {
	if a.hasGresOf(file) {
		return nil
	}
	return a.Host.WriteFile(a.gresFile(), slurmconf.Gres(file.text))
}

// needsRestart says whether slurmctld runs with anything other than next.
func (a *Changer) needsRestart(old, next includeFile) bool {
	return !bytes.Equal(old.text, next.text) || a.Restarting != nil || next.hasGPUs() && !a.hasGresOf(next)
}

// replace restarts slurmctld with a new include file. On 22.05 a reconfigure
// that adds nodes makes it exit, and a restart harms no job.
func (a *Changer) replace(ctx context.Context, old, next includeFile, sc scene) error {
	for _, name := range slices.Sorted(maps.Keys(old.partitions)) {
		if sc.states[name] != "" && !next.hasPartition(name) && name != slurmconf.Placeholder {
			if err := a.Slurm.DeletePartition(ctx, name); err != nil {
				return err
			}
		}
	}
	a.Agent.NoteRestart()
	err := a.restartWith(ctx, next)
	if err != nil && ctx.Err() == nil {
		err = errors.Join(errBrokeSlurm, err, a.restartWith(ctx, old))
	}
	if ctx.Err() != nil {
		return err
	}
	return errors.Join(err, a.reopen(ctx, false))
}

// restartWith has our partitions start in their states, which slurmctld forgets,
// so that no job slips into one that an admin has downed.
func (a *Changer) restartWith(ctx context.Context, file includeFile) error {
	a.Log.Info("restarting slurmctld", "reason", "its nodes or partitions changed")
	if err := a.writeGres(file); err != nil {
		return err
	}
	if err := a.Host.WriteFile(a.IncludeFile, file.withStates(a.Restarting)); err != nil {
		return err
	}
	if err := a.RestartSlurmctld(ctx); err != nil {
		return err
	}
	if err := a.awaitSlurm(ctx); err != nil {
		return err
	}
	return a.Host.WriteFile(a.IncludeFile, file.text)
}

func (a *Changer) awaitSlurm(ctx context.Context) error {
	for deadline := a.Host.Now().Add(2 * time.Minute); ; a.Host.Sleep(100 * time.Millisecond) {
		_, err := a.Slurm.PartitionStates(ctx)
		if err == nil || ctx.Err() != nil || a.Host.Now().After(deadline) {
			return err
		}
	}
}
