package cloudcheck

import (
	"context"
	"fmt"
	"slices"

	"github.com/nodewake/nodewake/internal/admin/doctor"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// imageUse is an image, and the architecture of the pools that boot it.
type imageUse struct {
	id   string
	arch catalog.Arch
	// unknown says why there is no id.
	unknown string
}

func (x *exam) checkImages(ctx context.Context, f *doctor.Findings, pools []pool) error {
	var uses []imageUse
	users := map[imageUse][]pool{}
	for _, p := range pools {
		id, cause, err := x.Fleet.ImageOf(ctx, x.request(p, lifecycle.OnDemand))
		if err != nil {
			return err
		}
		use := imageUse{id: id, arch: p.Type.Arch, unknown: cause.Message}
		if id == "" && p.Launch.LaunchTemplate.ID+p.Launch.LaunchTemplate.Name == "" {
			use.unknown = "there is no image for " + string(p.Type.Arch)
		}
		if !slices.Contains(uses, use) {
			uses = append(uses, use)
		}
		users[use] = append(users[use], p)
	}
	for _, use := range uses {
		if err := x.judgeImage(ctx, f, use, users[use]); err != nil {
			return err
		}
	}
	f.Pass("each pool's image is available and has the architecture of its types")
	return nil
}

func (x *exam) judgeImage(ctx context.Context, f *doctor.Findings, use imageUse, users []pool) error {
	pools := naming(users)
	fix := fmt.Sprintf("name an available %s image of this region: as the pool's `image`, in its `launch_template`, or as the stack's image_%[1]s", use.arch)
	if use.id == "" {
		f.Fail(pools+use.unknown, fix)
		return nil
	}
	switch image, err := x.Account.Image(ctx, use.id); {
	case err != nil:
		return err
	case image.State == "":
		f.Fail(pools+"image "+use.id+" doesn't exist here, or isn't shared with this account", fix)
	case image.State != "available":
		f.Fail(pools+"image "+use.id+" is "+image.State, fix)
	case image.Arch != "" && image.Arch != use.arch:
		f.Fail(fmt.Sprintf("%simage %s is for %s, and the types are %s", pools, use.id, image.Arch, use.arch), fix)
	case image.HasLicenceFee():
		warnOfLicenceFee(f, use.id, image.Platform, users)
	}
	return nil
}

// warnOfLicenceFee names the pools that count at the survey's prices, which are those of plain Linux.
func warnOfLicenceFee(f *doctor.Findings, image, platform string, users []pool) {
	underpriced := slices.DeleteFunc(slices.Clone(users), func(p pool) bool {
		mayBuyAtListPrice := len(p.Alternatives) > 0 || slices.Contains(p.Markets(), lifecycle.Spot)
		return p.OwnHourlyUSD > 0 && !mayBuyAtListPrice
	})
	if len(underpriced) == 0 {
		return
	}
	f.Warn(fmt.Sprintf("%sEC2 bills image %s as %s, and nodewake counts the prices of plain Linux, so `nodewake cost` shows too little and a budget lets too much through",
		naming(underpriced), image, platform),
		"set each on-demand pool's `hourly_usd` to its price with the licence; for spot and `alternatives`, lower the budget by the licence's share")
}

// naming starts a message about some pools.
func naming(pools []pool) string {
	var names []string
	for _, p := range pools {
		names = append(names, p.String())
	}
	return "pool " + doctor.Some(names) + ": "
}
