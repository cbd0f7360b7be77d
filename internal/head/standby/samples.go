package standby

import (
	"cmp"
	"slices"
	"time"
)

// Sample is how long something took that ended at a moment.
type Sample struct {
	// Of is the node or the job.
	Of   string        `json:"of"`
	At   time.Time     `json:"at"`
	Took time.Duration `json:"took_ns"`
}

// Samples has the latest last.
type Samples []Sample

// addSample keeps the latest so many under a key. Adding a sample again changes nothing.
func (d *Decider) addSample(all *map[string]Samples, key string, s Sample, most int) {
	samples := (*all)[key]
	i, known := slices.BinarySearchFunc(samples, s, func(a, b Sample) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Of, b.Of)) })
	if known || (i == 0 && len(samples) >= most) {
		return
	}
	if *all == nil {
		*all = map[string]Samples{}
	}
	samples = slices.Insert(samples, i, s)
	(*all)[key] = samples[max(0, len(samples)-most):]
	d.Lessons++
}

// durations has the shortest first.
func (s Samples) durations() []time.Duration {
	took := make([]time.Duration, len(s))
	for i := range s {
		took[i] = s[i].Took
	}
	slices.Sort(took)
	return took
}
