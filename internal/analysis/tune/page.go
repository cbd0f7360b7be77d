package tune

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/nodewake/nodewake/internal/analysis/cost"
	"github.com/nodewake/nodewake/internal/analysis/simulate"
	"github.com/nodewake/nodewake/internal/text"
)

//go:embed page.html
var pageTemplate string

// page is what the template reads. Places are percentages of the chart, so its text keeps its size on any screen.
type page struct {
	Title, Headline, Summary, Verdict, Measure string
	Notes                                      []string
	Logarithmic                                bool
	Costs, Waits                               []tick
	// Target is the height of the wait target's line, if there is a target.
	Target        string
	Steps         []step
	Points        []point
	Frontier, All table
}

type tick struct{ At, Label string }

type step struct{ X1, Y1, X2, Y2 string }

type point struct{ X, Y, Class, Title string }

type table struct {
	// Spot says that the rows have the cells of reclaims.
	Spot bool
	Rows []tableRow
}

type tableRow struct {
	Cells  []string
	Remark string
}

// WriteHTML draws the report as one page that has no script and needs no network.
func (r Report) WriteHTML(w io.Writer, title string) error {
	t := template.Must(template.New("page").Funcs(template.FuncMap{"text": text.Printable}).Parse(pageTemplate))
	p := page{Title: title, Headline: r.Headline(), Summary: r.summary(), Verdict: r.Verdict(), Measure: r.Goal.Measure, Notes: r.Notes()}
	p.Frontier.Spot, p.All.Spot = r.Spot != nil, r.Spot != nil
	r.draw(&p)
	for _, t := range r.listed() {
		p.Frontier.Rows = append(p.Frontier.Rows, tableRow{t.cells(), r.remark(t)})
	}
	for _, t := range r.Trials {
		p.All.Rows = append(p.All.Rows, tableRow{t.cells(), r.remark(t)})
	}
	return t.Execute(w, p)
}

// draw scales the chart to the frontier. Trials far beyond it would squeeze it into a corner, and are left to the table.
func (r Report) draw(p *page) {
	costliest, longest := 0.0, 0.0
	for _, t := range r.listed() {
		costliest, longest = max(costliest, t.CostUSD), max(longest, r.Goal.of(t))
	}
	if r.Goal.Seconds != nil {
		longest = max(longest, *r.Goal.Seconds)
	}
	costs, x := costAxis(r.Frontier[0].CostUSD, costliest)
	p.Logarithmic = costs[0] > 0
	waits := newAxis(longest, []float64{1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400})
	y := func(s float64) string { return fmt.Sprintf("%.2f%%", 100-100*s/waits.top()) }
	for _, usd := range costs {
		p.Costs = append(p.Costs, tick{x(usd), strconv.FormatFloat(cost.Round(usd), 'f', -1, 64)})
	}
	for _, s := range waits {
		p.Waits = append(p.Waits, tick{y(s), simulate.Seconds(s)})
	}
	if r.Goal.Seconds != nil {
		p.Target = y(*r.Goal.Seconds)
	}
	for i, t := range r.Frontier[1:] {
		from := r.Frontier[i]
		p.Steps = append(p.Steps,
			step{x(from.CostUSD), y(r.Goal.of(from)), x(t.CostUSD), y(r.Goal.of(from))}, step{x(t.CostUSD), y(r.Goal.of(from)), x(t.CostUSD), y(r.Goal.of(t))})
	}
	mark := func(class string, trials ...*Trial) {
		for _, t := range trials {
			if t != nil && t.CostUSD >= costs[0] && t.CostUSD <= costs.top() && r.Goal.of(t) <= waits.top() {
				title := fmt.Sprintf("%s: %s USD, %s wait %s", t, cost.USD(t.CostUSD), r.Goal.Measure, simulate.Seconds(r.Goal.of(t)))
				p.Points = append(p.Points, point{x(t.CostUSD), y(r.Goal.of(t)), class, title})
			}
		}
	}
	mark("other", r.Trials...)
	mark("written", r.Trials[0])
	mark("best", r.Frontier...)
	mark("chosen", r.Chosen)
}

// costAxis is logarithmic where static nodes cost so much more that the cheap policies would merge.
func costAxis(cheapest, costliest float64) (a axis, place func(usd float64) string) {
	percent := func(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }
	if cheapest <= 0 || costliest < 20*cheapest {
		a = newAxis(costliest, nil)
		return a, func(usd float64) string { return percent(usd / a.top()) }
	}
	for power := math.Floor(math.Log10(cheapest)); len(a) == 0 || a.top() < costliest; power++ {
		a = append(a, math.Pow(10, power))
	}
	return a, func(usd float64) string { return percent(math.Log(usd/a[0]) / math.Log(a.top()/a[0])) }
}

// axis is a few round values, up to just past the most.
type axis []float64

func newAxis(most float64, strides []float64) (a axis) {
	const intervals = 5
	if most <= 0 {
		most = 1
	}
	power := math.Pow(10, math.Floor(math.Log10(most/intervals)))
	strides = append(slices.Clone(strides), power, 2*power, 5*power, 10*power)
	stride := strides[slices.IndexFunc(strides, func(s float64) bool { return s*intervals >= most*(1-1e-9) })]
	for i := range int(most/stride) + 2 {
		a = append(a, float64(i)*stride)
	}
	return a
}

func (a axis) top() float64 { return a[len(a)-1] }
