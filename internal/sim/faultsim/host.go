package faultsim

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/cloud/reconcile"
	"github.com/nodewake/nodewake/internal/head/spool"
	"github.com/nodewake/nodewake/internal/schema/record"
)

var errCloudAway = errors.New("the cloud is out of reach")

// host is the head node and the cloud as one run of the agent sees them.
type host struct{ *agentRun }

func (h host) Now() time.Time { return h.clock.Now().Add(h.head.skew) }

// Sleep lasts at least a second, for speed. The agent sleeps only to poll for slurmctld.
func (h host) Sleep(d time.Duration) { h.sleep(max(d, time.Second)) }

func (h host) ReadFile(path string) ([]byte, error) {
	data, exists := h.head.files[path]
	if !exists {
		return nil, fs.ErrNotExist
	}
	return data, nil
}

func (h host) WriteFile(path string, data []byte) error {
	if h.dead {
		return errCrashed
	}
	h.head.files[path] = data
	return nil
}

func (h host) RemoveFile(path string) error {
	if h.dead {
		return errCrashed
	}
	delete(h.head.files, path)
	return nil
}

func (h host) ReadSpool() (spool.Batch, error) {
	return spool.Batch{Entries: slices.Clone(h.head.spool)}, nil
}

func (h host) RemoveFromSpool(batch spool.Batch) error {
	if h.dead {
		return errCrashed
	}
	h.head.spool = slices.DeleteFunc(h.head.spool, func(e spool.Entry) bool { return slices.Contains(batch.Entries, e) })
	return nil
}

// restartSlurmctld doesn't fail, because the agent would never try that config again.
func (h host) restartSlurmctld(context.Context) error {
	h.sleep(h.upTo(h.latency))
	if h.dead {
		return errCrashed
	}
	h.count(configInstalled, len(h.slurm.AllNodes()) > 0)
	h.checker.restartedAt = h.clock.Now()
	h.restartSlurm(h.upTo(3 * time.Second))
	return nil
}

func (w *world) restartSlurm(after time.Duration) {
	w.note("slurm: stopped")
	w.slurm.Stop()
	w.clock.After(after, func() {
		if w.slurm.Away() {
			w.startSlurm()
		}
	})
}

func (h host) cutOff() bool { return h.clock.Now().Before(h.faults.cloudAwayUntil) }

func (h host) AllPartitions(ctx context.Context) ([]record.Partition, error) {
	if h.cutOff() || h.faults.policiesUnreadable {
		return nil, errCloudAway
	}
	return h.cloud().AllPartitions(ctx)
}

func (h host) Receive(context.Context) (messages []events.Instructions, _ error) {
	if h.dead || h.cutOff() {
		return nil, errCloudAway
	}
	messages, h.head.queue = h.head.queue, nil
	return messages, nil
}

func (h host) Publish(_ context.Context, kind events.DetailType, report events.Report) error {
	if kind == events.Snapshot {
		h.lastSnapshotAt = h.clock.Now()
	}
	if h.cutOff() {
		return errCloudAway
	}
	return h.call("Publish", func() error {
		report.Version = events.Version
		h.noteReport(kind, report)
		h.noteHeard()
		for _, n := range report.Nodes {
			h.checker.wakeOf[n.Node] = n.Wake
			h.countStandby(n)
		}
		// A large report goes as several events. These clusters are small, so any may.
		if len(report.Nodes) > 1 && h.injects(reportSplit, string(kind)) {
			cut := 1 + h.random.IntN(len(report.Nodes)-1)
			emit(h.world, kind, events.Report{Version: report.Version, Epoch: report.Epoch, Nodes: report.Nodes[cut:]}, (*reconcile.Controller).SlurmEvent)
			report.Nodes = report.Nodes[:cut]
		}
		emit(h.world, kind, report, (*reconcile.Controller).SlurmEvent)
		return nil
	})
}
