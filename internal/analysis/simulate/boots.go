package simulate

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

const (
	// LongestBoot is the most that a start-up may take.
	LongestBoot = policy.MaxBootTimeout - time.Hour
	// enoughStarts is how many start-ups an instance type needs for its own to be drawn from.
	enoughStarts = 10
)

// Boots is how long start-ups take. Make it with FixedBoots or MeasuredBoots.
type Boots struct {
	// cold and warm are sorted. With no warm ones, a warm start takes half of a cold one.
	cold, warm []time.Duration
	coldByType map[string][]time.Duration
	source     string
}

// FixedBoots has every cold start take the same time.
func FixedBoots(d time.Duration, source string) Boots {
	return Boots{cold: []time.Duration{d}, source: source}
}

// MeasuredBoots draws on the start-ups that finished.
func MeasuredBoots(starts []lifecycle.Lifecycle, source string) (Boots, error) {
	return StreamedBoots(slices.Values(starts), source)
}

// StreamedBoots is MeasuredBoots for starts that needn't all be in memory.
func StreamedBoots(starts iter.Seq[lifecycle.Lifecycle], source string) (Boots, error) {
	b := Boots{coldByType: map[string][]time.Duration{}}
	for l := range starts {
		d, known := l.Startup()
		switch {
		case !known || d > LongestBoot:
		case l.Warm:
			b.warm = append(b.warm, d)
		default:
			b.cold, b.coldByType[l.InstanceType] = append(b.cold, d), append(b.coldByType[l.InstanceType], d)
		}
	}
	if len(b.cold) == 0 {
		return b, fmt.Errorf("%s has no finished start-up of a new instance; give --boot-time instead", text.Printable(source))
	}
	slices.Sort(b.cold)
	slices.Sort(b.warm)
	b.source = fmt.Sprintf("drawn with a fixed seed from %s in %s", text.Count(len(b.cold), "start"), source)
	return b, nil
}

// WithWarm has every warm start take the same time.
func (b Boots) WithWarm(d time.Duration) Boots {
	b.warm = []time.Duration{d}
	return b
}

func (b Boots) draw(random *rand.Rand, instanceType string, warm bool) time.Duration {
	from := b.cold
	if warm && len(b.warm) > 0 {
		return b.warm[random.IntN(len(b.warm))]
	}
	if own := b.coldByType[instanceType]; len(own) >= enoughStarts {
		from = own
	}
	d := from[random.IntN(len(from))]
	if warm {
		return d / 2
	}
	return d
}

func (b Boots) longest() time.Duration { return slices.Max(slices.Concat(b.cold, b.warm)) }

// LongestWarm is the most that a warm start takes.
func (b Boots) LongestWarm() time.Duration {
	if len(b.warm) > 0 {
		return slices.Max(b.warm)
	}
	return b.longest() / 2
}

func (b Boots) assumption() string {
	return fmt.Sprintf("A start-up takes %s (%s), all of it billed.", span(b.cold), b.source)
}

// WarmAssumption says how warm nodes are simulated.
func (b Boots) WarmAssumption() string {
	took := "is assumed to take half as long (--warm-boot-time)"
	if len(b.warm) > 0 {
		took = "takes " + span(b.warm)
	}
	return "A warm start " + took + ". Each warm instance's first boot is billed, even if it comes before the first arrival."
}

func span(sorted []time.Duration) string {
	at := func(percent int) string { return text.Duration(percentile(sorted, percent).Round(time.Millisecond)) }
	if sorted[0] == sorted[len(sorted)-1] {
		return at(50)
	}
	return fmt.Sprintf("%s to %s, with a median of %s", text.Duration(sorted[0].Round(time.Millisecond)), at(100), at(50))
}
