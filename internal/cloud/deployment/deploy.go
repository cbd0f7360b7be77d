package deployment

import (
	"context"
	"maps"
	"slices"

	"github.com/nodewake/nodewake/internal/admin/push"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/shared/policy"
)

// deploy pushes only the policies that changed since the last deploy, so that an unchanged one never
// overwrites an admin's later push. It compares with our own record, because in a rollback CloudFormation's
// "old" properties were never applied.
func (h *Handler) deploy(ctx context.Context, d resources.Deployment) error {
	if h.Zone != nil {
		// A name that was looked up while its node slept must resolve once it wakes.
		if err := h.Zone.ShortenNegativeCache(ctx); err != nil {
			return err
		}
	}
	deployed, err := h.Store.Deployed(ctx)
	if err != nil {
		return err
	}
	digests := map[string]string{}
	var changed []policy.File
	for _, name := range slices.Sorted(maps.Keys(d.Policies)) {
		digests[name] = record.PushedPolicy{Partition: name, Text: d.Policies[name]}.Digest()
		if digests[name] != deployed.Digests[name] {
			changed = append(changed, policy.File{Name: "the policy of " + name, Data: []byte(d.Policies[name])})
		}
	}
	if len(changed) > 0 {
		docs, err := h.read(ctx, changed)
		if err != nil {
			return err
		}
		if err := push.Push(ctx, h.Store, docs); err != nil {
			return err
		}
		for _, doc := range docs {
			h.Log.Info("policy pushed", "partition", doc.Partition.Name, "reason", "it changed in the stack's settings")
		}
	}
	deployed.Digests = digests
	return h.Store.PutDeployed(ctx, deployed)
}

// read parses policies with the region's own instance types once those are known, as a push does.
func (h *Handler) read(ctx context.Context, files []policy.File) ([]policy.Document, error) {
	region, err := h.Store.Region(ctx)
	if err != nil {
		return nil, err
	}
	docs, err := policy.Read(region.Catalog(h.Catalog), files...)
	return docs, region.Explain(h.Catalog, err)
}
