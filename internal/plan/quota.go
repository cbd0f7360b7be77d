package plan

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/nodewake/nodewake/internal/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// nameQuota adds to an error's code the name that Service Quotas has for the limit.
func nameQuota(code string, req record.LaunchRequest) string {
	if code != "VcpuLimitExceeded" && code != "MaxSpotInstanceCountExceeded" {
		return code
	}
	if req.Market == lifecycle.Spot {
		return fmt.Sprintf("%s, quota 'All %s Spot Instance Requests'", code, quotaGroup(req.InstanceType))
	}
	return fmt.Sprintf("%s, quota 'Running On-Demand %s instances'", code, quotaGroup(req.InstanceType))
}

// quotaGroup names the families that share a type's vCPU quota.
func quotaGroup(instanceType string) string {
	letters := instanceType
	if i := strings.IndexFunc(instanceType, func(c rune) bool { return !unicode.IsLetter(c) }); i >= 0 {
		letters = instanceType[:i]
	}
	switch letters {
	case "g", "gr", "vt":
		return "G and VT"
	case "dl", "f", "p", "x", "hpc":
		return strings.ToUpper(letters)
	case "inf":
		return "Inf"
	case "trn":
		return "Trn"
	case "u":
		return "High Memory"
	}
	return "Standard"
}
