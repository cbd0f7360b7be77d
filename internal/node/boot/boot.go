// Package boot turns a new instance into a Slurm node: it waits for its name,
// takes it, runs the set-up script, starts munge and slurmd, and reports how
// long each took. An instance of the warm pool does the once-only part of the
// set-up ahead of its name. A watchdog ends an instance that has lost its controller.
package boot

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/version"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Host is the machine that is booting. Everything that changes it is here.
type Host interface {
	KernelStartedAt() (time.Time, error)
	// Hardware returns the figures that could be read, even with an error.
	Hardware() (record.Hardware, error)
	// WarmUp does the once-only set-up, unless the disk has it already.
	WarmUp(context.Context, record.Instance) error
	TakeName(context.Context, lifecycle.NodeName) error
	// SetUp returns the steps that the set-up script marked, even if it failed.
	SetUp(context.Context, record.Instance) ([]lifecycle.Step, error)
	StartMunge(context.Context) error
	// OfferJobRole gives users the credentials of the jobs' role, if the stack names one.
	OfferJobRole(context.Context) error
	// DropSurplusCPUs takes CPUs offline where slurmd would otherwise bind jobs to too few.
	DropSurplusCPUs(lineCPUs int) error
	// AwaitRecord waits for the node's DNS record, for a limited time. The boot read its name at since.
	AwaitRecord(ctx context.Context, instance record.Instance, since time.Time)
	// StartSlurmd takes oldKernel if the kernel started before the node's wake, as after a hibernation.
	StartSlurmd(ctx context.Context, node lifecycle.NodeName, oldKernel bool) error
	SlowestUnits(context.Context) ([]lifecycle.Unit, error)
	// LogTail is the end of this boot's output.
	LogTail() string
}

// Cloud tells an instance which node it is, and takes its report.
type Cloud interface {
	Instance(context.Context, lifecycle.InstanceID) (record.Instance, error)
	PutBootReport(ctx context.Context, report record.BootReport, now time.Time) error
	// Reconnect drops every connection and credential that earlier calls left.
	Reconnect()
}

// Boot is one instance's boot.
type Boot struct {
	Instance lifecycle.InstanceID
	Host     Host
	Cloud    Cloud
	Now      func() time.Time
	Log      *slog.Logger
}

// Run returns once slurmd is started, or with the reason why it wasn't.
func (b Boot) Run(ctx context.Context) error {
	report := record.BootReport{Instance: b.Instance, ProgramVersion: version.String()}
	instance, err := b.await(ctx, nil)
	warm := err == nil && instance.Owner == record.OwnedByWarmPool
	if warm {
		instance, report.KernelStartedAt, err = b.stayWarm(ctx, instance)
	} else {
		report.KernelStartedAt = b.kernelStartedAt()
	}
	if err == nil {
		err = b.becomeNode(ctx, instance, warm, &report)
	}
	if err != nil {
		report.Error, report.Log = err.Error(), b.Host.LogTail()
	}
	// The hardware is read last, so that it delays no job, and because the set-up may have taken CPUs offline.
	hardware, unread := b.Host.Hardware()
	if unread != nil {
		b.Log.Warn("some of the hardware is unknown", "error", unread)
	}
	report.Hardware = hardware
	b.send(ctx, report)
	// A warm instance's units started long before its wake, and didn't delay it.
	if err == nil && !warm {
		b.sendUnits(ctx, report)
	}
	return err
}

func (b Boot) kernelStartedAt() time.Time {
	at, err := b.Host.KernelStartedAt()
	if err != nil {
		b.Log.Warn("the kernel's start time is unknown", "error", err)
		return time.Time{}
	}
	return stamp(at)
}

func (b Boot) becomeNode(ctx context.Context, instance record.Instance, oldKernel bool, report *record.BootReport) (err error) {
	b.Log.Info("named", "node", instance.Node)
	named := time.Now()
	if err := b.Host.TakeName(ctx, instance.Node); err != nil {
		return fmt.Errorf("set the host name: %w", err)
	}
	report.SetupStartedAt = stamp(b.Now())
	report.Steps, err = b.Host.SetUp(ctx, instance)
	if err != nil {
		return fmt.Errorf("set-up: %w", err)
	}
	if err := b.Host.StartMunge(ctx); err != nil {
		return fmt.Errorf("start munge: %w", err)
	}
	if err := b.Host.OfferJobRole(ctx); err != nil {
		return fmt.Errorf("job_role: %w", err)
	}
	if err := b.Host.DropSurplusCPUs(instance.CPUs); err != nil {
		b.Log.Warn("jobs may be bound to fewer CPUs than they were given", "error", err)
	}
	// The DNS record has had the whole set-up to propagate, so this seldom waits.
	if !instance.ForOneNodeJob {
		b.Host.AwaitRecord(ctx, instance, named)
	}
	if b.Now().Sub(report.SetupStartedAt) >= nameTrust {
		if err := b.confirmName(ctx); err != nil {
			return err
		}
	}
	starting := stamp(b.Now())
	// Slurm can record the boot time of `slurmd -b` a second early, and permanently ignores
	// a node that seems to have booted before its resume. So wait out the second of the resume.
	time.Sleep(min(instance.NamedAt.Truncate(time.Second).Add(time.Second).Sub(b.Now()), time.Second))
	if err := b.Host.StartSlurmd(ctx, instance.Node, oldKernel); err != nil {
		return fmt.Errorf("start slurmd: %w", err)
	}
	report.SlurmdStartedAt = starting
	b.Log.Info("slurmd started", "node", instance.Node)
	return nil
}

// send never fails a boot: a node works without its report.
func (b Boot) send(ctx context.Context, report record.BootReport) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	if err := b.Cloud.PutBootReport(ctx, report, b.Now()); err != nil {
		b.Log.Warn("the boot's times weren't reported", "error", err)
	}
}

// sendUnits sends a second report, so that the first doesn't wait for a busy systemd.
func (b Boot) sendUnits(ctx context.Context, report record.BootReport) {
	units, err := b.Host.SlowestUnits(ctx)
	if err != nil {
		b.Log.Warn("the slowest units are unknown", "error", err)
	} else if len(units) > 0 {
		report.Units = units
		b.send(ctx, report)
	}
}

func stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }
