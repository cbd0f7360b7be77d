package install

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/nodewake/nodewake/internal/durable"
	"github.com/nodewake/nodewake/internal/slurm"
)

// run is one Apply.
type run struct {
	*Changeset
	journal
	progress io.Writer
	// states are the partitions' from before, which slurmctld forgets. They are nil on a controller that stands by.
	states partitionStates
	// These record the steps that a rollback has to repeat with the old files.
	synced, restarted, stoppedAgent bool
	// rollbackEndsJobs says that a restart with the old files would end jobs.
	rollbackEndsJobs bool
}

// Apply makes all of the changes, or puts back what was there.
func (cs *Changeset) Apply(ctx context.Context, progress io.Writer) error {
	lock, err := cs.lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	r := &run{Changeset: cs, progress: progress}
	if err := r.backUp(); err != nil {
		return withRootHint(fmt.Errorf("%w\nnothing was changed", err))
	}
	if err = r.runSteps(ctx); err == nil {
		return r.tidy()
	}
	ctx = context.WithoutCancel(ctx)
	if r.restarted && r.controller.Up(ctx) {
		_ = r.pauseScheduling(ctx) // The rollback goes ahead even if a job's launch may be lost.
		r.checkRollback(ctx)
	}
	if r.restarted && r.rollbackEndsJobs {
		return errors.Join(err, r.reopen(ctx), errors.New("the new files stay, because the old ones lack nodes or partitions that have jobs; "+
			"fix that failure, see that slurmctld runs, and run this command again"))
	}
	if backErr := r.revert(ctx); backErr != nil {
		return fmt.Errorf("%w\nputting everything back failed too: %w\nthe old files are under %s", err, backErr, cs.host.Root.backups())
	}
	return withRootHint(fmt.Errorf("%w\neverything was put back as it was", err))
}

func withRootHint(err error) error {
	if errors.Is(err, fs.ErrPermission) && os.Geteuid() != 0 {
		return fmt.Errorf("%w; run this as root", err)
	}
	return err
}

func (r *run) runSteps(ctx context.Context) error {
	steps := []func(context.Context) error{r.noteStates, r.closePartitions, r.stopAgent, r.writeFiles, r.bringIntoForce, r.removeFiles, r.startAgent}
	for _, step := range steps {
		if err := errors.Join(step(ctx), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) revert(ctx context.Context) error {
	fmt.Fprintln(r.progress, "Putting the old files back.")
	err := r.rollBack()
	if r.synced {
		err = errors.Join(err, r.controller.Sync(ctx))
	}
	if r.restarted {
		err = errors.Join(err, r.restart(ctx))
	}
	return errors.Join(err, r.reopen(ctx))
}

// reopen restores the partitions' states and starts the agent again, whatever else has failed.
func (r *run) reopen(ctx context.Context) error {
	err := r.restoreStates(ctx)
	if r.stoppedAgent {
		err = errors.Join(err, r.systemctl("enable", Unit), r.whenLive("daemon-reload"), r.whenLive("start", Unit))
	}
	return err
}

func (r *run) closePartitions(ctx context.Context) error {
	for _, name := range r.closing {
		if r.states[name] == slurm.PartitionUp {
			if err := r.controller.Slurm().SetPartitionState(ctx, name, slurm.PartitionDrain); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run) writeFiles(context.Context) error {
	for _, f := range r.folders {
		if err := r.makeFolder(f); err != nil {
			return err
		}
	}
	return r.writeStages(stageOurs, stageSites)
}

func (r *run) removeFiles(context.Context) error { return r.writeStages(stageRemovals, stageRemovals) }

func (r *run) writeStages(first, last int) error {
	for _, c := range r.changes {
		if c.stage() < first || c.stage() > last {
			continue
		}
		if err := r.write(c); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) bringIntoForce(ctx context.Context) error {
	if r.syncs() {
		r.synced = true
		if err := r.controller.Sync(ctx); err != nil {
			return fmt.Errorf("copy the config to the other hosts: %w", err)
		}
	}
	if !r.restarts {
		return nil
	}
	if err := r.pauseScheduling(ctx); err != nil {
		return err
	}
	if err := r.recheckJobs(ctx); err != nil {
		return err
	}
	r.restarted = true
	// A job that was sent to several partitions may still name ours, though squeue doesn't show it.
	// A restart without that partition would end the job, so the partition is deleted first.
	for _, name := range r.closing {
		if r.states[name] != "" {
			if err := r.controller.Slurm().DeletePartition(ctx, name); err != nil {
				return err
			}
		}
	}
	if err := r.restart(ctx); err != nil {
		return err
	}
	return r.restoreStates(ctx)
}

func (r *run) tidy() (err error) {
	for _, dir := range r.leftovers {
		err = errors.Join(err, os.RemoveAll(dir))
	}
	if !r.installs { // These stay if the admin keeps something there.
		for _, dir := range []string{r.host.Root.hookDir(), filepath.Dir(r.host.Root.ManifestFile()), filepath.Dir(r.host.Root.dropIn())} {
			_ = os.Remove(dir)
		}
	}
	return err
}

// lock keeps a second run out, and makes sure that no file changed while the admin was being asked.
func (cs *Changeset) lock() (*os.File, error) {
	dir, err := os.Open(cs.lockDir)
	if err != nil {
		return nil, err
	}
	// Some network file systems have no such lock, and then the comparison below has to do.
	if errors.Is(syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		err = errors.New("another nodewake install or uninstall is running; wait for it")
	}
	for _, c := range cs.changes {
		if now, readErr := c.kind.read(c.path); err == nil && (readErr != nil || now != c.before) {
			err = fmt.Errorf("%s has changed since it was read; nothing was changed, so run this again", c.path)
		}
	}
	if err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return dir, nil
}

func (r *run) backUp() (err error) {
	dir := ""
	for _, c := range r.changes {
		updatesManifest := r.installs && c.path == r.host.Root.ManifestFile()
		if !c.before.exists || updatesManifest {
			continue
		}
		if dir == "" {
			dir = filepath.Join(r.host.Root.backups(), time.Now().UTC().Format("20060102T150405.000Z"))
			fmt.Fprintf(r.progress, "Keeping the old files under %s.\n", dir)
			err = (&journal{}).makeParents(dir)
		}
		path := filepath.Join(dir, c.path)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700))
		switch {
		case err != nil:
		case c.before.link != "":
			err = durable.Symlink(c.before.link, path)
		default:
			err = durable.WriteFile(path, []byte(c.before.text), c.before.mode)
		}
	}
	return err
}
