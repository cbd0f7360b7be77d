package plan

import (
	"fmt"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// nameQuota adds to an error's code the name that Service Quotas has for the limit.
func nameQuota(code string, req record.LaunchRequest) string {
	if code != "VcpuLimitExceeded" && code != "MaxSpotInstanceCountExceeded" {
		return code
	}
	if req.Market == lifecycle.Spot {
		return fmt.Sprintf("%s, quota 'All %s Spot Instance Requests'", code, catalog.QuotaGroup(req.InstanceType))
	}
	return fmt.Sprintf("%s, quota 'Running On-Demand %s instances'", code, catalog.QuotaGroup(req.InstanceType))
}
