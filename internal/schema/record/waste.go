package record

import (
	"fmt"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// WasteCause is why an instance may be billing for nothing.
type WasteCause string

// The causes of waste.
const (
	OutOfTouch    WasteCause = "out-of-touch"
	Unreported    WasteCause = "unreported"
	Completing    WasteCause = "completing"
	NoPolicy      WasteCause = "no-policy"
	NotReleased   WasteCause = "not-released"
	NotTerminated WasteCause = "not-terminated"
	Orphaned      WasteCause = "orphaned"
)

// Waste is an instance that bills while no work is known on it, nobody keeps it
// up and no clock is ending it. Every release passes through this for a moment.
type Waste struct {
	Instance lifecycle.InstanceID `json:"instance"`
	Node     lifecycle.NodeName   `json:"node,omitempty"`
	Cause    WasteCause           `json:"cause"`
	Since    time.Time            `json:"since"`
	// HourlyUSD is the price kept from its launch, or else the list price. It is 0 if unknown.
	HourlyUSD float64 `json:"hourly_usd"`
	// Spot says that HourlyUSD is a spot price, which may have risen since.
	Spot bool `json:"spot,omitempty"`
	// Alarmed says that it has lasted long enough for the alarm to name it.
	Alarmed bool `json:"alarmed,omitempty"`
}

// String names the instance, its cost and the cause.
func (w Waste) String() string {
	name := string(w.Instance)
	if w.Node != "" {
		name = fmt.Sprintf("%s (%s)", w.Node, w.Instance)
	}
	what, _ := w.Cause.Explain()
	return fmt.Sprintf("%s costs %s: since %s, %s", name, hourly(w.HourlyUSD, w.Spot), text.Moment(w.Since), what)
}

// Explain says to people what is wrong, and what to do about it.
func (c WasteCause) Explain() (what, fix string) {
	switch c {
	case OutOfTouch:
		return "nothing is known of its jobs", "start slurmctld and the agent"
	case Unreported:
		return "the agent no longer reports its node", "check that Slurm has the node; if not, terminate the instance"
	case Completing:
		return "a job is stuck in COMPLETING", "end the job's processes or its epilog, or set the node down"
	case NoPolicy:
		return "it is idle, and no stored policy has its pool", "push the policy again, or power the node down"
	case NotReleased:
		return "its node is empty and hasn't been released as asked", "read the agent's log; it needs its queue, and the right to update nodes"
	case NotTerminated:
		return "EC2 hasn't terminated it as asked", "read the sweeper's log; look for termination protection, or a policy that denies the call"
	case Orphaned:
		return "no node accounts for it, and it can't be shown to be unused", "check that no job runs on it, and terminate it"
	}
	return string(c), "upgrade nodewake, which doesn't know this cause"
}

// WasteReport is what the last sweep found.
type WasteReport struct {
	// Count and HourlyUSD cover every instance that the alarm names.
	Count     int     `json:"count,omitempty"`
	HourlyUSD float64 `json:"hourly_usd,omitempty"`
	// Spot says that the sum has a spot price.
	Spot bool `json:"spot,omitempty"`
	// Instances has the alarmed ones first. It is cut off on a large cluster.
	Instances []Waste `json:"instances,omitempty"`
}

// Summary gives the count and the cost of the instances that the alarm names.
func (r WasteReport) Summary() string {
	return fmt.Sprintf("%s may be billing for nothing, at %s", text.Count(r.Count, "instance"), hourly(r.HourlyUSD, r.Spot))
}

// Named lists the first few of the instances that the alarm names.
func (r WasteReport) Named() []Waste {
	const few = 10
	named := slices.DeleteFunc(slices.Clone(r.Instances), func(w Waste) bool { return !w.Alarmed })
	return named[:min(len(named), few)]
}

// Lines has the summary, and then the first few instances with what to do. It is empty while the alarm names none.
func (r WasteReport) Lines() []string {
	if r.Count == 0 {
		return nil
	}
	lines := []string{r.Summary()}
	for _, w := range r.Named() {
		_, fix := w.Cause.Explain()
		lines = append(lines, w.String()+"; "+fix)
	}
	return lines
}

func hourly(usd float64, spot bool) string {
	if usd == 0 {
		return "an unknown price"
	}
	if spot {
		return fmt.Sprintf("about %.2f USD an hour", max(usd, 0.01))
	}
	return fmt.Sprintf("up to %.2f USD an hour", max(usd, 0.01))
}

// Unwanted says that the planner wants the node closed or off. Only then does a wake in progress have a reason.
func (w *Wake) Unwanted() bool { return w.Reason != "" }
