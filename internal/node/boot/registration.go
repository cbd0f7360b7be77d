package boot

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Registration repeats a registration that slurmctld has lost in a crash. Slurm then shows
// the node as powering up, and never asks such a node to register. Its jobs would wait, or
// run on, until boot_timeout ended them.
type Registration struct {
	// State is the node's state as sinfo prints it.
	State func(context.Context) (string, error)
	// Repeat has slurmd register again.
	Repeat func(context.Context) error
	Log    *slog.Logger
}

// standing is what one look at the controller showed.
type standing int

const (
	unanswered standing = iota
	awaited
	registered
)

// Keep runs from slurmd's start until slurmctld must have saved the registration.
func (r Registration) Keep(ctx context.Context) {
	last, since, pause := unanswered, time.Now(), firstRegistrationLook
	for last != registered || time.Since(since) < registrationSavedWithin {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		now := r.look(ctx)
		if now != last {
			last, since, pause = now, time.Now(), firstRegistrationLook
			continue
		}
		pause = min(2*pause, longestRegistrationLook)
		if now == awaited {
			// Slurm ignores this if the node has been resumed or told to reboot since this kernel started.
			r.Log.Warn("the controller still waits for this node; having slurmd register again", "error", r.Repeat(ctx))
		}
	}
}

func (r Registration) look(ctx context.Context) standing {
	state, err := r.State(ctx)
	switch {
	case err != nil:
		return unanswered
	case strings.Contains(strings.ToLower(state), "powering_up"):
		return awaited
	}
	return registered
}

// ReloadSlurmd sends SIGHUP, on which slurmd reads its config and registers, and keeps its jobs.
// A slurmd that is still starting has no handler for the signal and would die, so it is left alone.
func ReloadSlurmd(pidText string) error {
	pid, err := strconv.Atoi(strings.TrimSpace(pidText))
	if err != nil || pid <= 1 {
		return errors.New("slurmd isn't running")
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return err
	}
	// SIGHUP is the lowest bit of the mask of caught signals.
	if !regexp.MustCompile(`(?m)^SigCgt:\s+[0-9a-f]*[13579bdf]$`).Match(status) {
		return errors.New("slurmd is still starting")
	}
	return syscall.Kill(pid, syscall.SIGHUP)
}

// keepRegistered waits for the boot to get as far as slurmd.
func (l linux) keepRegistered(ctx context.Context) {
	for l.nodeName() == "" {
		select {
		case <-ctx.Done():
			return
		case <-time.After(firstRegistrationLook):
		}
	}
	hasSinfo := slices.ContainsFunc(l.slurmFolders("bin"), func(folder string) bool { return l.has(path.Join(folder, "sinfo")) })
	if !hasSinfo {
		l.registerAfterOutages(ctx, l.registerAgain)
		return
	}
	Registration{
		State:  func(ctx context.Context) (string, error) { return l.askSinfo(ctx, l.nodeName(), l.slurmConf()) },
		Repeat: l.registerAgain,
		Log:    l.log,
	}.Keep(ctx)
}

func (l linux) registerAgain(ctx context.Context) error {
	pid, err := l.system.run(ctx, "systemctl", "show", "--property=MainPID", "--value", "slurmd.service")
	if err != nil {
		return err
	}
	return ReloadSlurmd(pid)
}

// registerAfterOutages is for an image without sinfo, which can see only that a controller went or came back.
// It repeats nothing without that sign, because a reloading slurmd accepts no launch until its prologs have ended.
func (l linux) registerAfterOutages(ctx context.Context, repeat func(context.Context) error) {
	last, anyOpen := l.closedControllers(ctx)
	since, mayBeLost := time.Now(), len(last) > 0 && !anyOpen
	for mayBeLost || time.Since(since) < registrationSavedWithin {
		select {
		case <-ctx.Done():
			return
		case <-time.After(portLookPause):
		}
		closed, anyOpen := l.closedControllers(ctx)
		switch {
		case !slices.Equal(closed, last):
			last, mayBeLost = closed, true
		case mayBeLost && anyOpen:
			err := repeat(ctx)
			l.log.Warn("a controller was away and may have forgotten this node; having slurmd register again", "error", err)
			since, mayBeLost = time.Now(), err != nil
		}
	}
}

// closedControllers reads the addresses each time, because a configless slurmd learns of them only after its start.
func (l linux) closedControllers(ctx context.Context) (closed []string, anyOpen bool) {
	addresses := l.controllerAddresses(l.slurmConf())
	slices.Sort(addresses)
	for _, address := range slices.Compact(addresses) {
		if l.system.dial(ctx, address) == nil {
			anyOpen = true
		} else {
			closed = append(closed, address)
		}
	}
	return closed, anyOpen
}
