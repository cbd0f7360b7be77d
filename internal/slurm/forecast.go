package slurm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Forecast is what bears on which nodes will be needed soon.
type Forecast struct {
	// Jobs has the highest priority first.
	Jobs []ForecastJob
	// FreeLicences is one of the details, and is read only if a job that is Upcoming needs a licence.
	FreeLicences map[string]int
	// Partitions is another. A job shows no sign of these limits until its time has come.
	Partitions map[string]PartitionLimits
	// EnforcesLimits is PrologRules'. Set it to have the details include the jobs' Limits.
	EnforcesLimits bool
}

// PartitionLimits is which jobs a partition starts. The zero value has no limit.
type PartitionLimits struct {
	Stopped  bool
	MaxTime  time.Duration
	MaxNodes int
	// QOS is the one whose limits apply to all of the partition's jobs, if any.
	QOS string
}

// Admits says whether the partition would start a job on so many nodes.
func (l PartitionLimits) Admits(job *ForecastJob, nodes int) bool {
	return !l.Stopped && (l.MaxTime == 0 || job.TimeLimit <= l.MaxTime) && (l.MaxNodes == 0 || nodes <= l.MaxNodes)
}

// ForecastJob is a job that is pending, is on nodes, or has lately completed.
type ForecastJob struct {
	Claim
	State JobState
	// Upcoming says that it is pending for nothing but a time, a reservation's start, a dependency or a licence.
	Upcoming bool
	Priority int
	Restarts int
	// Tasks is 1 except for the pending tasks of an array. TasksAtOnce is the array's limit, or 0.
	Tasks, TasksAtOnce int
	// BeginAt is when the job is or was eligible. StartedAt is the allocation until its nodes are up. EndedAt is set once it has completed.
	SubmittedAt, BeginAt, StartedAt, EndedAt time.Time
	// TimeLimit is 0 if it has none.
	TimeLimit time.Duration
	// Name is the user's own text.
	User, Name, Reservation string
	// WholeNodes says that it shares no node. Every job shows so where PrologRules.HidesSharing.
	WholeNodes bool
	// AllMemory says that it has --mem=0.
	AllMemory  bool
	Dependency Dependency
	Licences   map[string]int
	// TRES is what one task has or asks for, as squeue lists it.
	Account, QOS, TRES string
	// Limits is one of the details. A job shows no sign of them until its time has come.
	Limits []Limit
	// AtLimit says that it is pending until another job gives up its part of a limit.
	AtLimit bool
}

// Forecast makes one call of squeue.
func (c Client) Forecast(ctx context.Context) (f Forecast, _ error) {
	columns := slices.Concat(claimColumns(), commentColumns(), []string{
		"Reason", "PriorityLong", "RestartCnt", "ArrayTaskID", "SubmitTime", "EligibleTime", "StartTime", "EndTime",
		"TimeLimit", "UserID", "Name", "Reservation", "Dependency", "Licenses", "Account", "QOS",
	})
	rows, err := c.listJobs(ctx, columns, "--sort=i", "--states=PENDING,CONFIGURING,RUNNING,SUSPENDED,COMPLETING,COMPLETED")
	if err != nil {
		return f, err
	}
	f.Jobs = make([]ForecastJob, len(rows))
	for i, field := range rows {
		if f.Jobs[i], err = parseForecastJob(field); err != nil {
			return Forecast{}, err
		}
	}
	slices.SortStableFunc(f.Jobs, func(a, b ForecastJob) int { return cmp.Compare(b.Priority, a.Priority) })
	return f, nil
}

func parseForecastJob(field jobRow) (ForecastJob, error) {
	claim, err := parseClaim(field)
	if err != nil {
		return ForecastJob{}, err
	}
	job := ForecastJob{
		Claim: claim, State: JobState(field("State")), Priority: number(field("PriorityLong")), Restarts: number(field("RestartCnt")),
		Tasks: 1, SubmittedAt: seconds(field("SubmitTime")), TimeLimit: timeLimit(field("TimeLimit")),
		User: field("UserID"), Name: field("Name"), Reservation: field("Reservation"), WholeNodes: field("OverSubscribe") == "NO",
	}
	job.BeginAt, job.AllMemory = seconds(field("EligibleTime")), field("MinMemory") == "0" && field("mem-per-tres") == ""
	licences, understood := parseLicences(field("Licenses"))
	job.Licences = licences
	job.Account, job.QOS, job.TRES = field("Account"), field("QOS"), field("tres-alloc")
	if !job.Pending {
		job.StartedAt = seconds(field("StartTime"))
		if job.State == JobCompleted {
			job.EndedAt = seconds(field("EndTime"))
		}
		return job, nil
	}
	// nodewake itself postpones the jobs that it has commented on.
	foreseeable := slices.Contains([]string{"None", "BeginTime", "Reservation", "Dependency", "Licenses"}, field("Reason"))
	job.Upcoming = foreseeable && understood && job.State == JobPending && job.Priority > 0 && !parseComments(field).marked()
	job.AtLimit = waitsForSharedLimit(field("Reason"))
	job.Dependency = ParseDependency(field("Dependency"))
	if list := field("ArrayTaskID"); list != "" {
		tasks, err := ParseTasks(list)
		if err != nil {
			return ForecastJob{}, fmt.Errorf("squeue's line for job %s: %w", job.Key, err)
		}
		_, atOnce, _ := strings.Cut(list, "%")
		job.Tasks, job.TasksAtOnce = tasks.Count(), number(atOnce)
	}
	return job, nil
}

// DetailForecast adds what takes up to five more calls: the partitions' limits, the upcoming jobs' --exclude,
// whether they have a limit on their nodes, the limits of QOSes and associations, and the free licences.
func (c Client) DetailForecast(ctx context.Context, f *Forecast) error {
	var upcoming []*ForecastJob
	var claims []Claim
	for i := range f.Jobs {
		if f.Jobs[i].Upcoming {
			upcoming, claims = append(upcoming, &f.Jobs[i]), append(claims, f.Jobs[i].Claim)
		}
	}
	err := cmp.Or(c.addPartitionLimits(ctx, f), c.addExcluded(ctx, claims), c.liftNodeLimits(ctx, claims))
	for i, job := range upcoming {
		job.Claim = claims[i]
	}
	if err == nil && f.EnforcesLimits && len(upcoming) > 0 {
		err = c.addLimits(ctx, f)
	}
	if err == nil && slices.ContainsFunc(upcoming, func(j *ForecastJob) bool { return len(j.Licences) > 0 }) {
		f.FreeLicences, err = c.freeLicences(ctx)
	}
	return err
}

func (c Client) addPartitionLimits(ctx context.Context, f *Forecast) error {
	lines, err := c.PartitionSettings(ctx)
	f.Partitions = map[string]PartitionLimits{}
	for _, fields := range lines {
		state := PartitionState(fields["State"])
		f.Partitions[fields["PartitionName"]] = PartitionLimits{
			Stopped: state.Paused() == state, MaxTime: timeLimit(fields["MaxTime"]), MaxNodes: number(fields["MaxNodes"]),
			QOS: strings.TrimPrefix(fields["QoS"], "N/A"),
		}
	}
	return err
}

// PromptScheduler has slurmctld try the jobs whose time has come, which it would otherwise do up to a minute later. No command
// asks for that, but any update does it. Updating one of those jobs is cheapest. Slurm refuses that for a scrontab's.
func (c Client) PromptScheduler(ctx context.Context, job JobKey) error {
	if touched, err := c.touchJob(ctx, string(job), JobPending); touched && err == nil {
		return nil
	}
	return c.touchNode(ctx)
}
