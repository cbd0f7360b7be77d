package slurmlog

import (
	"cmp"
	"hash/maphash"
	"slices"
	"time"
)

// merge applies the streams' events in time order, and drops duplicates.
func merge(streams []*stream, apply func(*event) error) error {
	queue := slices.DeleteFunc(slices.Clone(streams), func(s *stream) bool { return s.head.kind == nothing })
	slices.SortStableFunc(queue, byNextEvent)
	seen := repeats{seed: maphash.MakeSeed(), recent: map[uint64]instant{}, older: map[uint64]instant{}}
	for len(queue) > 0 {
		s := queue[0]
		if !seen.has(&s.head) {
			if err := apply(&s.head); err != nil {
				return s.named(err)
			}
		}
		more, err := s.advance()
		if err != nil {
			return s.named(err)
		}
		if !more {
			queue = queue[1:]
			continue
		}
		for i := 1; i < len(queue) && byNextEvent(queue[i], s) < 0; i++ {
			queue[i-1], queue[i] = queue[i], s
		}
	}
	return nil
}

// byNextEvent breaks a tie in favour of the log that began first, which has the earlier lines of that moment.
func byNextEvent(a, b *stream) int {
	return cmp.Or(cmp.Compare(a.head.at, b.head.at), cmp.Compare(a.clock().first, b.clock().first))
}

// repeatWindow covers a copy of a line that syslog stamped, in whole seconds and a little late.
const repeatWindow = 2 * time.Second

// repeats remembers the last few seconds' events, to find duplicates. Overlapping files have duplicates, and
// so does a journal that gets both syslog and stderr.
type repeats struct {
	seed          maphash.Seed
	recent, older map[uint64]instant
	rotatedAt     instant
}

func (r *repeats) has(e *event) bool {
	if e.kind == submitted || e.kind == exited || e.kind == finished {
		return false // They are most of a log, and harmless twice.
	}
	const most = 1 << 16
	if e.at.since(r.rotatedAt).Abs() > repeatWindow || len(r.recent) == most {
		r.recent, r.older, r.rotatedAt = emptied(r.older), r.recent, e.at
	}
	key := maphash.Comparable(r.seed, [...]uint64{
		uint64(e.kind), uint64(e.job.number), uint64(e.job.part), maphash.Bytes(r.seed, e.nodes), maphash.Bytes(r.seed, e.text),
	})
	at, found := r.recent[key]
	if !found {
		at, found = r.older[key]
	}
	if found && e.at.since(at).Abs() <= repeatWindow {
		return true
	}
	r.recent[key] = e.at
	return false
}

// emptied clears a map. It replaces one that a burst has grown, since that would stay slow to clear.
func emptied(m map[uint64]instant) map[uint64]instant {
	if len(m) > 1024 {
		return map[uint64]instant{}
	}
	clear(m)
	return m
}
