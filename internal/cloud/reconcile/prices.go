package reconcile

import (
	"context"

	"github.com/nodewake/nodewake/internal/cloud/admission"
	"github.com/nodewake/nodewake/internal/schema/record"
)

// Reprice gives the policies in force the prices of a survey. It writes nothing if they have them.
func (c *Controller) Reprice(ctx context.Context, region record.Region) error {
	return c.judgePolicies(ctx, func(s admission.Submissions) []admission.Verdict {
		s.Region = region
		return admission.Reprice(s, c.now())
	})
}
