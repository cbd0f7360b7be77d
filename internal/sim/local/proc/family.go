// Package proc starts processes so that every one of their descendants can be
// found and ended, even those that detach, as slurmstepd and users' jobs do.
package proc

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Family is the calling process's descendants. It does all the waiting for
// children, so a process that has one must start them only through it.
type Family struct {
	mu       sync.Mutex
	children map[int]*Child
	ended    bool
}

// Child is a process that the family started.
type Child struct {
	family *Family
	pid    int
	done   chan struct{}
	status syscall.WaitStatus
}

// Adopt makes the calling process the parent of its orphaned descendants.
func Adopt() (*Family, error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("become a subreaper: %w", err)
	}
	f := &Family{children: map[int]*Child{}}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	go func() {
		for range exits {
			f.reap()
		}
	}()
	return f, nil
}

func (f *Family) reap() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if pid <= 0 || err != nil {
			return
		}
		if child, ok := f.children[pid]; ok {
			child.status = status
			close(child.done)
			delete(f.children, pid)
		}
	}
}

// Start starts cmd with its output appended to logPath. The child is sent
// SIGTERM if this process dies.
func (f *Family) Start(cmd *exec.Cmd, logPath string) (*Child, error) {
	log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}

	f.mu.Lock()
	defer f.mu.Unlock()
	if f.ended {
		return nil, fmt.Errorf("start %s: shutting down", cmd.Path)
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	child := &Child{family: f, pid: cmd.Process.Pid, done: make(chan struct{})}
	f.children[child.pid] = child
	return child, cmd.Process.Release()
}

// End kills every descendant, and returns when none is left.
func (f *Family) End() {
	f.mu.Lock()
	f.ended = true
	f.mu.Unlock()
	for KillDescendants(os.Getpid()) > 0 {
		time.Sleep(5 * time.Millisecond)
		f.reap()
	}
}

// Done is closed when the child has exited.
func (c *Child) Done() <-chan struct{} { return c.done }

// Err says how the child exited. It may be called once Done is closed.
func (c *Child) Err() error {
	switch {
	case c.status.Signaled():
		return fmt.Errorf("ended by signal %q", c.status.Signal())
	case c.status.ExitStatus() != 0:
		return fmt.Errorf("exit status %d", c.status.ExitStatus())
	}
	return nil
}

// Signal signals the child, unless it has exited and its id may be another's.
func (c *Child) Signal(sig syscall.Signal) {
	c.family.mu.Lock()
	defer c.family.mu.Unlock()
	if c.family.children[c.pid] == c {
		_ = syscall.Kill(c.pid, sig)
	}
}

// Stop asks the child to exit, kills it if it takes longer than grace, and waits.
func (c *Child) Stop(grace time.Duration) {
	c.Signal(syscall.SIGTERM)
	select {
	case <-c.done:
	case <-time.After(grace):
		c.Signal(syscall.SIGKILL)
		<-c.done
	}
}

// PID is the child's process id.
func (c *Child) PID() int { return c.pid }
