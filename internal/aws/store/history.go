package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
)

// storedRevision has its number zero-padded, because the sort key is a string.
type storedRevision struct {
	record.Revision
	Key string `json:"revision"`
}

func revisionKey(number int) string { return fmt.Sprintf("%010d", number) }

// PutRevision writes a partition and the history's entry for it, or neither and
// returns record.ErrConflict.
func (s *Store) PutRevision(ctx context.Context, p record.Partition, r record.Revision) error {
	stored, err := packPartition(p)
	if err != nil {
		return err
	}
	partition, errPartition := encode(stored)
	entry, errEntry := encode(storedRevision{r, revisionKey(r.Number)})
	if err := errors.Join(errPartition, errEntry); err != nil {
		return s.failed("encode an item of", resources.History(), err)
	}
	partition[versionAttribute] = number(p.Version + 1)
	err = s.writeTogether(ctx, []types.TransactWriteItem{
		hasVersion(p.Version).put(s.cluster.Table(resources.Partitions()), stamped(partition, time.Time{})),
		condition{}.put(s.cluster.Table(resources.History()), stamped(entry, time.Time{})),
	})
	if err != nil && !errors.Is(err, record.ErrConflict) {
		return s.failed("write a revision to", resources.History(), err)
	}
	return err
}

// History reads a partition's revisions from a number on, oldest first.
func (s *Store) History(ctx context.Context, partition string, from int) ([]record.Revision, error) {
	table := resources.History()
	items, err := s.query(ctx, table, condition{
		expression: aws.String("#partition = :partition AND #revision >= :from"),
		names:      map[string]string{"#partition": table.Key, "#revision": table.SortKey},
		values:     item{":partition": stringAttribute(partition), ":from": stringAttribute(revisionKey(from))},
	})
	if err != nil {
		return nil, s.failed("read", table, err)
	}
	var revisions []record.Revision
	for _, it := range items {
		stored, _, err := decode[storedRevision](it)
		if err == nil {
			stored.Number, err = strconv.Atoi(stored.Key)
		}
		if err != nil {
			return nil, s.failed(fmt.Sprintf("read a revision of %q in", partition), table, err)
		}
		revisions = append(revisions, stored.Revision)
	}
	return revisions, nil
}
