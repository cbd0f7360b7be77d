package tune

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/nodewake/nodewake/internal/text"
)

// axis has a few round values, from the least of some figures or just below it to the most or just above.
type axis struct {
	ticks       []float64
	labels      []string
	logarithmic bool
}

// share is where a value lies, from 0 at the first tick to 1 at the last.
func (a axis) share(value float64) float64 {
	first, last := a.ticks[0], a.ticks[len(a.ticks)-1]
	if a.logarithmic {
		return math.Log(value/first) / math.Log(last/first)
	}
	return (value - first) / (last - first)
}

func (a axis) holds(value float64) bool {
	const rounding = 1e-6
	return a.share(value) >= -rounding && a.share(value) <= 1+rounding
}

// costAxis is logarithmic where static nodes cost so much more that the cheap policies would merge.
func costAxis(least, most float64) (a axis) {
	const (
		logarithmicFrom = 10
		// leastSpan keeps a difference that is too small to matter from filling the chart.
		leastSpan = 0.001
		// labelRoom is how many characters fit along a phone's chart.
		labelRoom = 34
	)
	if least > 0 && most >= logarithmicFrom*least {
		return logarithmicAxis(least, most)
	}
	most = max(most, least*(1+leastSpan), least+0.0001)
	for intervals := 5; ; intervals-- {
		stride := roundStride((most - least) / float64(intervals))
		decimals := max(0, -int(math.Floor(math.Log10(stride)+1e-9)))
		a = linearAxis(least, most, stride, func(usd float64) string { return strconv.FormatFloat(usd, 'f', decimals, 64) })
		if intervals == 1 || len(a.ticks)*(len(a.labels[len(a.labels)-1])+1) <= labelRoom {
			return a
		}
	}
}

func logarithmicAxis(least, most float64) axis {
	factors := []float64{1}
	if most < 100*least {
		factors = []float64{1, 3}
	}
	a := axis{logarithmic: true}
	for power := math.Floor(math.Log10(least)); ; power++ {
		for _, factor := range factors {
			usd := factor * math.Pow(10, power)
			if usd <= least {
				a.ticks, a.labels = nil, nil
			}
			a.ticks, a.labels = append(a.ticks, usd), append(a.labels, strconv.FormatFloat(usd, 'f', max(0, -int(power)), 64))
			if usd >= most {
				return a
			}
		}
	}
}

// waitAxis takes seconds.
func waitAxis(least, most float64) axis {
	const intervals, leastSpan = 5, 0.01
	if most-least < leastSpan {
		most = least + 1
	}
	stride := roundStride((most - least) / intervals)
	onTheClock := []float64{10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400}
	switch i, _ := slices.BinarySearch(onTheClock, (most-least)/intervals); {
	case i == len(onTheClock):
		stride = 86400 * roundStride((most-least)/intervals/86400)
	case i > 0:
		stride = onTheClock[i]
	}
	return linearAxis(least, most, stride, func(s float64) string {
		return text.Duration(time.Duration(math.Round(s*1000)) * time.Millisecond)
	})
}

func linearAxis(least, most, stride float64, label func(float64) string) (a axis) {
	const rounding = 1e-9
	for i := math.Floor(least/stride + rounding); i <= math.Ceil(most/stride-rounding); i++ {
		a.ticks, a.labels = append(a.ticks, i*stride), append(a.labels, label(i*stride))
	}
	return a
}

// roundStride rounds up to 1, 2 or 5 times a power of ten.
func roundStride(least float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(least)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= least*(1-1e-9) {
			return factor * power
		}
	}
	return 10 * power
}
