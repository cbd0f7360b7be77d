package tune

// Choose is what a sweep that tried some trials advises.
func (g Goal) Choose(trials []*Trial) (cheapest, simplest *Trial) { return g.choose(trials) }

// Steps are the trials that the chart joins.
func (r Report) Steps() []*Trial { return r.Shown.steps(r.Trials) }
