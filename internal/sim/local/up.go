package local

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/sim/emulator"
	"github.com/nodewake/nodewake/internal/sim/local/proc"
)

// readyWord is what the supervisor answers, in place of an error, once jobs can be submitted.
const readyWord = "ready"

// DefaultSweepEvery stands in for the stack's minute, for sweeps and for snapshots.
const DefaultSweepEvery = 5 * time.Second

// Options describe a local cluster.
type Options struct {
	Dir      Dir
	Policies []record.PushedPolicy
	// BootTime is how long an instance takes from its launch to its boot program.
	BootTime time.Duration
	// CoolDown is how long a launch that failed is left alone, or 0 for as long as on AWS.
	CoolDown time.Duration
	// SweepEvery is the time between sweeps and between snapshots, or 0 for DefaultSweepEvery.
	SweepEvery time.Duration
	// AlarmHourlyUSD is the stack's setting, or 0 for its default.
	AlarmHourlyUSD float64
	// LikeAWS adds the delays of package likeaws, and doubles some events.
	LikeAWS bool
	// Node goes into the user data, which local instances don't run themselves.
	Node resources.NodeSettings
	// OwnerPID, when set, ends the cluster once that process has exited.
	OwnerPID int
}

func (o Options) sweepEvery() time.Duration { return cmp.Or(o.SweepEvery, DefaultSweepEvery) }

// Up starts a cluster in the background, and returns when it is ready.
func Up(ctx context.Context, opts Options) error {
	if err := os.MkdirAll(string(opts.Dir), 0o755); err != nil {
		return err
	}
	answer, cmd, err := startSupervisor(opts)
	if err != nil {
		return fmt.Errorf("start the cluster's supervisor: %w", err)
	}
	defer answer.Close()
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	defer context.AfterFunc(ctx, func() { _ = cmd.Process.Signal(syscall.SIGTERM) })()

	said, _ := io.ReadAll(answer)
	if string(said) == readyWord && ctx.Err() == nil {
		return nil
	}
	exit := <-exited
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case len(said) == 0:
		return fmt.Errorf("the cluster's supervisor ended (%w); %s", exit, opts.Dir.logTail("local"))
	}
	return errors.New(string(said))
}

// startSupervisor opens the cluster's port first, because the emulator has to
// have it in its environment.
func startSupervisor(opts Options) (answer *os.File, cmd *exec.Cmd, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	input, err := json.Marshal(opts)
	if err != nil {
		return nil, nil, err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, nil, err
	}
	defer listener.Close()
	socket, err := listener.File()
	if err != nil {
		return nil, nil, err
	}
	defer socket.Close()
	answer, answerer, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer answerer.Close()

	cmd = exec.Command(self, "local", "supervise", "--dir", string(opts.Dir))
	cmd.Dir, cmd.Stdin = string(opts.Dir), bytes.NewReader(input)
	cmd.Env = append(daemonEnv(), emulator.Env(listener.Addr())...)
	cmd.ExtraFiles = []*os.File{socket, answerer}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return answer, cmd, cmd.Start()
}

// Down ends every process of the cluster in dir, and says whether one was running.
func Down(dir Dir) (wasRunning bool, err error) {
	pid, err := dir.supervisorPID()
	if err != nil || pid == 0 {
		return false, err
	}
	if err := syscall.Kill(pid, syscall.SIGTERM); err != nil && !errors.Is(err, syscall.ESRCH) {
		return true, fmt.Errorf("signal the cluster's supervisor, process %d: %w", pid, err)
	}
	for patience := time.Now().Add(15 * time.Second); proc.Alive(pid); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(patience) {
			proc.KillDescendants(pid)
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
	// It stays in the process list until init collects it, which some are slow to do and some never do.
	for patience := time.Now().Add(3 * time.Second); syscall.Kill(pid, 0) == nil && time.Now().Before(patience); {
		time.Sleep(10 * time.Millisecond)
	}
	return true, nil
}

// Environ is the environment of a shell that has sourced the cluster's env file.
func (d Dir) Environ(ctx context.Context) ([]string, error) {
	out, err := exec.CommandContext(ctx, "sh", "-c", `. "$0" && exec env -0`, d.EnvFile()).Output()
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", d.EnvFile(), err)
	}
	return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"), nil
}
