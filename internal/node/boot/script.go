package boot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/nodewake/nodewake/internal/durable"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

const defaultSetupTimeout = 5 * time.Minute

// Script is the admin's set-up script on one machine.
type Script struct {
	// Path is empty if there is no script.
	Path string
	// Timeout is zero for the default.
	Timeout time.Duration
	// Dir is where it starts, and Home its user's folder.
	Dir, Home string
	// DoneFile contains the id of the instance that was set up. So an instance
	// that is launched from an image of this one doesn't count as set up.
	DoneFile string
	// StepsPipe is made for each run.
	StepsPipe string

	Cluster                             resources.Cluster
	Region, Zone, InstanceType, Address string

	Output *LogFile
	Log    *slog.Logger
}

// Done says whether the once-only part has succeeded on an instance.
func (s Script) Done(id lifecycle.InstanceID) bool {
	done, _ := os.ReadFile(s.DoneFile)
	return string(done) == string(id)
}

// SetUp runs the script for a node's start.
func (s Script) SetUp(ctx context.Context, instance record.Instance) ([]lifecycle.Step, error) {
	steps, err := s.run(ctx, instance)
	if err != nil || s.Done(instance.ID) {
		return steps, err
	}
	// A job is waiting, so this doesn't wait for the disk.
	return steps, errors.Join(os.MkdirAll(filepath.Dir(s.DoneFile), 0o755), os.WriteFile(s.DoneFile, []byte(instance.ID), 0o644))
}

// WarmUp runs the script for an instance that has no node yet. The set-up is
// marked as done only after flush has put the script's work on disk.
func (s Script) WarmUp(ctx context.Context, instance record.Instance, flush func() error) error {
	if _, err := s.run(ctx, instance); err != nil {
		return err
	}
	if err := errors.Join(flush(), os.MkdirAll(filepath.Dir(s.DoneFile), 0o755)); err != nil {
		return err
	}
	return durable.WriteFile(s.DoneFile, []byte(instance.ID), 0o644)
}

func (s Script) run(ctx context.Context, instance record.Instance) ([]lifecycle.Step, error) {
	if s.Path == "" {
		return nil, nil
	}
	finish, err := listenForSteps(s.StepsPipe)
	if err != nil {
		s.Log.Warn("the script's steps won't be timed", "error", err)
		s.StepsPipe, finish = os.DevNull, func() []lifecycle.Step { return nil }
	}
	cmd := exec.Command(s.Path)
	cmd.Dir, cmd.Env = s.Dir, append(os.Environ(), s.variables(instance)...)
	cmd.Stdout, cmd.Stderr = s.Output.File, s.Output.File
	s.Log.Info("running the set-up script", "first_start", !s.Done(instance.ID))
	err = runGroup(ctx, cmd, cmp.Or(s.Timeout, defaultSetupTimeout))
	return finish(), err
}

func (s Script) variables(instance record.Instance) []string {
	return []string{
		"HOME=" + s.Home,
		"AWS_REGION=" + s.Region,
		"AWS_DEFAULT_REGION=" + s.Region,
		"NODEWAKE_CLUSTER=" + string(s.Cluster),
		"NODEWAKE_NODE=" + string(instance.Node),
		"NODEWAKE_PARTITION=" + instance.Partition,
		"NODEWAKE_POOL=" + instance.Pool,
		"NODEWAKE_INSTANCE_ID=" + string(instance.ID),
		"NODEWAKE_INSTANCE_TYPE=" + s.InstanceType,
		"NODEWAKE_ZONE=" + s.Zone,
		"NODEWAKE_ADDRESS=" + s.Address,
		"NODEWAKE_FIRST_START=" + strconv.FormatBool(!s.Done(instance.ID)),
		"NODEWAKE_WARM_UP=" + strconv.FormatBool(instance.Owner == record.OwnedByWarmPool),
		"NODEWAKE_STEPS=" + s.StepsPipe,
	}
}

// runGroup waits for the script alone, and ends its whole process group if it runs out of time.
func runGroup(ctx context.Context, cmd *exec.Cmd, limit time.Duration) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("the script was still running after its time limit of %s", limit))
	defer cancel()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); errors.Is(err, syscall.ENOEXEC) {
		return fmt.Errorf("%w; the script must start with a #! line", err)
	} else if err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	select {
	case err := <-ended:
		if err != nil {
			return fmt.Errorf("the script failed: %w", err)
		}
		return context.Cause(ctx) // A script may answer a shutdown with status 0.
	case <-ctx.Done():
		// No waiting after this: a process that is stuck on a dead mount may never end.
		return errors.Join(context.Cause(ctx), syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL))
	}
}
