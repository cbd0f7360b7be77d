package compare_test

import (
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/analysis/startup/compare"
)

// steady has 100 starts of 200 to 219 s, of which the first are slowed by 600 s and the last fail.
func steady(slowed, failed int) (side compare.Side) {
	for n := range 100 {
		seconds := 200 + n%20
		if n < slowed {
			seconds += 600
		}
		l := startOf(n, 0, 0, 1, 0, 0, float64(seconds-1), 0, 0)
		if n >= 100-failed {
			fail(&l)
		}
		side.Lifecycles = append(side.Lifecycles, l)
	}
	return side
}

func TestTheMeanAndTheFailuresCount(t *testing.T) {
	for name, c := range map[string]struct {
		a, b    compare.Side
		verdict compare.Verdict
		says    string
	}{
		"alike":              {steady(5, 20), steady(5, 20), compare.NoChange, "No change"},
		"a slow tenth":       {steady(0, 0), steady(10, 0), compare.PartlyChanged, "but the mean goes from 209.5 s to 269.5 s."},
		"a slow tenth cured": {steady(10, 0), steady(0, 0), compare.PartlyChanged, "but the mean goes from 269.5 s to 209.5 s."},
		"a few slow":         {steady(0, 0), steady(4, 0), compare.TooFew, "the mean goes from 209.5 s to 233.5 s, which may be chance"},
		"most fail":          {steady(0, 0), steady(0, 80), compare.PartlyChanged, "B fails more often: failures go from 0 of 100 to 80 of 100."},
		"all fail":           {steady(0, 100), steady(0, 0), compare.PartlyChanged, "A fails more often"},
		"a few fail":         {steady(0, 0), steady(0, 4), compare.TooFew, "failures go from 0 of 100 to 4 of 100, which may be chance"},
		"faster but failing": {steady(100, 0), steady(0, 40), compare.Faster, "B fails more often"},
	} {
		if r := byType(c.a, c.b, 0.95); r.Verdict != c.verdict || !strings.Contains(r.Text, c.says) {
			t.Errorf("%s: want %s and %q, got %s: %s", name, c.verdict, c.says, r.Verdict, r.Text)
		}
	}
}
