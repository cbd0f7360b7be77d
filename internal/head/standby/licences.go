package standby

import (
	"math"
	"slices"
	"time"
)

// licences has, for each licence that Slurm counts, when its copies come free, earliest first.
type licences map[string][]copies

type copies struct {
	at    time.Time
	count int
}

func newLicences(free map[string]int, now time.Time) licences {
	l := licences{}
	for name, count := range free {
		l[name] = []copies{{now, count}}
	}
	return l
}

// freeAt is when one job's worth is free. It is zero if the job needs none.
func (l licences) freeAt(wanted map[string]int, never time.Time) (at time.Time) {
	for name, count := range wanted {
		all, counted := l[name]
		i := slices.IndexFunc(all, func(c copies) bool {
			count -= c.count
			return count <= 0
		})
		if i >= 0 {
			at = latest(at, all[i].at)
		} else if counted {
			return never
		}
	}
	return at
}

// enoughFor is how many jobs' worth is free by a moment.
func (l licences) enoughFor(wanted map[string]int, at time.Time) int {
	jobs := math.MaxInt
	for name, count := range wanted {
		all, counted := l[name]
		free := 0
		for _, c := range all {
			if !c.at.After(at) {
				free += c.count
			}
		}
		if counted {
			jobs = min(jobs, free/count)
		}
	}
	return jobs
}

// hold takes so many jobs' worth of the copies that come free first, until a moment.
func (l licences) hold(wanted map[string]int, jobs int, until time.Time) {
	for name, count := range wanted {
		left := count * jobs
		for i := range l[name] {
			taken := min(left, l[name][i].count)
			l[name][i].count, left = l[name][i].count-taken, left-taken
		}
	}
	l.release(wanted, jobs, until)
}

// release adds the copies that jobs hold until a moment.
func (l licences) release(held map[string]int, jobs int, at time.Time) {
	for name, count := range held {
		if all, counted := l[name]; counted && jobs > 0 {
			i, _ := slices.BinarySearchFunc(all, at, func(c copies, at time.Time) int { return c.at.Compare(at) })
			l[name] = slices.Insert(all, i, copies{at, count * jobs})
		}
	}
}
