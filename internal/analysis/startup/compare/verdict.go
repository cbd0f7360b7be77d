package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
)

// Verdict is the conclusion of a comparison.
type Verdict string

// The verdicts, on B against A.
const (
	Slower Verdict = "slower"
	Faster Verdict = "faster"
	// PartlyChanged says that the mean, the failures, a phase or a group changed, though the total shows no change.
	PartlyChanged Verdict = "partly_changed"
	NoChange      Verdict = "no_change"
	TooFew        Verdict = "too_few"
)

// tolerance is the share of the start-up time that the interval must stay within for NoChange. A wider one is TooFew.
const tolerance = 0.1

// failureTolerance is the largest difference in failure rate that allows NoChange.
const failureTolerance = 0.02

func (r *Result) judge() {
	r.judgeTimes()
	if r.FailsMore == "" {
		return
	}
	if r.Verdict == NoChange || r.Verdict == TooFew {
		r.Verdict, r.Text = PartlyChanged, "Too few starts came up to compare their times."
		if r.Total.Low != nil {
			r.Text = "A typical start that came up shows no change (" + r.Total.interval() + ")."
		}
	}
	r.Text += fmt.Sprintf(" %s fails more often: %s.", r.FailsMore, r.failures())
}

func (r *Result) judgeTimes() {
	t := r.Total
	phases := slices.DeleteFunc(slices.Clone(r.Phases), func(p PhaseChange) bool { return !p.Changed })
	slices.SortStableFunc(phases, func(a, b PhaseChange) int { return cmp.Compare(math.Abs(*b.Shift), math.Abs(*a.Shift)) })
	groups := slices.DeleteFunc(slices.Clone(r.Groups), func(g GroupChange) bool { return !g.Changed })
	switch {
	case t.Changed:
		r.Verdict = Slower
		if *t.Shift < 0 {
			r.Verdict = Faster
		}
		r.Text = fmt.Sprintf("B is %s than A, by %s (%s).", r.Verdict, text.Seconds(new(math.Abs(*t.Shift))), t.interval())
		r.Text += r.explain(phases)
	case r.MeanChanged || len(phases)+len(groups) > 0:
		r.Verdict, r.Text = PartlyChanged, r.parts(phases, groups)
		if len(phases) > 0 {
			r.Phase = phases[0].Phase
		}
	case t.Low == nil:
		r.Verdict, r.Text = TooFew, "Too few starts to tell: "+r.whyTooFew()+"."
	case *t.Low < leastChange && *t.High > -leastChange && max(-*t.Low, *t.High) <= tolerance**t.MeanA:
		r.Verdict, r.Text = NoChange, "No change: any difference lies within "+t.interval()+"."
		if doubts := r.doubts(); doubts != "" {
			r.Verdict, r.Text = TooFew, "Too few starts to tell: a typical start shows no change, but "+doubts+", which may be chance."
		}
	default:
		r.Verdict, r.Text = TooFew, "Too few starts to tell: the change may be anything from "+t.interval()+"."
	}
}

func (r *Result) parts(phases []PhaseChange, groups []GroupChange) string {
	list := r.list(phases, groups)
	if !r.MeanChanged {
		return "The total shows no change, but a part does: " + list + "."
	}
	text := "A typical start shows no change, but " + r.means() + "."
	if list != "" {
		text += " Also changed: " + list + "."
	}
	return text
}

// doubts lists the differences that are not significant, but too large for NoChange.
func (r *Result) doubts() string {
	var doubts []string
	if t := r.Total; math.Abs(*t.MeanB-*t.MeanA) > tolerance**t.MeanA {
		doubts = append(doubts, r.means())
	}
	share := func(c Counts) float64 { return float64(c.Failed) / float64(c.Count) }
	if math.Abs(share(r.B)-share(r.A)) > failureTolerance {
		doubts = append(doubts, r.failures())
	}
	return strings.Join(doubts, " and ")
}

func (r *Result) means() string {
	return fmt.Sprintf("the mean goes from %s to %s", text.Seconds(r.Total.MeanA), text.Seconds(r.Total.MeanB))
}

func (r *Result) failures() string {
	return fmt.Sprintf("failures go from %d of %d to %d of %d", r.A.Failed, r.A.Count, r.B.Failed, r.B.Count)
}

// explain names the phase that moved furthest in the total's direction, and any others that changed.
func (r *Result) explain(changed []PhaseChange) string {
	var most PhaseChange
	share := func(p PhaseChange) float64 {
		if p.Shift == nil {
			return 0
		}
		return *p.Shift / *r.Total.Shift
	}
	for _, p := range r.Phases {
		// A phase that isn't significant itself must explain half of the change.
		if share(p) > share(most) && (p.Changed || share(p) >= 0.5) {
			most = p
		}
	}
	r.Phase = most.Phase
	text := " No one phase explains it."
	switch {
	case most.Changed:
		text = " The phase that changed most is " + r.list([]PhaseChange{most}, nil) + "."
	case most.Phase != "":
		text = " Most of that seems to lie in " + r.list([]PhaseChange{most}, nil) + "."
	}
	if others := slices.DeleteFunc(changed, func(p PhaseChange) bool { return p.Phase == most.Phase }); len(others) > 0 {
		text += " Also changed: " + r.list(others, nil) + "."
	}
	return text
}

func (r *Result) list(phases []PhaseChange, groups []GroupChange) string {
	var items []string
	for _, p := range phases {
		items = append(items, fmt.Sprintf("%q (%s)", p.Phase.Title(), text.Change(*p.Shift)))
	}
	for _, g := range groups {
		items = append(items, fmt.Sprintf("%s (%s)", strings.Join(g.Key.Cells(r.By), " "), text.Change(*g.Shift)))
	}
	return strings.Join(items, ", ")
}

// whyTooFew says why there is no interval.
func (r *Result) whyTooFew() string {
	switch {
	case len(r.Groups) == 0 && len(r.OnlyA) > 0 && len(r.OnlyB) > 0:
		return "the sides have no group in common; --by none compares them all the same"
	case len(r.Groups) == 0:
		return "a side has no start with a known start-up time"
	case r.A.Independent < r.A.Compared || r.B.Independent < r.B.Compared:
		return fmt.Sprintf("those of one job or launch count once, which leaves %d in A and %d in B", r.A.Independent, r.B.Independent)
	}
	return fmt.Sprintf("A has %d and B has %d, in %s", r.A.Compared, r.B.Compared, text.Count(len(r.Groups), "group"))
}

func (c Change) interval() string {
	if c.Low == nil {
		return "too few starts"
	}
	return text.Change(*c.Low) + " to " + text.Change(*c.High)
}
