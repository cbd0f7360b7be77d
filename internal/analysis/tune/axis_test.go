package tune

import (
	"math"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAxesFitTheFigures(t *testing.T) {
	for want, a := range map[string]axis{
		"53650 53700 53750 53800 53850": costAxis(53660.78, 53835.55),
		"21.30 21.35 21.40 21.45":       costAxis(21.31, 21.44),
		"3 10 30 100":                   costAxis(5.84, 72),
		"1 10 100 1000":                 costAxis(5.84, 600),
		"0s 30s 1m 1m30s":               waitAxis(0, 90),
		"1m26s 1m27s 1m28s 1m29s 1m30s": waitAxis(86.5, 90),
		"0s 200ms 400ms 600ms 800ms":    waitAxis(0, 0.7),
	} {
		if got := strings.Join(a.labels, " "); got != want {
			t.Errorf("got the ticks %s, want %s", got, want)
		}
	}
}

func TestAnAxisHoldsItsFiguresAndItsLabelsDiffer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		figure := func(name string) float64 {
			return float64(rapid.IntRange(0, 999).Draw(t, name)) * math.Pow(10, float64(rapid.IntRange(-6, 5).Draw(t, "power")))
		}
		least := figure("least")
		most := least + figure("span")
		for _, a := range []axis{costAxis(least, most), waitAxis(least, most)} {
			if len(a.ticks) < 2 || !a.holds(least) || !a.holds(most) || len(slices.Compact(slices.Clone(a.labels))) < len(a.ticks) {
				t.Fatalf("%v to %v has the ticks %q", least, most, a.labels)
			}
		}
	})
}
