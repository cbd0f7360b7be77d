package fleet

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// recipe is all that a launch template's content depends on. Its JSON is hashed
// into the template's name, which is part of a launch request: a version of nodewake that
// changed it would break the replays in flight.
type recipe struct {
	record.Template
	// InstanceType is set where the template has that type's network cards.
	InstanceType string `json:"instance_type,omitempty"`
	// Market is set for a Capacity Block, and where the base template may have settings that suit only one market.
	Market      lifecycle.Market `json:"market,omitempty"`
	BaseVersion baseVersion      `json:"site,omitzero"`
	// baseImage says that Image is the choice of the base template.
	baseImage bool
}

func (f *Fleet) recipeFor(ctx context.Context, req record.LaunchRequest) (recipe, error) {
	r := recipe{Template: req.Template}
	if r.EFA {
		r.InstanceType = req.InstanceType
	}
	if req.Market == lifecycle.Spot {
		// Spot can use neither, and the same pool may fall back on on-demand.
		r.CapacityReservation, r.HibernationMiB = "", 0
	}
	if req.Market == lifecycle.CapacityBlock {
		r.Market = req.Market
	}
	if r.Base.ID != "" || r.Base.Name != "" {
		wantsImage := r.Base.DefaultImage || r.Image == ""
		base, err := f.baseVersion(ctx, baseKey{r.Base.LaunchTemplate, wantsImage})
		if err != nil {
			return r, err
		}
		r.BaseVersion, r.Market = base, req.Market
		if image := aws.ToString(r.BaseVersion.data.ImageId); wantsImage && image != "" {
			r.Image, r.baseImage = image, true
		}
	}
	if r.Image == "" {
		return r, settingError{codeMissingParameter, "the launch has no image; give the stack one for the architecture of " + req.InstanceType}
	}
	return r, nil
}

// templateName names a launch template after its content, so that any process
// can make it and none ever has to change it.
func (f *Fleet) templateName(r recipe) string {
	content, _ := json.Marshal(r) // Strings and whole numbers always encode.
	sum := sha256.Sum256(content)
	return f.cluster.Name(hex.EncodeToString(sum[:8]))
}

func isARN(name string) bool { return strings.HasPrefix(name, "arn:") }
