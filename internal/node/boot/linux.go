package boot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"golang.org/x/sys/unix"

	"github.com/nodewake/nodewake/internal/aws/fetch"
	"github.com/nodewake/nodewake/internal/schema/resources"
)

// system is what a boot does to a machine besides writing files and running the set-up script.
type system interface {
	// run returns what a program printed.
	run(ctx context.Context, program string, args ...string) (string, error)
	setHostname(string) error
	closeMetadata() error
	// divertMetadata sends users' calls of the metadata service to a port of 127.0.0.1.
	divertMetadata(port uint16) error
	// dial opens a TCP connection to host:port, and closes it.
	dial(ctx context.Context, address string) error
	// lookUp asks one name server for the IPv4 addresses of a name that ends in a dot.
	lookUp(ctx context.Context, server netip.AddrPort, name string) (answer, error)
}

// source fetches what the image lacks.
type source interface {
	Object(ctx context.Context, bucket, key string) ([]byte, error)
	Secret(ctx context.Context, id string) (fetch.Secret, error)
	AssumeRole(ctx context.Context, role, limits, session string) (aws.Credentials, error)
}

// linux is a real compute node, with munge and slurmd as systemd services.
type linux struct {
	cluster  resources.Cluster
	settings resources.NodeSettings
	identity identity
	// root is the folder that stands for /.
	root string
	// recordWait limits the wait for the node's own DNS record, unless that is known to be on its way.
	recordWait time.Duration
	system     system
	source     source
	output     *LogFile
	log        *slog.Logger
}

func (linux) KernelStartedAt() (time.Time, error) {
	var uptime unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime); err != nil {
		return time.Time{}, err
	}
	return time.Now().Add(-time.Duration(uptime.Nano())), nil
}

func (l linux) LogTail() string { return l.output.Tail() }

func (l linux) path(name string) string { return filepath.Join(l.root, name) }

func (l linux) has(name string) bool {
	_, err := os.Stat(l.path(name))
	return err == nil
}

// write changes a file in place, which keeps its SELinux label and any link to it.
func (l linux) write(name, text string, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(l.path(name)), 0o755); err != nil {
		return err
	}
	return os.WriteFile(l.path(name), []byte(text), mode)
}

// edit rewrites a public file. One that is missing counts as empty.
func (l linux) edit(name string, change func(string) string) error {
	old, err := os.ReadFile(l.path(name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if text := change(string(old)); text != string(old) {
		return l.write(name, text, 0o644)
	}
	return nil
}

// restart starts a service afresh. systemctl doesn't say why one failed, so
// the service's journal goes into the log.
func (l linux) restart(ctx context.Context, unit string) error {
	_, err := l.system.run(ctx, "systemctl", "restart", unit)
	if err != nil {
		said, _ := l.system.run(ctx, "journalctl", "--boot", "--unit", unit, "--lines", "15", "--output", "cat")
		fmt.Fprint(l.output, said)
	}
	return err
}
