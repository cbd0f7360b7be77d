package store

import (
	"context"
	"errors"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
)

// condition is a DynamoDB expression with its names and values. The zero condition is always met.
type condition struct {
	expression *string
	names      map[string]string
	values     item
}

func hasVersion(version int64) condition {
	names := map[string]string{"#v": versionAttribute}
	if version == 0 {
		return condition{expression: aws.String("attribute_not_exists(#v)"), names: names}
	}
	return condition{aws.String("#v = :v"), names, item{":v": number(version)}}
}

func (c condition) put(table string, it item) types.TransactWriteItem {
	return types.TransactWriteItem{Put: &types.Put{
		TableName: &table, Item: it, ConditionExpression: c.expression, ExpressionAttributeNames: c.names, ExpressionAttributeValues: c.values,
	}}
}

func (c condition) delete(table string, key item) types.TransactWriteItem {
	return types.TransactWriteItem{Delete: &types.Delete{
		TableName: &table, Key: key, ConditionExpression: c.expression, ExpressionAttributeNames: c.names, ExpressionAttributeValues: c.values,
	}}
}

// write makes all of the writes, or none. Its error is record.ErrConflict for a lost
// race, and otherwise names the table. A single write needs no transaction, which
// costs double, and which local mode's emulator leaves out of its streams.
func (s *Store) write(ctx context.Context, table resources.Table, parts ...types.TransactWriteItem) (err error) {
	switch {
	case len(parts) == 0:
	case len(parts) > 1:
		_, err = s.db.TransactWriteItems(ctx, &dynamodb.TransactWriteItemsInput{TransactItems: parts})
	case parts[0].Put != nil:
		w := parts[0].Put
		_, err = s.db.PutItem(ctx, &dynamodb.PutItemInput{
			TableName: w.TableName, Item: w.Item, ConditionExpression: w.ConditionExpression,
			ExpressionAttributeNames: w.ExpressionAttributeNames, ExpressionAttributeValues: w.ExpressionAttributeValues,
		})
	default:
		w := parts[0].Delete
		_, err = s.db.DeleteItem(ctx, &dynamodb.DeleteItemInput{
			TableName: w.TableName, Key: w.Key, ConditionExpression: w.ConditionExpression,
			ExpressionAttributeNames: w.ExpressionAttributeNames, ExpressionAttributeValues: w.ExpressionAttributeValues,
		})
	}
	if isConflict(err) {
		return record.ErrConflict
	}
	return s.failed("write", table, err)
}

// isConflict says whether an error means a lost race, with or without a transaction.
func isConflict(err error) bool {
	if canceled, ok := errors.AsType[*types.TransactionCanceledException](err); ok {
		return slices.ContainsFunc(canceled.CancellationReasons, func(reason types.CancellationReason) bool {
			return aws.ToString(reason.Code) == "ConditionalCheckFailed" || aws.ToString(reason.Code) == "TransactionConflict"
		})
	}
	return errors.As(err, new(*types.ConditionalCheckFailedException)) || errors.As(err, new(*types.TransactionConflictException))
}
