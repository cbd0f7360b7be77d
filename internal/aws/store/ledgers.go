package store

import (
	"context"
	"fmt"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
)

const ordersKey = "orders"

type storedLedger struct {
	record.Ledger
	PackedShares []byte `json:"shares_gz,omitempty"`
}

// Ledgers reads the ledgers of those of the partitions that have one.
func (s *Store) Ledgers(ctx context.Context, partitions []string) ([]record.Ledger, error) {
	stored, err := getAll[storedLedger](ctx, s, resources.Ledgers(), partitions)
	if err != nil {
		return nil, err
	}
	ledgers := make([]record.Ledger, len(stored))
	for i, l := range stored {
		if err := unpack(l.PackedShares, &l.Shares); err != nil {
			return nil, s.failed(fmt.Sprintf("unpack the shares of %q in", l.Partition), resources.Ledgers(), err)
		}
		ledgers[i] = l.Ledger
	}
	return ledgers, nil
}

// PutLedger writes a ledger, or returns record.ErrConflict.
func (s *Store) PutLedger(ctx context.Context, l record.Ledger) (err error) {
	stored := storedLedger{Ledger: l}
	if len(l.Shares) > 0 {
		stored.PackedShares, err = pack(l.Shares)
		if err != nil {
			return fmt.Errorf("pack the shares of %q: %w", l.Partition, err)
		}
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
