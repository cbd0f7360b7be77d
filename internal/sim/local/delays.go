package local

import (
	"os"
	"time"

	"github.com/nodewake/nodewake/internal/durable"
)

// Phase is a part of a boot that can be slowed.
type Phase string

// The phases, in the order they happen.
const (
	// LaunchPhase lasts until EC2 says that the instance is running.
	LaunchPhase Phase = "launch"
	// FirmwarePhase lasts until the kernel starts.
	FirmwarePhase Phase = "firmware"
	// OSPhase lasts until the set-up starts.
	OSPhase Phase = "os"
	// SetupPhase is the once-only set-up, which a warm start skips.
	SetupPhase Phase = "setup"
	// RegistrationPhase runs from slurmd's start until Slurm sees it.
	RegistrationPhase Phase = "registration"
)

// Phases lists them in order.
func Phases() []Phase {
	return []Phase{LaunchPhase, FirmwarePhase, OSPhase, SetupPhase, RegistrationPhase}
}

// delayDir has a file for each phase, so that concurrent commands don't overwrite each other.
func (d Dir) delayDir() string { return d.path("run", "delays") }

// SetDelay adds delay to a phase of every later boot, in place of any earlier delay of that phase.
func (d Dir) SetDelay(phase Phase, delay time.Duration) error {
	if _, err := d.endpoint(); err != nil {
		return err
	}
	return d.writeDelay(phase, delay)
}

func (d Dir) writeDelay(phase Phase, delay time.Duration) error {
	if err := os.MkdirAll(d.delayDir(), 0o755); err != nil {
		return err
	}
	return durable.WriteFile(d.path("run", "delays", string(phase)), []byte(delay.String()), 0o644)
}

// ClearDelays leaves later boots with the cluster's boot time alone.
func (d Dir) ClearDelays() error {
	if _, err := d.endpoint(); err != nil {
		return err
	}
	return os.RemoveAll(d.delayDir())
}

// delay is zero for a phase that was given none.
func (d Dir) delay(phase Phase) time.Duration {
	text, _ := os.ReadFile(d.path("run", "delays", string(phase)))
	delay, _ := time.ParseDuration(string(text))
	return delay
}

// Timetable is how long one boot of a machine takes.
type Timetable struct {
	// RunningAt is when it gets power, and BootAt when its boot program starts.
	RunningAt, KernelAt, BootAt time.Time
	Setup, Registration         time.Duration
}

// timetable spends the first quarter of the boot time pending, as EC2 spends
// some, and the rest in the OS.
func (d Dir) timetable(from time.Time, bootTime time.Duration) Timetable {
	t := Timetable{Setup: d.delay(SetupPhase), Registration: d.delay(RegistrationPhase)}
	t.RunningAt = from.Add(bootTime / 4).Add(d.delay(LaunchPhase))
	t.KernelAt = t.RunningAt.Add(d.delay(FirmwarePhase))
	t.BootAt = t.KernelAt.Add(bootTime - bootTime/4).Add(d.delay(OSPhase))
	return t
}
