package tune

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/analysis/simulate"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/policy"
)

// mostTrials keeps a typo in a range from running for days.
const mostTrials = 10_000

// Timeout is an idle timeout, and prints as in a policy.
type Timeout time.Duration

func (t Timeout) String() string {
	if time.Duration(t) == policy.Never {
		return "never"
	}
	return text.Duration(time.Duration(t))
}

// MarshalText gives String.
func (t Timeout) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// Settings are what a trial changes.
type Settings struct {
	IdleTimeout Timeout `json:"idle_timeout"`
	StaticNodes int     `json:"static_nodes"`
	SpareNodes  int     `json:"spare_nodes"`
	WarmNodes   int     `json:"warm_nodes"`
}

// Ranges are the values to try. An empty one is chosen to suit the job history.
type Ranges struct {
	IdleTimeouts                       []Timeout
	StaticNodes, SpareNodes, WarmNodes []int
}

// ParseTimeouts reads a list such as 1m,5m..20m:5m,never.
func ParseTimeouts(text string) ([]Timeout, error) {
	return parseRange(text, Timeout(time.Minute), "1m,5m,never or 5m..30m:5m", func(word string) (Timeout, bool) {
		if word == "never" {
			return Timeout(policy.Never), true
		}
		d, err := time.ParseDuration(word)
		return Timeout(d), err == nil && d >= 0 && d%time.Second == 0
	})
}

// ParseCounts reads a list such as 0,2,4..16:4.
func ParseCounts(text string) ([]int, error) {
	return parseRange(text, 1, "0,2,8 or 0..16:4", func(word string) (int, bool) {
		n, err := strconv.Atoi(word)
		return n, err == nil && n >= 0
	})
}

func parseRange[T ~int | ~int64](text string, unit T, example string, parse func(string) (T, bool)) (values []T, _ error) {
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ' ' }) {
		bounds, stride, strided := strings.Cut(item, ":")
		first, last, ranged := strings.Cut(bounds, "..")
		from, ok := parse(first)
		to, step := from, unit
		if ok && ranged {
			to, ok = parse(last)
		}
		if ok && strided {
			step, ok = parse(stride)
		}
		startsAtNever := ranged && from < 0
		if !ok || to < from || step <= 0 || startsAtNever || (to-from)/step > mostTrials {
			return nil, fmt.Errorf("can't try %q; give values and rising ranges, such as %s", item, example)
		}
		for i := T(0); i <= (to-from)/step; i++ {
			values = append(values, from+i*step)
		}
	}
	return values, nil
}

// Target is a pool whose static, spare and warm nodes are varied.
type Target struct {
	Partition string `json:"partition"`
	Pool      string `json:"pool"`
}

func (t Target) String() string { return t.Partition + "/" + t.Pool }

// demand is the targets' load and limits, from the replay of the policy as written.
type demand struct {
	meanBusy                  float64
	peak, static, spare, warm int
	maxNodes, mostWarm        int
}

// pickTargets takes the named pools, or else the busiest of each partition that had jobs.
func pickTargets(policies []policy.Partition, base simulate.Result, names []string) (targets []Target, d demand) {
	for i, p := range policies {
		used := base.Partitions[i].Pools
		for _, pool := range p.Pools {
			var seen simulate.Pool
			if j := slices.IndexFunc(used, func(u simulate.Pool) bool { return u.Name == pool.Name }); j >= 0 {
				seen = used[j]
			}
			busiest := seen.Jobs > 0 && slices.MaxFunc(used, func(a, b simulate.Pool) int { return cmp.Compare(a.Jobs, b.Jobs) }).Name == pool.Name
			named := slices.ContainsFunc(names, func(name string) bool { return isNamed(name, p, pool) })
			byDefault := len(names) == 0 && busiest
			if !named && !byDefault {
				continue
			}
			targets = append(targets, Target{p.Name, pool.Name})
			d = demand{
				meanBusy: max(d.meanBusy, seen.Busy.Hours/max(base.To.Sub(base.From).Hours(), 1e-3)), peak: max(d.peak, seen.PeakBusyNodes),
				static: max(d.static, pool.StaticNodes), spare: max(d.spare, pool.SpareNodes), warm: max(d.warm, pool.WarmNodes),
				maxNodes: max(d.maxNodes, pool.MaxNodes), mostWarm: max(d.mostWarm, mostWarm(pool)),
			}
		}
	}
	return targets, d
}

func isNamed(name string, p policy.Partition, pool policy.Pool) bool {
	name = strings.TrimPrefix(name, p.Name+"/")
	return name == pool.Name || name == pool.Type.Name
}

func checkNames(policies []policy.Partition, names []string) error {
	for _, name := range names {
		if !slices.ContainsFunc(policies, func(p policy.Partition) bool {
			return slices.ContainsFunc(p.Pools, func(pool policy.Pool) bool { return isNamed(name, p, pool) })
		}) {
			return fmt.Errorf("--pool: the policies have no pool %q; give one such as %s", name, Target{policies[0].Name, policies[0].Pools[0].Name})
		}
	}
	return nil
}

// combinations fills in the empty ranges. Static nodes go up to the peak, at which nothing waits for a boot.
func (r Ranges) combinations(d demand) (all []Settings, _ error) {
	if len(r.IdleTimeouts) == 0 {
		for _, minutes := range []int{1, 5, 10, 15, 30, 60, 120} {
			r.IdleTimeouts = append(r.IdleTimeouts, Timeout(time.Duration(minutes)*time.Minute))
		}
	}
	if len(r.StaticNodes) == 0 {
		r.StaticNodes = []int{0, d.static, int(d.meanBusy / 2), int(math.Ceil(d.meanBusy)), (d.peak + 1) / 2, d.peak}
	}
	if len(r.SpareNodes) == 0 {
		r.SpareNodes = []int{0, d.spare, (d.peak + 7) / 8}
	}
	if len(r.WarmNodes) == 0 {
		r.WarmNodes = []int{0, d.warm, (d.peak + 7) / 8, (d.peak + 1) / 2}
	}
	timeouts := slices.Compact(slices.Sorted(slices.Values(r.IdleTimeouts)))
	statics, spares, warms := capped(r.StaticNodes, d.maxNodes), capped(r.SpareNodes, d.maxNodes), capped(r.WarmNodes, d.mostWarm)
	if n := len(timeouts) * len(statics) * len(spares) * len(warms); n > mostTrials {
		return nil, fmt.Errorf("the ranges make %d policies, and a sweep tries %d at most; take wider steps, as in 0..100:10", n, mostTrials)
	}
	for _, static := range statics {
		for _, spare := range spares {
			for _, warm := range warms {
				for _, timeout := range timeouts {
					all = append(all, Settings{timeout, static, spare, warm})
				}
			}
		}
	}
	return all, nil
}

func capped(counts []int, most int) (distinct []int) {
	for _, n := range counts {
		distinct = append(distinct, min(n, most))
	}
	slices.Sort(distinct)
	return slices.Compact(distinct)
}
