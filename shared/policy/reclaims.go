package policy

import (
	"cmp"
	"strings"
)

// NeverOnDemand is an on_demand_after that no job reaches.
const NeverOnDemand = -1

// Reclaims says what becomes of a job whose spot instance EC2 reclaims. Its zero value has the defaults.
type Reclaims struct {
	// GivenSignal is empty, and GivenOnDemandAfter 0, where the policy leaves the field out.
	GivenSignal        string `json:"signal,omitempty"`
	GivenOnDemandAfter int    `json:"on_demand_after,omitempty"`
}

// Signal is the one that warns a job, by its name without SIG.
func (r Reclaims) Signal() string { return cmp.Or(r.GivenSignal, "TERM") }

// OnDemandAfter is how many reclaims send a job to on-demand. It may be NeverOnDemand.
func (r Reclaims) OnDemandAfter() int { return cmp.Or(r.GivenOnDemandAfter, 2) }

// WantsOnDemand says whether a job that has been reclaimed so often is to have no more of the pool's spot instances.
func (p Pool) WantsOnDemand(reclaims int) bool {
	after := p.Reclaims.OnDemandAfter()
	return p.Purchase == SpotThenOnDemand && after != NeverOnDemand && reclaims >= after
}

func signalForm() form {
	return choiceForm("TERM", "USR1", "USR2", "INT", "HUP", "QUIT", "URG", "XCPU")
}

// signal also takes a name with SIG before it, as sbatch does.
func (r *reader) signal(v value, f form) (string, bool) {
	if name, found := strings.CutPrefix(strings.ToUpper(v.Scalar()), "SIG"); found && name != "" {
		v.Text = name
	}
	return choice[string](r, v, f)
}

func onDemandAfterForm() form {
	f := wholeForm("a number of reclaims", "2", 1, 100)
	f.choices = []string{"never"}
	return f
}

func (r *reader) onDemandAfter(v value, f form) (int, bool) {
	if strings.EqualFold(v.Scalar(), "never") {
		return NeverOnDemand, true
	}
	if n, ok := parseNumber(v.Scalar()); ok && n < 1 {
		r.fail(v.At, `%s could mean always or never; write "never" to keep jobs on spot, or set "purchase" to "on-demand"`, v)
		return 0, false
	}
	return r.wholeNumber(v, f)
}
