package tune

import (
	"cmp"
	"slices"
)

// nearlyEqual is the share by which a policy may cost more than the cheapest and still be chosen
// for being simpler. A replay differs from a real run by more than that.
const nearlyEqual = 0.01

// order puts the better of two trials first.
type order func(a, b *Trial) int

// simpler prefers fewer static, spare and warm nodes, and then fewer changes to the policy as written.
func simpler(a, b *Trial) int {
	return cmp.Or(cmp.Compare(a.nodes, b.nodes), cmp.Compare(len(a.Changes), len(b.Changes)))
}

func cheaper(a, b *Trial) int { return cmp.Compare(a.CostUSD, b.CostUSD) }

// choose gives the cheapest trial that meets the target, and the simplest of its near equals. Both are nil if none meets it.
func (g Goal) choose(trials []*Trial) (cheapest, simplest *Trial) {
	meeting := slices.DeleteFunc(complete(trials), func(t *Trial) bool { return !g.metBy(t) })
	if len(meeting) == 0 {
		return nil, nil
	}
	cheapest = slices.MinFunc(meeting, cheaper)
	return cheapest, slices.MinFunc(meeting, g.simplestNear(cheapest, trials[0]))
}

// simplestNear puts the near equals of the cheapest trial first, and the simplest first among those.
func (g Goal) simplestNear(cheapest, written *Trial) order {
	acceptable := func(t *Trial) bool { return g.metBy(t) && t.Finished() >= cheapest.Finished() }
	mostUSD := cheapest.CostUSD * (1 + nearlyEqual)
	if acceptable(written) {
		// Nobody should change a policy that meets the target in order to pay more.
		mostUSD = min(mostUSD, written.CostUSD)
	}
	return func(a, b *Trial) int {
		aIsNear, bIsNear := acceptable(a) && a.CostUSD <= mostUSD, acceptable(b) && b.CostUSD <= mostUSD
		switch {
		case aIsNear && bIsNear:
			return cmp.Or(simpler(a, b), cheaper(a, b), cmp.Compare(a.Wait.Mean, b.Wait.Mean))
		case aIsNear:
			return -1
		case bIsNear:
			return 1
		}
		return 0
	}
}
