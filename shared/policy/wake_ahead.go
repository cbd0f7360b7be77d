package policy

// WakeAhead is which needs a pool's nodes are woken for before Slurm asks for them.
type WakeAhead string

// The settings. The zero value means AheadScheduled.
const (
	AheadOff WakeAhead = "off"
	// AheadScheduled covers what has a known time: a job's --begin, a reservation and a schedule's window.
	AheadScheduled WakeAhead = "scheduled"
	// AheadPredicted adds the jobs that wait for another job's end.
	AheadPredicted WakeAhead = "predicted"
)
