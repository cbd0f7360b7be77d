package faultsim

import (
	"context"
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// scontrol is Slurm as one run of the agent sees it. Its times have the head node's clock skew.
type scontrol struct{ *process }

func (s scontrol) skew(t *time.Time) {
	if !t.IsZero() {
		*t = t.Add(s.head.skew)
	}
}

func (s scontrol) Nodes(ctx context.Context) ([]slurm.Node, error) {
	return ask(s.process, "show nodes", func() ([]slurm.Node, error) {
		nodes, err := s.slurm.Nodes(ctx)
		for i := range nodes {
			s.skew(&nodes[i].LastBusyAt)
			s.skew(&nodes[i].SlurmdStartedAt)
			if s.head.freshBoots {
				nodes[i].BootedAt = nodes[i].SlurmdStartedAt
			}
		}
		if err == nil {
			s.checker.readAt = s.clock.Now()
		}
		return nodes, err
	})
}

func (s scontrol) UpdateNodes(ctx context.Context, names []lifecycle.NodeName, u slurm.Update) error {
	if u.State != "" {
		s.aimAt(s.slurm.Node(names[0]))
	}
	return s.call("update nodes", func() error {
		s.note("scontrol: %s %+v", names, u)
		if u.State == slurm.SetPowerUp {
			for _, name := range names {
				s.checkWake(s.slurm.Node(name))
			}
		}
		s.checker.update = &u
		defer func() { s.checker.update = nil }()
		return s.slurm.UpdateNodes(ctx, names, u)
	})
}

func (s scontrol) jobs(list func() ([]slurm.Job, error)) ([]slurm.Job, error) {
	jobs, err := ask(s.process, "squeue", list)
	for i := range jobs {
		s.skew(&jobs[i].SubmittedAt)
		s.skew(&jobs[i].StartedAt)
	}
	return jobs, err
}

func (s scontrol) ConfiguringJobs(ctx context.Context) ([]slurm.Job, error) {
	began := s.clock.Now()
	jobs, err := s.jobs(func() ([]slurm.Job, error) { return s.slurm.ConfiguringJobs(ctx) })
	if !s.dead {
		s.noteListing(began, err)
	}
	return jobs, err
}

func (s scontrol) Jobs(ctx context.Context, keys []slurm.JobKey) ([]slurm.Job, error) {
	return s.jobs(func() ([]slurm.Job, error) { return s.slurm.Jobs(ctx, keys) })
}

func (s scontrol) Demands(ctx context.Context) ([]slurm.Demand, error) {
	return ask(s.process, "squeue", func() ([]slurm.Demand, error) { return s.slurm.Demands(ctx) })
}

func (s scontrol) ClaimsOfJobs(ctx context.Context) ([]slurm.Claim, error) {
	return ask(s.process, "squeue", func() ([]slurm.Claim, error) { return s.slurm.ClaimsOfJobs(ctx) })
}

func (s scontrol) Requeue(ctx context.Context, id lifecycle.JobID) error {
	return s.call("requeue", func() error { return s.slurm.Requeue(ctx, id) })
}

func (s scontrol) StartNow(ctx context.Context, id lifecycle.JobID) error {
	return s.call("start now", func() error { return s.slurm.StartNow(ctx, id) })
}

func (s scontrol) SaveState(ctx context.Context, id lifecycle.JobID) error {
	return s.call("save state", func() error { return s.slurm.SaveState(ctx, id) })
}

func (s scontrol) SaveAndSchedule(ctx context.Context) error {
	return s.call("save and schedule", func() error { return s.slurm.SaveAndSchedule(ctx) })
}

func (s scontrol) PrologRules(ctx context.Context) (slurm.PrologRules, error) {
	return ask(s.process, "show config", func() (slurm.PrologRules, error) { return s.slurm.PrologRules(ctx) })
}

func (s scontrol) Site(ctx context.Context, ourFile string) (slurm.Site, error) {
	return ask(s.process, "show config", func() (slurm.Site, error) { return s.slurm.Site(ctx, ourFile) })
}

func (s scontrol) Reservations(ctx context.Context) ([]slurm.Reservation, error) {
	return ask(s.process, "show reservations", func() ([]slurm.Reservation, error) { return s.slurm.Reservations(ctx) })
}

func (s scontrol) CreateGuard(ctx context.Context, g slurm.Guard) error {
	return s.call("create reservation", func() error { return s.slurm.CreateGuard(ctx, g) })
}

func (s scontrol) DeleteReservation(ctx context.Context, name string) error {
	return s.call("delete reservation", func() error { return s.slurm.DeleteReservation(ctx, name) })
}

func (s scontrol) PartitionStates(ctx context.Context) (map[string]slurm.PartitionState, error) {
	return ask(s.process, "show partitions", func() (map[string]slurm.PartitionState, error) { return s.slurm.PartitionStates(ctx) })
}

func (s scontrol) PartitionNodes(ctx context.Context) (map[string][]lifecycle.NodeName, error) {
	return ask(s.process, "show partitions", func() (map[string][]lifecycle.NodeName, error) { return s.slurm.PartitionNodes(ctx) })
}

func (s scontrol) SetPartitionState(ctx context.Context, name string, state slurm.PartitionState) error {
	return s.call("update partition", func() error { return s.slurm.SetPartitionState(ctx, name, state) })
}

func (s scontrol) DeletePartition(ctx context.Context, name string) error {
	return s.call("delete partition", func() error { return s.slurm.DeletePartition(ctx, name) })
}

func (s scontrol) RefuseReboot(ctx context.Context, job slurm.JobKey, why string) (bool, error) {
	return ask(s.process, "squeue", func() (bool, error) { return s.slurm.RefuseReboot(ctx, job, why) })
}
