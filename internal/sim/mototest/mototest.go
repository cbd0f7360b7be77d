// Package mototest runs moto, an AWS emulator written by others, so that the
// adapters' contract tests aren't judged by our own endpoints alone.
package mototest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
)

const (
	region   = "us-east-1"
	dummyKey = "testing"
	// startTimeout allows for a cold Python start beside a running compiler.
	startTimeout = 2 * time.Minute
	// portTries covers another process taking the port before moto binds it.
	portTries = 3
)

// Start runs a moto server on loopback until the test ends, and returns its URL.
func Start(t testing.TB) (url string) {
	t.Helper()
	program, err := exec.LookPath("moto_server")
	if err != nil {
		t.Fatalf("moto_server is not on PATH; run `make tools`: %v", err)
	}
	for try := 1; ; try++ {
		url, err := start(t, program)
		if err == nil {
			return url
		}
		if try == portTries || !errors.Is(err, errExited) {
			t.Fatalf("starting moto: %v", err)
		}
	}
}

// Config points an SDK client at url. It reads neither the environment nor any
// file, so a test can't reach a real account.
func Config(url string) aws.Config {
	return aws.Config{
		Region:       region,
		BaseEndpoint: aws.String(url),
		Credentials: aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
			return aws.Credentials{AccessKeyID: dummyKey, SecretAccessKey: dummyKey}, nil
		}),
	}
}

var errExited = errors.New("moto_server exited")

func start(t testing.TB, program string) (string, error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), startTimeout)
	defer cancel()
	port, err := freePort(ctx)
	if err != nil {
		return "", err
	}
	url := "http://127.0.0.1:" + port

	// Wait for moto's log line: a port that merely answers could be another program's.
	log := &startupLog{awaited: []byte("Running on " + url), seen: make(chan struct{})}
	life, kill := context.WithCancel(context.Background())
	cmd := exec.CommandContext(life, program, "--host", "127.0.0.1", "--port", port)
	cmd.Env = environment()
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
		kill()
		return "", err
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // It only ever ends by being killed or by failing to start.
		close(exited)
	}()
	t.Cleanup(func() {
		kill()
		<-exited
	})

	select {
	case <-log.seen:
		return url, ping(ctx, url)
	case <-exited:
		return "", fmt.Errorf("%w:\n%s", errExited, log)
	case <-ctx.Done():
		return "", fmt.Errorf("not listening after %s:\n%s", startTimeout, log)
	}
}

func freePort(ctx context.Context) (string, error) {
	l, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	_, port, err := net.SplitHostPort(l.Addr().String())
	return port, errors.Join(err, l.Close())
}

func ping(ctx context.Context, url string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url+"/moto-api/", http.NoBody)
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

// environment hides the developer's AWS settings from the boto3 inside moto.
func environment() []string {
	env := slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "AWS_") || strings.HasPrefix(v, "MOTO_")
	})
	return append(env,
		"AWS_ACCESS_KEY_ID="+dummyKey,
		"AWS_SECRET_ACCESS_KEY="+dummyKey,
		"AWS_DEFAULT_REGION="+region,
		"AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE="+os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE="+os.DevNull,
		"PYTHONUNBUFFERED=1",
	)
}

// startupLog keeps moto's output until the awaited text appears, and drops
// the request log that follows.
type startupLog struct {
	awaited []byte
	seen    chan struct{}

	mu   sync.Mutex
	text []byte
	done bool
}

func (l *startupLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.done {
		l.text = append(l.text, p...)
		l.done = bytes.Contains(l.text, l.awaited)
		if l.done {
			close(l.seen)
		}
	}
	return len(p), nil
}

func (l *startupLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return string(l.text)
}
