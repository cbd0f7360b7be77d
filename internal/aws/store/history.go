package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
)

// storedRevision has its number as a key, which is a string and sorts as one.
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
	put := func(table resources.Table, it item, when condition) types.TransactWriteItem {
		return when.put(s.cluster.Table(table), s.putInput(table, it, time.Time{}).Item)
	}
	err = s.writeTogether(ctx, []types.TransactWriteItem{
		put(resources.Partitions(), partition, hasVersion(p.Version)),
		put(resources.History(), entry, condition{}),
	})
	if err != nil && !errors.Is(err, record.ErrConflict) {
		return s.failed("write a revision to", resources.History(), err)
	}
	return err
}

// History reads a partition's revisions from a number on, oldest first.
func (s *Store) History(ctx context.Context, partition string, from int) ([]record.Revision, error) {
	table := resources.History()
	pages := dynamodb.NewQueryPaginator(s.db, &dynamodb.QueryInput{
		TableName: aws.String(s.cluster.Table(table)), ConsistentRead: aws.Bool(true),
		KeyConditionExpression:    aws.String("#partition = :partition AND #revision >= :from"),
		ExpressionAttributeNames:  map[string]string{"#partition": table.Key, "#revision": table.SortKey},
		ExpressionAttributeValues: item{":partition": stringAttribute(partition), ":from": stringAttribute(revisionKey(from))},
	})
	var revisions []record.Revision
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, s.failed("read", table, err)
		}
		for _, it := range page.Items {
			stored, _, err := decode[storedRevision](it)
			if err == nil {
				stored.Number, err = strconv.Atoi(stored.Key)
			}
			if err != nil {
				return nil, s.failed(fmt.Sprintf("read a revision of %q in", partition), table, err)
			}
			revisions = append(revisions, stored.Revision)
		}
	}
	return revisions, nil
}
