package tune

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/policy"
)

// The bounds of Input.MaxReplays. The upper one keeps a typo from running for days.
const (
	FewestReplays = 20
	MostReplays   = 10_000
)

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

// Ranges are the values to try. An empty one is chosen to suit the job history.
type Ranges struct {
	IdleTimeouts                       []Timeout
	StaticNodes, SpareNodes, WarmNodes []int
}

func (r Ranges) allGiven() bool {
	return min(len(r.IdleTimeouts), len(r.StaticNodes), len(r.SpareNodes), len(r.WarmNodes)) > 0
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
		if !ok || to < from || step <= 0 || startsAtNever || (to-from)/step > MostReplays {
			return nil, fmt.Errorf("can't try %q; give values and rising ranges, such as %s", item, example)
		}
		for i := T(0); i <= (to-from)/step; i++ {
			values = append(values, from+i*step)
		}
	}
	return values, nil
}
