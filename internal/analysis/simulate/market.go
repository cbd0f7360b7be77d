package simulate

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/analysis/cost"
	"github.com/nodewake/nodewake/internal/analysis/spottrace"
	"github.com/nodewake/nodewake/internal/text"
)

// SpotMarket says when EC2 reclaims spot instances: by Traces if it has any, or else at a Rate.
type SpotMarket struct {
	// Traces has one for each zone, in any order.
	Traces []spottrace.Trace
	Rate   ReclaimRate
}

// ReclaimRate is the mean number of reclaims in an hour of a spot instance.
type ReclaimRate float64

// ParseReclaimRate reads 5%, 0.05 or 5%/hour, or a rate for a day or a month.
func ParseReclaimRate(given string) (ReclaimRate, error) {
	const mostAnHour = 10
	hours := map[string]float64{"": 1, "h": 1, "hour": 1, "d": 24, "day": 24, "month": cost.HoursPerMonth}
	number, period, _ := strings.Cut(given, "/")
	digits, percent := strings.CutSuffix(strings.TrimSpace(number), "%")
	n, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if !percent && period == "" && n >= 1 {
		return 0, fmt.Errorf("%q could be a percentage or a count; write %[2]s%% or %[2]s/hour", given, digits)
	}
	if percent {
		n /= 100
	}
	n /= hours[strings.TrimSpace(period)]
	if err != nil || !(n >= 0 && n <= mostAnHour) {
		return 0, errors.New("give the share of spot instances that is reclaimed in an hour, a day or a month, such as 5%/hour or 15%/month, up to 10/hour")
	}
	return ReclaimRate(n), nil
}

// zones is a SpotMarket in one replay. Each of the stack's subnets is a zone.
type zones struct {
	SpotMarket
	stackSubnets []string
	// bySubnet also has the subnets that pools name, and named lists those.
	bySubnet map[string]spottrace.Trace
	named    []string
	random   *rand.Rand
}

func newZones(in Input) *zones {
	z := &zones{SpotMarket: *in.Spot, bySubnet: map[string]spottrace.Trace{}, random: rand.New(rand.NewPCG(2, 2))}
	z.Traces = slices.SortedStableFunc(slices.Values(z.Traces), func(a, b spottrace.Trace) int { return strings.Compare(a.Zone, b.Zone) })
	const zonesOfRate = 3
	for i := range cmp.Or(len(z.Traces), zonesOfRate) {
		z.stackSubnets = append(z.stackSubnets, fmt.Sprint("stack-", i+1))
	}
	if len(z.Traces) == 0 {
		return z
	}
	for i, t := range z.Traces {
		z.bySubnet[z.stackSubnets[i]] = t
	}
	for _, p := range in.Policies {
		for _, pool := range p.Pools {
			for _, subnet := range pool.Launch.Subnets {
				z.addNamed(subnet)
			}
		}
	}
	return z
}

// addNamed gives a subnet the trace that is named after it, or else the next in turn.
func (z *zones) addNamed(subnet string) {
	if slices.Contains(z.named, subnet) {
		return
	}
	i := slices.IndexFunc(z.Traces, func(t spottrace.Trace) bool { return t.Zone == subnet })
	if i < 0 {
		i = len(z.named) % len(z.Traces)
	}
	z.bySubnet[subnet], z.named = z.Traces[i], append(z.named, subnet)
}

// shuffled is the order in which EC2 tries a request's subnets. It can't tell which will last.
func (z *zones) shuffled(subnets []string) []string {
	subnets = slices.Clone(subnets)
	z.random.Shuffle(len(subnets), func(i, j int) { subnets[i], subnets[j] = subnets[j], subnets[i] })
	return subnets
}

// soldOut takes the time since the first arrival.
func (z *zones) soldOut(subnet string, at time.Duration) bool {
	next, found := z.bySubnet[subnet].NextOutage(at)
	return found && next == at
}

// lifetime is how long an instance that launches at a time has until its warning, if it gets one.
func (z *zones) lifetime(subnet string, at time.Duration) (_ time.Duration, ends bool) {
	if len(z.Traces) > 0 {
		next, found := z.bySubnet[subnet].NextOutage(at)
		return next - at, found
	}
	hours := z.random.ExpFloat64() / float64(z.Rate)
	if hours > longestHistory.Hours() {
		return 0, false
	}
	return time.Duration(hours * float64(time.Hour)).Round(time.Millisecond), true
}

func (z *zones) longestTrace() (span time.Duration) {
	for _, t := range z.Traces {
		span = max(span, t.Span)
	}
	return span
}

// assumptions are for a replay that lasted so long.
func (z *zones) assumptions(lasted time.Duration) []string {
	switch {
	case len(z.Traces) == 0 && z.Rate == 0:
		return []string{"EC2 always has a pool's first type and market, and reclaims nothing."}
	case len(z.Traces) == 0:
		return []string{fmt.Sprintf("EC2 always has a pool's first type and market. It reclaims each spot instance at random, once in %.4g hours on average, with a warning of 2m.", 1/z.Rate)}
	}
	var all, repeated, subnets []string
	for _, t := range z.Traces {
		all = append(all, fmt.Sprintf("%s (up %s)", t.Zone, Percent(t.UpShare())))
		if t.Span < lasted {
			repeated = append(repeated, fmt.Sprintf("%s every %s", t.Zone, text.Duration(t.Span)))
		}
	}
	list := []string{
		"From the first arrival, spot of every type follows the traces of " + strings.Join(all, ", ") + ". On-demand never runs out.",
		"When a zone's trace drops to 0, its spot instances get the warning of 2m, and no more launch there. EC2 picks at random among the zones that are up.",
	}
	if len(repeated) > 0 {
		list = append(list, "The replay outlasts its traces, so they start again: "+strings.Join(repeated, ", ")+".")
	}
	for _, subnet := range z.named {
		subnets = append(subnets, subnet+" follows "+z.bySubnet[subnet].Zone)
	}
	if len(subnets) > 0 {
		list = append(list, "Of the pools' own subnets, "+strings.Join(subnets, ", ")+". Name a trace after a subnet to choose.")
	}
	return list
}
