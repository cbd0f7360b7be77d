package boot

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

const (
	// downloadedScript is under /usr, because hardened images run nothing from /var or /run.
	downloadedScript = "/usr/local/libexec/nodewake-setup"
	setUpFile        = "/var/lib/nodewake/set-up"
	stepsPipe        = "/run/nodewake/steps"
)

func (l linux) SetUp(ctx context.Context, instance record.Instance) ([]lifecycle.Step, error) {
	path, err := l.fetchScript(ctx)
	if err != nil {
		return nil, err
	}
	return l.script(path).SetUp(ctx, instance)
}

// WarmUp leaves the munge key alone: a stopped disk has no need of it.
func (l linux) WarmUp(ctx context.Context, instance record.Instance) error {
	if l.script("").Done(instance.ID) {
		return nil
	}
	path, err := l.fetchScript(ctx)
	if err != nil {
		return err
	}
	return l.script(path).WarmUp(ctx, instance, func() error { return l.prepareForStop(ctx) })
}

// prepareForStop makes a warm instance safe to leave running, and to stop.
func (l linux) prepareForStop(ctx context.Context) error {
	if err := l.guardNodeRole(); err != nil {
		return err
	}
	// A script with no checksum is fetched again for the wake, and may contain secrets.
	if l.settings.Setup.Object.SHA256 == "" {
		if err := os.RemoveAll(l.path(downloadedScript)); err != nil {
			return err
		}
	}
	_, err := l.system.run(ctx, "sync")
	return err
}

func (l linux) script(path string) Script {
	if path != "" {
		path = l.path(path)
	}
	return Script{
		Path: path, Timeout: time.Duration(l.settings.Setup.TimeoutSeconds) * time.Second,
		Dir: l.root, Home: "/root", DoneFile: l.path(setUpFile), StepsPipe: l.path(stepsPipe),
		Cluster: l.cluster, Region: l.identity.Region, Zone: l.identity.AvailabilityZone,
		InstanceType: l.identity.InstanceType, Address: l.identity.PrivateIP,
		Output: l.output, Log: l.log,
	}
}

// fetchScript returns the script's path, or "" if there is none.
func (l linux) fetchScript(ctx context.Context) (string, error) {
	object := l.settings.Setup.Object
	if object.Bucket == "" {
		return l.settings.Setup.Path, nil
	}
	// A later deploy may have dropped the script that this instance was launched with, and the right to read it.
	if kept, err := os.ReadFile(l.path(downloadedScript)); err == nil && strings.EqualFold(checksum(kept), object.SHA256) {
		return downloadedScript, nil
	}
	script, err := l.source.Object(ctx, object.Bucket, object.Key)
	if err != nil {
		return "", err
	}
	if sum := checksum(script); object.SHA256 != "" && !strings.EqualFold(sum, object.SHA256) {
		return "", fmt.Errorf("s3://%s/%s has the checksum %s, not %s", object.Bucket, object.Key, sum, object.SHA256)
	}
	return downloadedScript, l.write(downloadedScript, string(script), 0o700)
}

func checksum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }
