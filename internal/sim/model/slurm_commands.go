package model

import (
	"context"
	"fmt"
	"slices"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// answer is a command's result, unless slurmctld is away.
func answer[T any](s *Slurm, result T) (none T, _ error) {
	if s.away {
		return none, ErrSlurmAway
	}
	return result, nil
}

// Nodes lists every node as scontrol shows it.
func (s *Slurm) Nodes(context.Context) ([]slurm.Node, error) {
	shown := make([]slurm.Node, len(s.nodes))
	for i, n := range s.nodes {
		shown[i] = n.Shown()
	}
	return answer(s, shown)
}

// ConfiguringJobs lists the jobs that have nodes but haven't started.
func (s *Slurm) ConfiguringJobs(context.Context) ([]slurm.Job, error) {
	return answer(s, jobsOn(s.nodes, slurm.JobConfiguring))
}

// JobsOn lists the jobs that run or are suspended on any of the nodes.
func (s *Slurm) JobsOn(_ context.Context, names []lifecycle.NodeName) ([]slurm.Job, error) {
	var nodes []*Node
	for _, name := range names {
		if n := s.byName[name]; n != nil {
			nodes = append(nodes, n)
		}
	}
	return answer(s, jobsOn(nodes, slurm.JobRunning, JobSuspended))
}

func jobsOn(nodes []*Node, states ...slurm.JobState) []slurm.Job {
	var jobs []*Job
	for _, n := range nodes {
		for _, j := range n.Jobs {
			if slices.Contains(states, j.State) {
				jobs = append(jobs, j)
			}
		}
	}
	return ShowJobs(jobs)
}

// ShowJobs lists jobs as squeue would: oldest first, and each once. It reorders its argument.
func ShowJobs(jobs []*Job) (shown []slurm.Job) {
	slices.SortFunc(jobs, byNumber)
	for _, j := range slices.Compact(jobs) {
		shown = append(shown, j.Shown())
	}
	return shown
}

// Jobs lists those of the jobs that Slurm still knows.
func (s *Slurm) Jobs(_ context.Context, keys []slurm.JobKey) ([]slurm.Job, error) {
	var shown []slurm.Job
	for _, key := range keys {
		if j := s.jobs[key]; j != nil {
			shown = append(shown, j.Shown())
		}
	}
	return answer(s, shown)
}

// ClaimsOfJobs lists the unfinished jobs, oldest first.
func (s *Slurm) ClaimsOfJobs(context.Context) ([]slurm.Claim, error) {
	var claims []slurm.Claim
	for _, j := range s.unfinished() {
		claims = append(claims, s.claim(j))
	}
	return answer(s, claims)
}

func (s *Slurm) claim(j *Job) slurm.Claim {
	return slurm.Claim{
		Key: j.key, ID: lifecycle.JobID(j.key), Pending: j.State == slurm.JobPending, Completing: j.State == slurm.JobCompleting,
		Partitions: []string{j.Partition}, Nodes: namesOf(j.On), Needs: s.needs(j),
	}
}

func (s *Slurm) job(id lifecycle.JobID, states ...slurm.JobState) (*Job, error) {
	j := s.jobs[slurm.JobKey(id)]
	if !s.away && (j == nil || !slices.Contains(states, j.State)) {
		return nil, fmt.Errorf("job %s isn't any of %s", id, states)
	}
	return answer(s, j)
}

// Requeue has a running batch job run again.
func (s *Slurm) Requeue(_ context.Context, id lifecycle.JobID) error {
	j, err := s.job(id, slurm.JobRunning, slurm.JobConfiguring, JobSuspended)
	if err != nil {
		return err
	}
	if !j.Requeueable {
		return fmt.Errorf("job %s can't be requeued", id)
	}
	s.evict(j, true)
	return nil
}

// StartNow ends a job's requeue delay.
func (s *Slurm) StartNow(_ context.Context, id lifecycle.JobID) error {
	j, err := s.job(id, slurm.JobPending)
	if err == nil {
		s.endRequeueDelay(j)
	}
	return err
}

// SaveState has nothing to do, because this slurmctld loses no job's state.
func (s *Slurm) SaveState(context.Context, lifecycle.JobID) error {
	_, err := answer(s, true)
	return err
}

// SaveAndSchedule runs the scheduler. The model has no backup controller to save for.
func (s *Slurm) SaveAndSchedule(context.Context) error {
	_, err := answer(s, true)
	if err == nil {
		s.scheduleSoon()
	}
	return err
}

// PrologRules are those of a cluster with no PrologEpilogTimeout.
func (s *Slurm) PrologRules(context.Context) (slurm.PrologRules, error) {
	return answer(s, slurm.PrologRules{
		ResumesAtOnce: s.ResumesAtOnce, HidesSuspended: s.CPUsOnly, Exemptions: s.Exemptions, RequeueDelay: requeueDelay, SuspendTimeout: s.SuspendTimeout,
	})
}

// Site has no partitions of its own.
func (s *Slurm) Site(context.Context, string) (slurm.Site, error) {
	return answer(s, slurm.Site{HasGPUs: true, IncludesOurs: true, GresFiles: []string{slurmconf.GresFile}})
}

// PartitionStates lists every partition's state.
func (s *Slurm) PartitionStates(context.Context) (map[string]slurm.PartitionState, error) {
	states := map[string]slurm.PartitionState{}
	for _, p := range s.partitions {
		states[p.name] = p.state
	}
	return answer(s, states)
}

// PartitionNodes lists every partition's nodes.
func (s *Slurm) PartitionNodes(context.Context) (map[string][]lifecycle.NodeName, error) {
	members := map[string][]lifecycle.NodeName{}
	for _, n := range s.nodes {
		members[n.line.partition.name] = append(members[n.line.partition.name], n.Name)
	}
	return answer(s, members)
}

// SetPartitionState changes a partition's state until slurmctld next starts.
func (s *Slurm) SetPartitionState(_ context.Context, name string, state slurm.PartitionState) error {
	p, err := s.namedPartition(name)
	if err == nil {
		p.state = state
		s.scheduleSoon()
	}
	return err
}

// DeletePartition is refused while a job is in the partition.
func (s *Slurm) DeletePartition(_ context.Context, name string) error {
	p, err := s.namedPartition(name)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(s.unfinished(), func(j *Job) bool { return j.Partition == name }) {
		return fmt.Errorf("partition %s is in use", name)
	}
	s.partitions = slices.DeleteFunc(s.partitions, func(other *partition) bool { return other == p })
	return nil
}

func (s *Slurm) namedPartition(name string) (*partition, error) {
	p := s.partition(name)
	if p == nil && !s.away {
		return nil, fmt.Errorf("invalid partition name %s", name)
	}
	return answer(s, p)
}

// RefuseReboot refuses none, because no job here asks for --reboot.
func (s *Slurm) RefuseReboot(context.Context, slurm.JobKey, string) (bool, error) {
	return answer(s, false)
}
