package local

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nodewake/nodewake/internal/durable"
	"github.com/nodewake/nodewake/internal/head/install"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/sim/local/proc"
)

// supervisor is the parent of all of a cluster's processes, and serves its AWS.
type supervisor struct {
	Options
	self     string
	endpoint string
	family   *proc.Family
	log      *slog.Logger
	faults   *faults
	cloud    *localCloud
	site     *site
}

// Supervise is the process that Up starts. It runs the cluster until ctx ends.
func Supervise(ctx context.Context, input io.Reader) error {
	socket, answer := os.NewFile(3, "listener"), os.NewFile(4, "answer")
	unix.CloseOnExec(4)
	listener, err := net.FileListener(socket)
	if err != nil {
		return fmt.Errorf("only `nodewake local up` can start a supervisor: %w", err)
	}
	_ = socket.Close()

	s := &supervisor{endpoint: "http://" + listener.Addr().String(), faults: &faults{dropped: map[resources.Function]bool{}}}
	if err := json.NewDecoder(input).Decode(&s.Options); err != nil {
		return err
	}
	lock, err := s.Dir.claim()
	if err == nil {
		defer lock.Close()
		s.site, err = newSite(ctx, s)
	}
	if err == nil {
		s.family, err = proc.Adopt()
	}
	if err == nil {
		defer s.family.End()
		err = s.start(ctx, listener)
	}
	if err != nil {
		fmt.Fprint(answer, err)
		return err
	}
	fmt.Fprint(answer, readyWord)
	_ = answer.Close()

	for ctx.Err() == nil && (s.OwnerPID == 0 || proc.Alive(s.OwnerPID)) {
		sleep(ctx, time.Second)
	}
	return nil
}

func (s *supervisor) start(ctx context.Context, listener net.Listener) (err error) {
	logFile, err := os.OpenFile(s.Dir.log("local"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	if err := unix.Dup2(int(logFile.Fd()), unix.Stderr); err != nil {
		return err
	}
	s.log = slog.New(slog.NewTextHandler(logFile, nil))
	s.self, err = os.Executable()
	if err != nil {
		return err
	}
	s.cloud, err = newLocalCloud(s, listener.Addr())
	if err != nil {
		return err
	}
	calls, err := os.Create(s.Dir.path("log", "aws-calls.jsonl"))
	if err != nil {
		return err
	}
	server := &http.Server{Handler: s.routes(calls), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()

	if err := errors.Join(durable.WriteFile(s.Dir.endpointFile(), []byte(s.endpoint), 0o644), writeEnvFile(s.Dir, s.endpoint)); err != nil {
		return err
	}
	partitions, err := s.cloud.start(ctx)
	if err != nil {
		return err
	}
	policies, version := record.InForce(partitions)
	if len(policies) == 0 {
		return errors.New("a cluster needs a partition; give a --policy that has one")
	}
	if err := s.site.start(ctx, policies); err != nil {
		return err
	}
	go s.keepAgent(ctx)
	return await(ctx, nil, func() string { return "the agent to report; " + s.Dir.logTail("agent") }, func() bool {
		agent, err := s.cloud.store.Agent(ctx)
		return err == nil && agent.Config.Applied == version
	})
}

// spawn starts a program of the head node, with its output in the named log.
// Like every client, it gets the address in the endpoint file, where a proxy can be put.
func (s *supervisor) spawn(log string, argv ...string) (*proc.Child, error) {
	endpoint, err := os.ReadFile(s.Dir.endpointFile())
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = append(daemonEnv(), variables(s.Dir, string(endpoint), resources.HeadNodeRole)...)
	return s.family.Start(cmd, s.Dir.log(log))
}

// keepAgent starts the agent again whenever it exits, as systemd would. A
// file run/agent.off stands for a disabled unit, and makes way for another agent.
func (s *supervisor) keepAgent(ctx context.Context) {
	helper := shellWord(s.Dir.forSlurm().path("bin", "nodewake")) + " local"
	for ctx.Err() == nil {
		if _, err := os.Stat(s.Dir.path("run", "agent.off")); err == nil {
			return
		}
		argv := install.AgentCommand(s.self,
			"--state-dir", s.Dir.path("run", "agent"),
			"--include-file", s.Dir.path("etc", "nodewake.conf"),
			"--restart-command", helper+" restart-slurmctld",
			"--config-filter", helper+" assign-ports",
			"--snapshot-every", s.sweepEvery().String())
		agent, err := s.spawn("agent", argv...)
		if err == nil {
			_ = durable.WriteFile(s.Dir.path("run", "agent.pid"), []byte(strconv.Itoa(agent.PID())+"\n"), 0o644)
			<-agent.Done()
			err = agent.Err()
		}
		s.log.Warn("the agent exited; starting it again in a second", "error", err)
		sleep(ctx, time.Second)
	}
}

// sleep returns early if ctx ends.
func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// await polls until ready holds. It gives up after a minute, or when gone closes.
func await(ctx context.Context, gone <-chan struct{}, what func() string, ready func() bool) error {
	timeout := time.After(time.Minute)
	for !ready() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-gone:
			return fmt.Errorf("it exited while waiting for %s", what())
		case <-timeout:
			return fmt.Errorf("gave up waiting for %s", what())
		case <-time.After(25 * time.Millisecond):
		}
	}
	return nil
}
