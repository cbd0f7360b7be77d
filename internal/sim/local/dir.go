// Package local runs a whole cluster on one machine: real slurmctld, munged
// and slurmd, with the production agent, hooks, boot program, handlers and
// adapters, against stand-ins for AWS on loopback. It changes nothing outside
// its folder.
//
// Up, Down and the Dir's methods are for the command line. Supervise and
// RunMachine are the processes that Up leads to.
package local

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/text"
)

// Cluster is the name of every local cluster. Each has endpoints of its own.
const Cluster resources.Cluster = "local"

// DirVariable names the folder of the local cluster that a shell talks to.
const DirVariable = "NODEWAKE_LOCAL_DIR"

// Dir is the absolute path of a local cluster's folder.
type Dir string

func (d Dir) path(parts ...string) string {
	return filepath.Join(append([]string{string(d)}, parts...)...)
}

// EnvFile is the file that a shell sources to talk to the cluster.
func (d Dir) EnvFile() string { return d.path("env") }

// LogDir holds every daemon's log.
func (d Dir) LogDir() string { return d.path("log") }

// lockFile marks the folder as a cluster's, and is locked while that runs.
func (d Dir) lockFile() string     { return d.path(".nodewake-local") }
func (d Dir) endpointFile() string { return d.path("run", "endpoint") }
func (d Dir) log(name string) string {
	return d.path("log", name+".log")
}

// ownEntries is all that a cluster keeps in its folder, besides the lock file.
func ownEntries() []string { return []string{"env", "bin", "etc", "log", "run"} }

// supervisorPID finds the process that holds the lock, or 0 if none does.
func (d Dir) supervisorPID() (int, error) {
	file, err := os.Open(d.lockFile())
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	defer file.Close()
	lock := syscall.Flock_t{Type: syscall.F_WRLCK}
	if err := syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &lock); err != nil || lock.Type == syscall.F_UNLCK {
		return 0, err
	}
	return int(lock.Pid), nil
}

// claim locks the folder for this process's lifetime, and clears out what an
// earlier cluster left: the emulators keep nothing, so neither may Slurm.
func (d Dir) claim() (*os.File, error) {
	if _, err := os.Stat(d.lockFile()); err != nil {
		for _, name := range ownEntries() {
			if _, err := os.Lstat(d.path(name)); err == nil {
				return nil, fmt.Errorf("%s exists and isn't from a local cluster; choose an empty folder for --dir", d.path(name))
			}
		}
	}
	file, err := os.OpenFile(d.lockFile(), os.O_CREATE|os.O_RDWR, 0o644)
	if err != nil {
		return nil, err
	}
	if err := syscall.FcntlFlock(file.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK}); err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("a cluster is already running in %s; end it with: nodewake local down --dir %s", d, shellWord(string(d)))
	}
	for _, name := range ownEntries() {
		err = errors.Join(err, os.RemoveAll(d.path(name)))
	}
	for _, name := range []string{"bin", "etc", "log", "run/agent/spool", "run/slurmctld", "run/i"} {
		err = errors.Join(err, os.MkdirAll(d.path(name), 0o755))
	}
	return file, err
}

// forSlurm is a name for the folder that Slurm can use. slurm.conf can't hold
// every character, and the sockets that munged and slurmstepd make must have
// paths under 108 bytes. The supervisor's working directory is the folder, so
// the kernel offers a short, plain name for it.
func (d Dir) forSlurm() Dir {
	const longest = 24
	if len(d) <= longest && plain(string(d)) {
		return d
	}
	return Dir(fmt.Sprintf("/proc/%d/cwd", os.Getpid()))
}

func plain(word string) bool { return regexp.MustCompile(`^[\w/.-]+$`).MatchString(word) }

// shellWord quotes a word for sh only if it needs it, because people read these commands.
func shellWord(word string) string {
	if plain(word) {
		return word
	}
	return text.ShellQuote(word)
}

// logTail is the end of a daemon's log, for an error about that daemon.
func (d Dir) logTail(name string) string {
	data, _ := os.ReadFile(d.log(name))
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	return fmt.Sprintf("%s ends with:\n  %s", d.log(name), strings.Join(lines[max(0, len(lines)-8):], "\n  "))
}
