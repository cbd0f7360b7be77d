package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// EC2 takes 200 filter values in a call, and the cluster's tag is one.
const maxFilterIDs = 199

// Describe returns those of the instances that carry the cluster's tag. An id
// that EC2 doesn't show yet is left out, and is no error. With an error, it
// still returns those that it could read.
func (f *Fleet) Describe(ctx context.Context, ids []lifecycle.InstanceID) ([]record.Sighting, error) {
	wanted := make(map[lifecycle.InstanceID]bool, len(ids))
	var values []string
	for _, id := range ids {
		if id != "" && !wanted[id] {
			wanted[id] = true
			values = append(values, string(id))
		}
	}
	var ours []record.Sighting
	var failures []error
	for chunk := range slices.Chunk(values, maxFilterIDs) {
		found, err := f.describe(ctx, filter("instance-id", chunk...))
		if err != nil {
			failures = append(failures, fmt.Errorf("describing %s: %w", text.List(chunk, 1), err))
		}
		for _, s := range found {
			// Filters take wildcards, so "i-*" finds instances that nobody named.
			if wanted[s.ID] {
				delete(wanted, s.ID)
				ours = append(ours, s)
			}
		}
	}
	return ours, errors.Join(failures...)
}
