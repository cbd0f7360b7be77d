package jobhistory

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

const (
	// noticedWithin is how soon after a job's end Slurm makes its dependants eligible. A shorter wait is Slurm's own lag.
	noticedWithin = 5 * time.Second
	// requeueDelay is how long after its new Submit time Slurm makes a requeued job eligible.
	requeueDelay = 121 * time.Second
)

// Wait is a job's time in the queue before its arrival, where a file tells what it waited for.
type Wait struct {
	SubmittedMilli int64
	// After has the Numbers of the jobs whose ends it waited for. All of those come before it in
	// History.Jobs. If there are none, it waited for a begin time, which is its arrival.
	After []int32
}

// Kind is what tells jobs that are alike. Whatever a file lacks is zero.
type Kind struct {
	User, Name string
	TimeLimit  time.Duration
}

// trace is what the waits are worked out from, for one job.
type trace struct {
	// endedMilli is 0 if the file doesn't say when the job ran.
	submittedMilli, endedMilli int64
}

// clue is what a file says of a job that may have waited.
type clue struct {
	job int32
	// after has the ids in its dependency, if that is one of other jobs' ends.
	after []string
	// preceding has the Numbers of those jobs instead, where they are known already.
	preceding []int32
	// depends and begins say that it was submitted with some dependency, and with a begin time.
	depends, begins bool
}

// waitFinder collects the traces and the clues while a file is read. Its slices go by the jobs' Numbers.
type waitFinder struct {
	traces []trace
	clues  []clue
	// numbers has the jobs by the ids that a dependency can give. It is nil if the file can name none.
	numbers map[string][]int32
	kinds   map[Kind]int32
}

func (c *collector) kindOf(kind Kind) int32 {
	index, known := c.kinds[kind]
	if !known {
		kind.User, kind.Name = strings.Clone(kind.User), strings.Clone(kind.Name) // They would keep their whole line in memory.
		c.keep(kind.User, kind.Name)
		index = int32(len(c.Kinds))
		c.kinds[kind], c.Kinds = index, append(c.Kinds, kind)
	}
	return index
}

// addID lists a job under its id, and an array's task under the array's too.
func (c *collector) addID(id string, job int32) {
	id = strings.Clone(id)
	c.keep(id)
	c.numbers[id] = append(c.numbers[id], job)
	if array, _, isTask := strings.Cut(id, "_"); isTask {
		c.numbers[array] = append(c.numbers[array], job)
	}
}

// findWaits needs the jobs in the order of the file.
func (c *collector) findWaits() error {
	if len(c.clues) == 0 {
		return nil
	}
	c.Waits = map[int32]Wait{}
	byEnd := c.jobsByEnd()
	var begins, dependencies, untold int
	for _, clue := range c.clues {
		wait, told := c.explain(clue, byEnd)
		if err := c.checkLimits(); err != nil {
			return err
		}
		switch {
		case !told:
			untold++
			continue
		case len(wait.After) == 0:
			begins++
		default:
			dependencies++
		}
		c.Waits[clue.job] = wait
	}
	if begins > 0 {
		c.note("Jobs that became eligible later, and not as another ended (%d), are taken to have had a begin time. A held job looks the same.", begins)
	}
	if dependencies > 0 {
		c.note("Jobs that waited for others' ends (%d) arrive as those end in the replay.", dependencies)
	}
	if untold > 0 {
		c.note("Jobs that were requeued, or waited for something that the file doesn't tell (%d), arrive unforeseen.", untold)
	}
	return nil
}

func (c *collector) explain(clue clue, byEnd []int32) (wait Wait, told bool) {
	job := c.Jobs[clue.job]
	wait.SubmittedMilli = c.traces[clue.job].submittedMilli
	waited := time.Duration(job.ArrivalMilli-wait.SubmittedMilli) * time.Millisecond
	switch {
	case clue.begins:
		return wait, !clue.depends
	case clue.depends:
		wait.After = c.jobsAwaited(clue)
		return wait, len(wait.After) > 0
	case waited == requeueDelay:
		return wait, false
	}
	user := c.Kinds[job.Kind].User
	for _, other := range c.endedJustBefore(job, byEnd) {
		if c.Kinds[c.Jobs[other].Kind].User == user {
			wait.After = []int32{other}
			return wait, user != "" // On a busy cluster, someone's job ends at any moment.
		}
	}
	return wait, true
}

// precedes is the order of History.Jobs. Waits that follow it can't form a circle.
func precedes(a, b Job) bool {
	return cmp.Or(cmp.Compare(a.ArrivalMilli, b.ArrivalMilli), cmp.Compare(a.Number, b.Number)) < 0
}

func (c *collector) jobsAwaited(clue clue) []int32 {
	jobs := clue.preceding
	for _, id := range clue.after {
		// Each task of one array can wait for every task of another.
		c.kept += 4 * int64(len(c.numbers[id]))
		if c.kept > c.most.kept {
			return nil
		}
		jobs = append(jobs, c.numbers[id]...)
	}
	jobs = slices.DeleteFunc(jobs, func(other int32) bool { return !precedes(c.Jobs[other], c.Jobs[clue.job]) })
	slices.Sort(jobs)
	return slices.Compact(jobs)
}

func (c *collector) jobsByEnd() (jobs []int32) {
	for i, t := range c.traces {
		if t.endedMilli != 0 {
			jobs = append(jobs, int32(i))
		}
	}
	slices.SortStableFunc(jobs, func(a, b int32) int { return cmp.Compare(c.traces[a].endedMilli, c.traces[b].endedMilli) })
	return jobs
}

// endedJustBefore lists the jobs that one may have depended on, the last to end first.
func (c *collector) endedJustBefore(job Job, byEnd []int32) (jobs []int32) {
	const mostLookedAt = 100 // A large array can end in one second.
	next, _ := slices.BinarySearchFunc(byEnd, job.ArrivalMilli+1, func(other int32, milli int64) int { return cmp.Compare(c.traces[other].endedMilli, milli) })
	for _, other := range slices.Backward(byEnd[max(0, next-mostLookedAt):next]) {
		t := c.traces[other]
		if t.endedMilli < job.ArrivalMilli-noticedWithin.Milliseconds() {
			break
		}
		if t.submittedMilli <= c.traces[job.Number].submittedMilli && precedes(c.Jobs[other], job) {
			jobs = append(jobs, other)
		}
	}
	return jobs
}
