package store

import (
	"context"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
)

// The items of the state table. One that isn't stored reads with version zero.
const (
	agentKey    = "agent"
	paceKey     = "route53-pace"
	deployedKey = "deployed"
	watchKey    = "watch"
	regionKey   = "region"
)

// Agent reads what the agent last said about itself.
func (s *Store) Agent(ctx context.Context) (record.Agent, error) {
	return getOne[record.Agent](ctx, s, resources.State(), agentKey)
}

// PutAgent writes the agent's record, or returns record.ErrConflict.
func (s *Store) PutAgent(ctx context.Context, a record.Agent) error {
	return putRecord(ctx, s, resources.State(), agentKey, a, a.Meta)
}

// Pace reads the next free turn to call Route 53.
func (s *Store) Pace(ctx context.Context) (record.Pace, error) {
	return getOne[record.Pace](ctx, s, resources.State(), paceKey)
}

// PutPace takes a turn, or returns record.ErrConflict.
func (s *Store) PutPace(ctx context.Context, p record.Pace) error {
	return putRecord(ctx, s, resources.State(), paceKey, p, p.Meta)
}

// Deployed reads which policies the stack's settings have pushed.
func (s *Store) Deployed(ctx context.Context) (record.Deployed, error) {
	return getOne[record.Deployed](ctx, s, resources.State(), deployedKey)
}

// PutDeployed writes that record, or returns record.ErrConflict.
func (s *Store) PutDeployed(ctx context.Context, d record.Deployed) error {
	return putRecord(ctx, s, resources.State(), deployedKey, d, d.Meta)
}

// Watch reads what the monitor remembers.
func (s *Store) Watch(ctx context.Context) (record.Watch, error) {
	return getOne[record.Watch](ctx, s, resources.State(), watchKey)
}

// PutWatch writes that record, or returns record.ErrConflict.
func (s *Store) PutWatch(ctx context.Context, w record.Watch) error {
	return putRecord(ctx, s, resources.State(), watchKey, w, w.Meta)
}

// DestroyForced says whether an admin has put the item that forces a teardown.
func (s *Store) DestroyForced(ctx context.Context) (bool, error) {
	items, err := s.get(ctx, resources.State(), []string{resources.ForceDestroyItem})
	return len(items) > 0, err
}

type storedRegion struct {
	record.Meta
	Packed packed[record.Region] `json:"region_gz"`
}

// Region reads the last survey, which has no types if none has succeeded.
func (s *Store) Region(ctx context.Context) (record.Region, error) {
	stored, err := getOne[storedRegion](ctx, s, resources.State(), regionKey)
	region := stored.Packed.value
	region.Meta = stored.Meta
	return region, err
}

// PutRegion writes a survey, or returns record.ErrConflict.
func (s *Store) PutRegion(ctx context.Context, r record.Region) error {
	return putRecord(ctx, s, resources.State(), regionKey, storedRegion{Packed: packed[record.Region]{r}}, r.Meta)
}
