package cloudcheck

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/nodewake/nodewake/internal/admin/doctor"
	"github.com/nodewake/nodewake/internal/aws/account"
	"github.com/nodewake/nodewake/shared/catalog"
)

// vCPUs is what a quota counts for an instance, with SMT on or off.
func vCPUs(t catalog.InstanceType) int { return t.Cores * t.ThreadsPerCore }

// quotaDemands counts each pool in full under every quota that it may use, since all of its nodes may fall
// back to one market or one type.
func quotaDemands(pools []pool) map[account.Quota][]demand {
	all := map[account.Quota][]demand{}
	for _, p := range pools {
		own := map[account.Quota]demand{}
		for _, t := range p.Types() {
			for _, market := range p.Markets() {
				if quota, exists := account.QuotaOf(t.Name, market); exists {
					d, usd := own[quota], p.BudgetUSD(t.Name)
					own[quota] = demand{p, max(d.each, vCPUs(t)), min(cmp.Or(d.usd, usd), usd)}
				}
			}
		}
		for quota, d := range own {
			all[quota] = append(all[quota], d)
		}
	}
	return all
}

func (x *exam) checkQuotas(ctx context.Context, f *doctor.Findings, pools []pool) error {
	demands, limits := quotaDemands(pools), map[account.Quota]int{}
	quotas := slices.SortedFunc(maps.Keys(demands), func(a, b account.Quota) int { return cmp.Compare(a.Name, b.Name) })
	for _, quota := range quotas {
		if limit, err := x.Account.VCPULimit(ctx, quota.Code); err != nil {
			f.Warn(fmt.Sprintf("'%s' can't be read: %v", quota.Name, err),
				fmt.Sprintf("see in the Service Quotas console that it allows %d vCPUs", peak(demands[quota])))
		} else {
			limits[quota] = limit
		}
	}
	for _, quota := range quotas {
		if limit, known := limits[quota]; known {
			judgeQuota(f, quota, limit, demands[quota], limits)
		}
	}
	f.Pass("the vCPU quotas cover the policies' maximum, if nothing else in the account uses them")
	return nil
}

func judgeQuota(f *doctor.Findings, quota account.Quota, limit int, demands []demand, limits map[account.Quota]int) {
	var stuck []string
	for _, d := range demands {
		if !canLaunch(d.pool, limits) {
			stuck = append(stuck, d.pool.String())
		}
	}
	most := peak(demands)
	message := fmt.Sprintf("'%s' allows %d vCPUs", quota.Name, limit)
	raise := fmt.Sprintf("run `aws service-quotas request-service-quota-increase --service-code ec2 --quota-code %s --desired-value %d`", quota.Code, most)
	switch {
	case len(stuck) > 0:
		f.Fail(message+", too few for one node of pool "+doctor.Some(stuck), raise)
	case limit < most:
		f.Warn(fmt.Sprintf("%s, and the policies can take %d", message, most), raise+", or lower max_nodes or max_hourly_usd")
	}
}

// canLaunch says whether any of a pool's types fits a quota, in any of its markets.
func canLaunch(p pool, limits map[account.Quota]int) bool {
	for _, t := range p.Types() {
		for _, market := range p.Markets() {
			quota, exists := account.QuotaOf(t.Name, market)
			if limit, known := limits[quota]; exists && (!known || limit >= vCPUs(t)) {
				return true
			}
		}
	}
	return false
}
