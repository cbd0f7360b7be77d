package store

import (
	"context"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

const ordersKey = "orders"

type storedLedger struct {
	record.Ledger
	PackedShares packed[map[lifecycle.NodeName]record.Share] `json:"shares_gz,omitzero"`
}

// Ledgers reads the ledgers of those of the partitions that have one.
func (s *Store) Ledgers(ctx context.Context, partitions []string) ([]record.Ledger, error) {
	stored, err := getAll[storedLedger](ctx, s, resources.Ledgers(), partitions)
	if err != nil {
		return nil, err
	}
	ledgers := make([]record.Ledger, len(stored))
	for i, l := range stored {
		l.Shares = l.PackedShares.value
		ledgers[i] = l.Ledger
	}
	return ledgers, nil
}

// PutLedger writes a ledger, or returns record.ErrConflict.
func (s *Store) PutLedger(ctx context.Context, l record.Ledger) error {
	stored := storedLedger{Ledger: l}
	if len(l.Shares) > 0 {
		stored.PackedShares.value = l.Shares
	}
	return putRecord(ctx, s, resources.Ledgers(), l.Partition, stored, l.Meta)
}

// Orders reads what admins have asked for, with version zero if they never have.
func (s *Store) Orders(ctx context.Context) (record.Orders, error) {
	return getOne[record.Orders](ctx, s, resources.Orders(), ordersKey)
}

// PutOrders writes the orders, or returns record.ErrConflict.
func (s *Store) PutOrders(ctx context.Context, o record.Orders) error {
	return putRecord(ctx, s, resources.Orders(), ordersKey, o, o.Meta)
}
