package tune

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"

	"github.com/nodewake/nodewake/internal/analysis/cost"
	"github.com/nodewake/nodewake/internal/analysis/simulate"
	"github.com/nodewake/nodewake/internal/text"
)

//go:embed page.html
var pageTemplate string

// page is what the template reads. Places are percentages of the chart, so its text keeps its size on any screen.
type page struct {
	Title, Headline, Summary, Verdict string
	Measure                           Measure
	Notes                             []string
	Logarithmic, HasChoice            bool
	Costs, Waits                      []tick
	// Target is the height of the wait target's line, if the chart has one.
	Target string
	// OffChart has the figures of the policy as written, if the chart has no room for it.
	OffChart      string
	Steps         []step
	Marks         []mark
	Frontier, All table
}

type tick struct{ At, Label string }

type step struct{ X1, Y1, X2, Y2 string }

type mark struct{ X, Y, Class, Title string }

type table struct {
	Headings []string
	Rows     []tableRow
}

type tableRow struct {
	Cells         []string
	Remark, Where string
}

// WriteHTML draws the report as one page that has no script and needs no network.
func (r Report) WriteHTML(w io.Writer, title string) error {
	t := template.Must(template.New("page").Funcs(template.FuncMap{"text": text.Printable}).Parse(pageTemplate))
	p := page{
		Title: title, Headline: r.Headline(), Summary: r.summary(), Verdict: r.Verdict(), Measure: r.Shown, Notes: r.Notes(), HasChoice: r.Chosen != nil,
		Frontier: r.table(r.listed()), All: r.table(r.Trials),
	}
	r.draw(&p)
	return t.Execute(w, p)
}

func (r Report) table(trials []*Trial) (t table) {
	for _, c := range r.columns() {
		t.Headings = append(t.Headings, c.onPage)
	}
	for _, trial := range trials {
		t.Rows = append(t.Rows, tableRow{r.cells(trial), r.remark(trial), r.where(trial)})
	}
	return t
}

// axes fit the listed trials. Trials far beyond those would squeeze them into a corner, and are left to the table.
// So is the policy as written, if it would leave the frontier under a third of either axis.
func (r Report) axes() (costs, waits axis) {
	const leastShare = 1.0 / 3
	costs, waits = r.axesFor(r.listed())
	frontier := r.Shown.steps(r.Trials)
	cheapest, quickest := frontier[0], frontier[len(frontier)-1]
	width := costs.share(quickest.CostUSD) - costs.share(cheapest.CostUSD)
	height := waits.share(r.Shown.of(cheapest)) - waits.share(r.Shown.of(quickest))
	if len(frontier) == 1 || min(width, height) >= leastShare {
		return costs, waits
	}
	if r.Chosen != nil {
		frontier = append(frontier, r.Chosen)
	}
	return r.axesFor(frontier)
}

func (r Report) axesFor(trials []*Trial) (costs, waits axis) {
	var usd, seconds []float64
	for _, t := range trials {
		usd, seconds = append(usd, t.CostUSD), append(seconds, r.Shown.of(t))
	}
	// A target far above every wait would flatten the frontier.
	if r.drawsTarget() && *r.Goal.Seconds <= 2*slices.Max(seconds) {
		seconds = append(seconds, *r.Goal.Seconds)
	}
	return costAxis(slices.Min(usd), slices.Max(usd)), waitAxis(slices.Min(seconds), slices.Max(seconds))
}

func (r Report) drawsTarget() bool { return r.Goal.Seconds != nil && r.Shown == r.Goal.Measure }

func (r Report) draw(p *page) {
	costs, waits := r.axes()
	x := func(usd float64) string { return fmt.Sprintf("%.2f%%", 100*costs.share(usd)) }
	y := func(s float64) string { return fmt.Sprintf("%.2f%%", 100-100*waits.share(s)) }
	p.Logarithmic = costs.logarithmic
	for i, usd := range costs.ticks {
		p.Costs = append(p.Costs, tick{x(usd), costs.labels[i]})
	}
	for i, s := range waits.ticks {
		p.Waits = append(p.Waits, tick{y(s), waits.labels[i]})
	}
	if r.drawsTarget() && waits.holds(*r.Goal.Seconds) {
		p.Target = y(*r.Goal.Seconds)
	}
	wait, frontier := r.Shown.of, r.Shown.steps(r.Trials)
	for i, t := range frontier[1:] {
		from := frontier[i]
		p.Steps = append(p.Steps, step{x(from.CostUSD), y(wait(from)), x(t.CostUSD), y(wait(from))}, step{x(t.CostUSD), y(wait(from)), x(t.CostUSD), y(wait(t))})
	}
	fits := func(t *Trial) bool { return costs.holds(t.CostUSD) && waits.holds(wait(t)) }
	figures := func(t *Trial) string {
		return fmt.Sprintf("%s USD, %s wait %s", cost.USD(t.CostUSD), r.Shown, simulate.Seconds(wait(t)))
	}
	if !fits(r.Trials[0]) {
		p.OffChart = figures(r.Trials[0])
	}
	add := func(class string, trials ...*Trial) {
		for _, t := range trials {
			if t != nil && fits(t) {
				p.Marks = append(p.Marks, mark{x(t.CostUSD), y(wait(t)), class, t.String() + ": " + figures(t)})
			}
		}
	}
	add("other", complete(r.Trials)...)
	add("written", r.Trials[0])
	add("best", frontier...)
	add("chosen", r.Chosen)
}
