//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	bustypes "github.com/aws/aws-sdk-go-v2/service/eventbridge/types"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/aws/store"
	"github.com/nodewake/nodewake/internal/local"
	"github.com/nodewake/nodewake/internal/local/emulator"
	"github.com/nodewake/nodewake/internal/topology"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

const nextRelease = "v99.0.0"

func (c *cluster) adminConfig() aws.Config {
	return emulator.Config(c.run("printenv", "AWS_ENDPOINT_URL"))
}

func (c *cluster) tables() *store.Store { return store.New(c.adminConfig(), local.Cluster) }

func (c *cluster) awaitAgentOf(release string) {
	c.t.Helper()
	tables := c.tables()
	c.await("the stack to hear an agent of "+release, func() bool {
		agent, err := tables.Agent(c.t.Context())
		must(c.t, err)
		return agent.Release == release
	})
}

// TestUpgradeAndRollback replaces the handlers and then the agent, and goes
// back in the same order, so that each release meets the other on both sides.
// One job runs throughout, and each change catches a node in mid-boot.
func TestUpgradeAndRollback(t *testing.T) {
	t.Parallel()
	next, bin := t.TempDir(), t.TempDir()
	build(t, checkout, "go", "build", "-o", next, "-ldflags", "-s -w -X github.com/nodewake/nodewake/internal/version.stamped="+nextRelease,
		"./cmd/nodewake", "./functions/slurm-events", "./functions/sweeper")
	current, err := exec.LookPath("nodewake")
	must(t, err)
	// With no slim hook beside it, this one file is the hooks too.
	installed := filepath.Join(bin, "nodewake")
	build(t, bin, "cp", current, installed)

	c := newCluster(t)
	setUp := c.write("setup", fmt.Sprintf("#!/bin/sh\ncd %s\necho in >$NODEWAKE_NODE.booting\nuntil [ -e $NODEWAKE_NODE.boot ]; do sleep 0.1; done\n", c.work))
	c.upFrom(bin, `{"partition": "p", "idle_timeout": "2s", "setup_script": "`+setUp+`", "pools": [{"name": "n", "instance_type": "c7a.medium"}]}`)
	replaceAgent := func(program string) {
		build(t, bin, "install", program, installed+".new")
		must(t, os.Rename(installed+".new", installed))
		must(t, syscall.Kill(c.pid("agent"), syscall.SIGTERM))
		c.awaitAgentOf(strings.TrimPrefix(c.run(program, "--version"), "nodewake "))
	}
	// across holds a node's boot for as long as a change takes.
	across := func(node string, change func()) {
		j := c.sbatch("true", "--nodelist", node)
		c.await(node+" to boot", func() bool { return c.read(node+".booting") != "" })
		instance := c.awaitState(node, lifecycle.Booting).InstanceID
		change()
		if now := c.node(node); now.State != lifecycle.Booting || now.InstanceID != instance {
			t.Errorf("%s is %s on %s, want it still booting on %s", node, now.State, now.InstanceID, instance)
		}
		c.write(node+".boot", "")
		c.wantCompleted(j)
		c.awaitState(node, lifecycle.Off)
	}

	c.write("p-n-1.boot", "")
	long := c.sbatch(held("long"), "--nodelist", "p-n-1")
	c.awaitBegun("long")

	var rollBackHandlers func()
	across("p-n-2", func() {
		rollBackHandlers = c.replaceHandlers(next)
		replaceAgent(filepath.Join(next, "nodewake"))
	})
	across("p-n-3", func() {
		rollBackHandlers()
		replaceAgent(current)
	})

	c.let("long", long)
	c.awaitQuiet()
	c.wantLaunched(3)
	starts := c.starts()
	for _, start := range starts {
		if start.LaunchedAt.IsZero() || start.RegisteredAt.IsZero() || start.TerminatedAt.IsZero() {
			t.Errorf("a wake lost part of its history: %+v", start)
		}
	}
	if len(starts) != 3 {
		t.Errorf("the history has %d wakes, want 3", len(starts))
	}
}

// replaceHandlers silences the cluster's own handlers, and has built functions
// take the agent's reports and sweep. It returns once they have heard the agent.
func (c *cluster) replaceHandlers(programs string) (undo func()) {
	tapped := c.tapBus()
	reports, sweeper := c.startSandbox(programs, topology.SlurmEvents), c.startSandbox(programs, topology.Sweeper)
	must(c.t, local.Dir(c.dir).Inject(c.t.Context(), local.Fault{Kind: local.DropEvents, Drop: topology.Functions()}))
	silenced := time.Now()

	ctx, stop := context.WithCancel(c.t.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for sweeps := time.Tick(2 * time.Second); ; {
			select {
			case event := <-tapped:
				reports.handle(ctx, event)
			case <-sweeps:
				sweeper.handle(ctx, "{}")
			case <-ctx.Done():
				return
			}
		}
	}()
	c.t.Cleanup(func() { <-stopped })
	tables := c.tables()
	c.await("the new handlers to hear the agent", func() bool {
		agent, err := tables.Agent(ctx)
		must(c.t, err)
		return agent.SentAt.After(silenced)
	})
	return func() {
		stop()
		<-stopped
		reports.stop()
		sweeper.stop()
		c.fault("clear")
	}
}

// handle is invoke for another goroutine than the test's. It may leave the function in mid-event.
func (s *sandbox) handle(ctx context.Context, event string) {
	select {
	case s.events <- event:
	case <-ctx.Done():
		return
	}
	select {
	case result := <-s.results:
		if result.kind != "response" && ctx.Err() == nil {
			s.t.Errorf("%s failed: %s", filepath.Base(s.log), result.body)
		}
	case <-ctx.Done():
	}
}

// tapBus has the bus post the agent's reports to the test as well.
func (c *cluster) tapBus() <-chan string {
	reports := make(chan string, 100)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		event, _ := io.ReadAll(r.Body) // A short one fails in the function.
		select {
		case reports <- string(event):
		default: // Nobody listens any more.
		}
	}))
	c.t.Cleanup(server.Close)

	ctx, bus, name, on := c.t.Context(), eventbridge.NewFromConfig(c.adminConfig()), aws.String("tap"), aws.String(local.Cluster.Bus())
	connection, err := bus.CreateConnection(ctx, &eventbridge.CreateConnectionInput{
		Name: name, AuthorizationType: bustypes.ConnectionAuthorizationTypeApiKey,
		AuthParameters: &bustypes.CreateConnectionAuthRequestParameters{
			ApiKeyAuthParameters: &bustypes.CreateConnectionApiKeyAuthRequestParameters{ApiKeyName: name, ApiKeyValue: name},
		},
	})
	must(c.t, err)
	destination, err := bus.CreateApiDestination(ctx, &eventbridge.CreateApiDestinationInput{
		Name: name, ConnectionArn: connection.ConnectionArn, InvocationEndpoint: &server.URL, HttpMethod: bustypes.ApiDestinationHttpMethodPost,
	})
	must(c.t, err)
	_, err = bus.PutRule(ctx, &eventbridge.PutRuleInput{Name: name, EventBusName: on, EventPattern: aws.String(`{"source": ["` + events.SlurmSource + `"]}`)})
	must(c.t, err)
	_, err = bus.PutTargets(ctx, &eventbridge.PutTargetsInput{
		Rule: name, EventBusName: on, Targets: []bustypes.Target{{Id: name, Arn: destination.ApiDestinationArn}},
	})
	must(c.t, err)
	return reports
}
