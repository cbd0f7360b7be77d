package daemon

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/config"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestTheSyncCommandRunsForEachChangeUntilItWorks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runs atomic.Int32
		var fails atomic.Bool
		file := filepath.Join(t.TempDir(), "nodewake.conf")
		s := &syncer{files: []string{file}, log: slog.New(slog.DiscardHandler), run: func(context.Context) error {
			if runs.Add(1); fails.Load() {
				return errors.New("a host is down")
			}
			return nil
		}}
		go s.watch(t.Context(), time.Second)
		after := func(d time.Duration, want int32) {
			t.Helper()
			time.Sleep(d)
			if synctest.Wait(); runs.Load() != want {
				t.Fatalf("it has run %d times, want %d", runs.Load(), want)
			}
		}
		after(5*time.Minute, 1)
		fails.Store(true)
		write(t, file, "new nodes")
		after(30*time.Second, 2)
		fails.Store(false)
		after(5*time.Minute, 3)
	})
}

func TestRotatedCredentialsAreTakenUp(t *testing.T) {
	file := filepath.Join(t.TempDir(), "credentials")
	for name, value := range map[string]string{
		"AWS_SHARED_CREDENTIALS_FILE": file, "AWS_CONFIG_FILE": os.DevNull, "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": "", "AWS_PROFILE": "", "AWS_WEB_IDENTITY_TOKEN_FILE": "",
	} {
		t.Setenv(name, value)
	}
	synctest.Test(t, func(t *testing.T) {
		write(t, file, "[default]\naws_access_key_id=first\naws_secret_access_key=dummy\n")
		cfg, err := config.LoadDefaultConfig(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		provider := rereading(cfg.Credentials)
		for _, key := range []string{"second", "third"} {
			write(t, file, "[default]\naws_access_key_id="+key+"\naws_secret_access_key=dummy\n")
			time.Sleep(2 * rereadAfter)
			if got, err := provider.Retrieve(t.Context()); err != nil || got.AccessKeyID != key {
				t.Errorf("the key is %q, want %q; error %v", got.AccessKeyID, key, err)
			}
		}
	})
}
