//go:build e2e

package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/schema/resources"
)

const functionPackages = "github.com/nodewake/nodewake/functions/..."

// buildFunctions returns a folder that holds each function, built for this machine.
func buildFunctions(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	if out, err := exec.Command("go", "build", "-o", dir+string(filepath.Separator), functionPackages).CombinedOutput(); err != nil {
		t.Fatalf("build the functions: %v\n%s", err, out)
	}
	return dir
}

// sandbox runs one built function as Lambda does, behind the runtime API.
type sandbox struct {
	t   testing.TB
	log string
	pid int
	// startedIn is the time from exec to the first request for an event.
	startedIn time.Duration
	stop      func()

	asked   chan time.Time
	events  chan string
	results chan invocationResult
	exited  chan struct{}
}

type invocationResult struct{ kind, body string }

// startSandbox returns once the function has asked for its first event.
func (c *cluster) startSandbox(programs string, function resources.Function) *sandbox {
	c.t.Helper()
	s := &sandbox{
		t: c.t, log: filepath.Join(c.work, string(function)+".log"),
		asked: make(chan time.Time, 1), events: make(chan string), results: make(chan invocationResult, 1), exited: make(chan struct{}),
	}
	api := http.NewServeMux()
	api.HandleFunc("GET /2018-06-01/runtime/invocation/next", s.next)
	api.HandleFunc("POST /2018-06-01/runtime/invocation/{id}/{kind}", s.result)
	server := httptest.NewServer(api)
	c.t.Cleanup(server.Close)

	output, err := os.Create(s.log)
	must(c.t, err)
	defer output.Close()
	ctx, kill := context.WithCancel(c.t.Context())
	s.stop = func() {
		kill()
		<-s.exited
	}
	cmd := c.command(ctx, filepath.Join(programs, string(function)))
	cmd.Stdout, cmd.Stderr = output, output
	cmd.Env = append(cmd.Environ(), "AWS_ACCESS_KEY_ID="+string(function.Role()), "AWS_LAMBDA_RUNTIME_API="+server.Listener.Addr().String(),
		resources.SettingsVariable+"="+c.read("c/etc/settings.json"))
	began := time.Now()
	must(c.t, cmd.Start())
	s.pid = cmd.Process.Pid
	go func() {
		_ = cmd.Wait() // A function ends only by being killed or by failing, which its log shows.
		close(s.exited)
	}()
	c.t.Cleanup(s.stop)
	s.startedIn = receive(s, s.asked, "ask for an event").Sub(began)
	return s
}

func (s *sandbox) next(w http.ResponseWriter, r *http.Request) {
	select {
	case s.asked <- time.Now():
	default:
	}
	select {
	case event := <-s.events:
		w.Header().Set("Lambda-Runtime-Aws-Request-Id", rand.Text())
		w.Header().Set("Lambda-Runtime-Deadline-Ms", strconv.FormatInt(time.Now().Add(patience).UnixMilli(), 10))
		fmt.Fprint(w, event)
	case <-r.Context().Done():
	}
}

func (s *sandbox) result(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // The body only explains the kind.
	s.results <- invocationResult{path.Base(r.URL.Path), string(body)}
	w.WriteHeader(http.StatusAccepted)
}

// invoke hands the function an event, and waits for its result.
func (s *sandbox) invoke(event string) invocationResult {
	s.t.Helper()
	go func() {
		select {
		case s.events <- event:
		case <-s.exited:
		}
	}()
	return receive(s, s.results, "answer")
}

func receive[T any](s *sandbox, from <-chan T, what string) (value T) {
	s.t.Helper()
	select {
	case value = <-from:
		return value
	case <-s.exited:
	case <-time.After(patience):
	}
	log, _ := os.ReadFile(s.log)
	s.t.Fatalf("the function didn't %s; %s holds:\n%s", what, filepath.Base(s.log), log)
	return value
}
