package cloudcheck

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/admin/doctor"
	"github.com/nodewake/nodewake/internal/aws/fleet"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// mostLaunches keeps dry runs from using up the EC2 rate limit that real launches need.
const mostLaunches = 12

// launch is one dry run, for all the pools that have the same launch settings.
type launch struct {
	request record.LaunchRequest
	pools   []string
}

// launches lists the dry runs. Each uses subnets that offer its type, so that only its settings can cause a refusal.
func (x *exam) launches(pools []pool) (all []*launch) {
	// Other checks report these errors, and without the answers any subnet will do.
	subnets, _ := x.subnets()
	offered, _ := x.offerings()
	bySettings := map[string]*launch{}
	for _, p := range pools {
		for _, market := range p.Markets() {
			request := x.lessInactiveReservation(x.request(p, market))
			settings := fmt.Sprint(request.Template, request.Subnets, request.Tags, market)
			if bySettings[settings] == nil {
				if usable := subnetsIn(p, subnets, offered[p.Type.Name]); len(usable) > 0 {
					request.Subnets = usable
				}
				bySettings[settings] = &launch{request: request}
				all = append(all, bySettings[settings])
			}
			bySettings[settings].pools = append(bySettings[settings].pools, p.String())
		}
	}
	return all
}

func (x *exam) checkPermissions(ctx context.Context, f *doctor.Findings, pools []pool) error {
	launches := x.launches(pools)
	if len(launches) > mostLaunches {
		f.Skip(fmt.Sprintf("the pools have %d kinds of launch, and only the first %d were tried", len(launches), mostLaunches))
		launches = launches[:mostLaunches]
	}
	v := dryRuns{findings: f}
	for _, l := range launches {
		rehearsals, err := x.Fleet.RehearseLaunch(ctx, l.request)
		v.judge("pool "+doctor.Some(l.pools)+": ", rehearsals)
		if err != nil {
			return err
		}
	}
	if len(launches) > 0 {
		rehearsals, err := x.Fleet.RehearseFleet(ctx, launches[0].request)
		v.judge("", rehearsals)
		if err != nil {
			return err
		}
	}
	rehearsals, err := x.Fleet.RehearsePower(ctx)
	v.judge("", rehearsals)
	if err == nil {
		v.conclude()
	}
	return err
}

// dryRuns turns EC2's answers to dry runs into findings.
type dryRuns struct {
	findings         *doctor.Findings
	allowed, untried []string
}

func (v *dryRuns) judge(pools string, rehearsals []fleet.Rehearsal) {
	for _, r := range rehearsals {
		refusal := fmt.Sprintf("%s%s is refused with %s: %.500s", pools, r.Action, r.Refusal.Code, r.Refusal.Message)
		switch {
		case r.Untried:
			v.untried = append(v.untried, r.Action)
		case r.Denied():
			v.findings.Fail(refusal, "the role of a pool's own profile must be in the stack's node_roles, and an image's key in image_kms_keys; "+
				"otherwise deploy the stack again, and look for a service control policy that denies the action")
		case r.Refusal.Code != "":
			v.findings.Fail(refusal, "correct what it names, in the pool's launch settings or the stack's")
		case !slices.Contains(v.allowed, r.Action):
			v.allowed = append(v.allowed, r.Action)
		}
	}
}

func (v *dryRuns) conclude() {
	if len(v.allowed) > 0 {
		v.findings.Pass("dry runs allow " + strings.Join(v.allowed, ", "))
	}
	if len(v.untried) > 0 {
		v.findings.Skip(strings.Join(v.untried, ", ") + " can be tried only once a node has launched")
	}
}

func (x *exam) checkSpotRole(ctx context.Context, f *doctor.Findings, pools []pool) error {
	if !slices.ContainsFunc(pools, func(p pool) bool { return slices.Contains(p.Markets(), lifecycle.Spot) }) {
		f.Pass("no pool buys spot instances")
		return nil
	}
	has, err := x.Account.HasSpotRole(ctx)
	if err != nil {
		return err
	}
	if !has {
		f.Fail("the account lacks the service-linked role that spot launches need", "run `aws iam create-service-linked-role --aws-service-name spot.amazonaws.com`")
	}
	f.Pass("the account has the service-linked role for spot")
	return nil
}
