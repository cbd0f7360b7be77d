package plan

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
)

// maxCoolDowns keeps a ledger within the size of an item.
const maxCoolDowns = 500

// coolDowns adds the failures of the attempts that this run has read to a
// ledger's. A new policy may have cured any of them, so it starts afresh.
func (r round) coolDowns(l record.Ledger) []record.CoolDown {
	all := slices.Clone(l.CoolDowns)
	for _, attempt := range r.state.Attempts {
		if attempt.Request.Partition == l.Partition {
			all = append(all, r.coolDownsAfter(attempt)...)
		}
	}
	all = slices.DeleteFunc(all, func(c record.CoolDown) bool { return !r.stands(l.Partition, c.At, c.Until) })
	slices.SortFunc(all, func(a, b record.CoolDown) int {
		return cmp.Or(compareWays(a, b), b.At.Compare(a.At), b.Until.Compare(a.Until), strings.Compare(a.Cause, b.Cause))
	})
	all = slices.CompactFunc(all, func(a, b record.CoolDown) bool { return compareWays(a, b) == 0 })
	slices.SortStableFunc(all, func(a, b record.CoolDown) int { return a.At.Compare(b.At) })
	if len(all) == 0 {
		return nil
	}
	return all
}

func (r round) stands(partition string, at, until time.Time) bool {
	return r.now.Before(until) && !at.Before(r.state.Partitions[partition].AcceptedAt)
}

func compareWays(a, b record.CoolDown) int {
	return cmp.Or(strings.Compare(a.InstanceType, b.InstanceType), cmp.Compare(a.Market, b.Market),
		strings.Compare(a.Scope, b.Scope), slices.Compare(a.Subnets, b.Subnets))
}

// coolDownsAfter gives each cause of an attempt's shortfall the response of its class.
func (r round) coolDownsAfter(attempt record.Attempt) (list []record.CoolDown) {
	req, result := attempt.Request, attempt.Result
	if result == nil || len(result.Instances) >= req.Count || hopeless(result.Errors) {
		return nil
	}
	for _, cause := range result.Errors {
		c := record.CoolDown{
			InstanceType: req.InstanceType, Market: req.Market, Scope: scopeOf(req.Template.CapacityReservation, req.Template.PlacementGroup),
			Subnets: subnetsOf(cause, attempt), Cause: cause.Code, At: result.At, Until: result.At.Add(r.site.CoolDown),
		}
		if len(c.Subnets) > 0 {
			c.Zone = cause.Zone
		} else if c.Subnets = req.Subnets; throttled(result.Errors) && cause.Class != record.Quota {
			continue // It names no zone, and some zone wasn't really asked.
		}
		switch cause.Class {
		case record.Retry:
			continue // No reason to look elsewhere, or to pay more.
		case record.Quota:
			c.Subnets, c.Zone, c.Cause = nil, "", nameQuota(cause.Code, req)
		case record.SubnetFull:
			c.InstanceType, c.Market, c.Scope = "", "", ""
		case record.Unsupported:
			c.Until = result.At.Add(unsupportedFor)
		case record.NoCapacity, record.Misconfigured:
		}
		list = append(list, c)
	}
	return list
}

// subnetsOf lists the subnets of a request that a cause is about.
func subnetsOf(cause record.LaunchError, attempt record.Attempt) (subnets []string) {
	ofZone := cause.Zone != "" && cause.Class != record.SubnetFull && cause.Class != record.Misconfigured
	for _, subnet := range attempt.Request.Subnets {
		if subnet == cause.Subnet || ofZone && attempt.Result.Zones[subnet] == cause.Zone {
			subnets = append(subnets, subnet)
		}
	}
	return subnets
}

func scopeOf(reservation, placementGroup string) string {
	return strings.TrimSpace(reservation + " " + placementGroup)
}

// hopeless says that only an admin can cure a shortfall.
func hopeless(causes []record.LaunchError) bool {
	return len(causes) > 0 && !slices.ContainsFunc(causes, func(e record.LaunchError) bool { return e.Class != record.Misconfigured })
}

// throttled says that a shortfall calls for a wait, and then the same request.
func throttled(causes []record.LaunchError) bool {
	return len(causes) == 0 || slices.ContainsFunc(causes, func(e record.LaunchError) bool { return e.Class == record.Retry })
}
