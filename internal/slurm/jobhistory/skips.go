package jobhistory

import "slices"

// Reason says why a job isn't replayed.
type Reason string

// The reasons that a file itself gives.
const (
	Pending      Reason = "still pending"
	PendingRange Reason = "a range of array tasks that never started"
	NeverStarted Reason = "ended before it started"
	NoLength     Reason = "no run time"
	Repeated     Reason = "listed twice"
	Unreadable   Reason = "unreadable"
)

// Skip counts the jobs that were left out for one reason.
type Skip struct {
	Reason Reason `json:"reason"`
	Jobs   int    `json:"jobs"`
	// First describes the first of them.
	First string `json:"first"`
}

// Skips has one entry for each reason, in the order that they were met.
type Skips []Skip

// Add counts jobs. It calls describe only for a new reason.
func (s *Skips) Add(reason Reason, jobs int, describe func() string) {
	if i := slices.IndexFunc(*s, func(s Skip) bool { return s.Reason == reason }); i >= 0 {
		(*s)[i].Jobs += jobs
		return
	}
	*s = append(*s, Skip{reason, jobs, describe()})
}

// Total is the number of skipped jobs.
func (s Skips) Total() (jobs int) {
	for _, skip := range s {
		jobs += skip.Jobs
	}
	return jobs
}
