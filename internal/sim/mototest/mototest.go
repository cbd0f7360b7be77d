// Package mototest runs moto, an AWS emulator written by others, so that the
// adapters' contract tests aren't judged by our own endpoints alone.
package mototest

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
)

const (
	region   = "us-east-1"
	dummyKey = "testing"
	// startTimeout allows for a cold Python start beside a running compiler.
	startTimeout = 2 * time.Minute
)

// Start runs a moto server on loopback until the test ends, and returns its URL.
func Start(t testing.TB) (url string) {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "moto.log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	// The kernel picks a free port, and moto's log names it once moto listens there.
	cmd := exec.Command("moto_server", "--host", "127.0.0.1", "--port", "0")
	listening := regexp.MustCompile(`Running on (http://127\.0\.0\.1:\d+)\s`)
	cmd.Env, cmd.Stdout, cmd.Stderr = environment(), log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		t.Fatalf("can't start moto_server; run `make tools`: %v", err)
	}
	exited := make(chan error, 1)
	go func() {
		exited <- cmd.Wait()
		close(exited)
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // It fails only if moto has exited.
		<-exited
	})

	for began := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		output, _ := os.ReadFile(log.Name())
		switch found := listening.FindSubmatch(output); {
		case len(exited) > 0:
			t.Fatalf("moto_server exited (%v):\n%s", <-exited, output)
		case found != nil:
			return string(found[1])
		case time.Since(began) > startTimeout:
			t.Fatalf("moto_server isn't listening after %s:\n%s", startTimeout, output)
		}
	}
}

// Config points an SDK client at url. It reads neither the environment nor any
// file, so a test can't reach a real account.
func Config(url string) aws.Config {
	return aws.Config{Region: region, BaseEndpoint: &url, Credentials: credentials.NewStaticCredentialsProvider(dummyKey, dummyKey, "")}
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
