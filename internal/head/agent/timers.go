package agent

import "time"

// The pauses between turns.
const (
	// shortestRest is the least after urgent news, so that a burst of it shares a turn.
	shortestRest = 20 * time.Millisecond
	// quickPoll is for a job that is about to start.
	quickPoll = 100 * time.Millisecond
	// slowPoll is the least after routine news. It is also for a change that is under way and brings none.
	slowPoll = time.Second
	// doubtRest is the least for routine news after a turn that had to list the nodes' jobs. News of jobs' ends brings
	// readings just as nodes are between two jobs, so on a busy cluster most turns have to.
	doubtRest = 2 * time.Second
	// launchPoll is for a node that waits for its resume or its instance.
	launchPoll = 5 * time.Second
	// bootPoll bounds how late a registration is noticed if the log doesn't tell of it.
	bootPoll = 10 * time.Second
	// repairPoll bounds how late any other change is noticed if its news is lost.
	repairPoll = time.Minute
	// retryPoll follows a turn that failed.
	retryPoll = time.Second
	// longestRest bounds the pause that a slow reading earns slurmctld.
	longestRest = 10 * time.Second
	// longestQuietPoll bounds the pause on a large cluster where nothing is under way.
	longestQuietPoll = 15 * time.Second
)

// The looks for signs of change, and the listings that go by them.
const (
	// These pace the looks, while a node boots and while none does. A look makes no call.
	bootLook, quietLook = 25 * time.Millisecond, 250 * time.Millisecond
	// relistEvery, relistParkedEvery and relistBootingEvery are how long a listing is good for while no sign
	// comes: one with no pending job, one with none that may start, and that of the jobs whose nodes boot.
	// The first outlasts the 5 minutes after which slurmctld saves its state anyway, which is a sign.
	relistEvery, relistParkedEvery, relistBootingEvery = 6 * time.Minute, time.Minute, 30 * time.Second
	// eligibleSoon is how near a job's begin time must be for it to count as one that may start.
	eligibleSoon = 3 * time.Minute
	// readSettingsEvery is for the settings that change with no restart, such as SuspendExcNodes.
	readSettingsEvery = time.Minute
	// launchedWithin is how long Slurm mostly takes to start a job whose prolog was let go.
	launchedWithin = 30 * time.Millisecond
)

const (
	// continuousWithin is the longest gap between readings after which a change is still dated by the reading.
	continuousWithin = 3 * time.Second
	// readingFreshFor is how long after a reading began it is still grounds for setting a drained node down.
	readingFreshFor = 5 * time.Second
	// readQueueEvery paces the listing of jobs, which is expensive.
	readQueueEvery = time.Second
	// readReclaimedEvery paces the reading of the jobs whose instances EC2 is taking.
	readReclaimedEvery = 500 * time.Millisecond
	// These pace the reading of the jobs that have been reclaimed, while one waits for on-demand nodes and while none does.
	readSteeredEvery, readTalliedEvery = 5 * time.Second, time.Minute
	// readDemandsEvery paces the listing of all jobs, while a node may be oversized.
	readDemandsEvery = 10 * time.Second
	// longestDemandsRead bounds the pause that a slow listing earns, to 100 times this.
	longestDemandsRead = 3 * time.Second
	// prologCallsWithin is how soon after a job gets its nodes its prolog has called.
	prologCallsWithin = 10 * time.Second
	// readBlockedEvery paces the listing of pending jobs, while a node is stalled.
	readBlockedEvery = 5 * time.Second
	// readFavouredEvery paces the reading of the jobs that were moved. favouredRest times its duration must
	// pass too, up to longestFavouredRest, which is less than the delay after a requeue.
	readFavouredEvery, favouredRest, longestFavouredRest = 5 * time.Second, 50, time.Minute
	// assumeRestartEvery covers a restart of slurmctld between two readings, or
	// within one: scontrol waits for it and says nothing.
	assumeRestartEvery = 5 * time.Minute
	// checkGuardsEvery is how soon a Capacity Block's reservation is put back after someone has deleted it.
	checkGuardsEvery = 10 * time.Second
	// mendEvery paces the tries to use a state folder that was full or read-only.
	mendEvery = 2 * time.Second
	// unsavedEpochSpread is the range from which an epoch that can't be saved is drawn, if the clock is behind.
	unsavedEpochSpread = 24 * time.Hour
	// remindAfter is a little over the planner's shortest back-off.
	remindAfter = 2500 * time.Millisecond
	// slowestReminderAge is the age of a wake from which its reminders get no rarer.
	slowestReminderAge = time.Hour
)

// Jobs that wait under a budget.
const (
	// These pace the listing of a budget's jobs, while a node is awake and while none is.
	readRankingEvery, readQuietRankingEvery = 5 * time.Second, 15 * time.Second
	// rankingRest is how many times its own duration must pass after such a listing, up to longestRankingRest.
	rankingRest, longestRankingRest = 20, 2 * time.Minute
	// checkFirstEvery paces the look-up of a job for which room is being made.
	checkFirstEvery = 2 * time.Second
)

// Waking ahead, and releasing on time.
const (
	// readForecastEvery paces the listings of jobs and reservations while they change, and repairForecastEvery while only time can change them.
	readForecastEvery, repairForecastEvery = 5 * time.Second, time.Minute
	// readDueForecastEvery takes its place while a job is due soon.
	readDueForecastEvery = time.Second
	// These are how many times its own duration must pass after a listing of jobs, as a rule and while one is due soon.
	forecastRest, dueForecastRest = 100, 20
	// forecastFreshFor is how long a listing is grounds for a wake although jobs have changed since.
	forecastFreshFor = 2 * time.Second
	// saveLessonsEvery paces the saving of start-up times and runs, which a busy cluster adds to all the time.
	saveLessonsEvery = time.Minute
	// A node is reported at its idle deadline, again after firstDeadlineRepeat, and at doubling ages up to lastDeadlineReminder.
	firstDeadlineRepeat, lastDeadlineReminder = 2 * time.Second, 16 * time.Second
)

// The notes for `nodewake why`, and the count of waiting jobs.
const (
	// These are the least pauses after the notes were compared with Slurm's, after one was written, and after that failed.
	compareNotesEvery, writeNotesEvery, retryNotesAfter = 500 * time.Millisecond, 2 * time.Second, time.Minute
	// waitsRest is how many times its own duration must pass after a comparison or a count, for a count up to longestCountRest.
	waitsRest, longestCountRest = 100, 10 * time.Minute
	// unlaunchedAfter is far longer than the cloud takes to give a node an instance, or a reason why it has none.
	unlaunchedAfter = time.Minute
	// countTimeout keeps a listing that hangs from making the snapshot late.
	countTimeout = 20 * time.Second
)

// Calls to the cloud.
const (
	// receiveTimeout ends a long poll whose connection has died silently.
	receiveTimeout = 45 * time.Second
	// readPricesEvery paces the reading of the policies for their ranks, which a survey can change with no revision.
	readPricesEvery = time.Hour
	// answerSuspectsFor is how long snapshots answer a question about orphans. The next sweep reads only the latest snapshot.
	answerSuspectsFor = 3 * time.Minute
	// publishTimeout bounds one flush of the outbox.
	publishTimeout = time.Minute
	// firstBackoff and longestBackoff bound the pause after a failure, before jitter.
	firstBackoff, longestBackoff = 250 * time.Millisecond, 10 * time.Second
)
