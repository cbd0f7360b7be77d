package store

import (
	"context"
	"errors"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/nodewake/nodewake/internal/schema/record"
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

// writeTogether makes all of the writes or none. A single write needs no transaction,
// which costs double, and which local mode's emulator leaves out of its streams.
func (s *Store) writeTogether(ctx context.Context, parts []types.TransactWriteItem) (err error) {
	switch {
	case len(parts) == 0:
	case len(parts) > 1:
		_, err = s.db.TransactWriteItems(ctx, &dynamodb.TransactWriteItemsInput{TransactItems: parts})
	case parts[0].Put != nil:
		_, err = s.db.PutItem(ctx, putInput(parts[0].Put))
	default:
		w := parts[0].Delete
		_, err = s.db.DeleteItem(ctx, &dynamodb.DeleteItemInput{
			TableName: w.TableName, Key: w.Key, ConditionExpression: w.ConditionExpression,
			ExpressionAttributeNames: w.ExpressionAttributeNames, ExpressionAttributeValues: w.ExpressionAttributeValues,
		})
	}
	return asConflict(err)
}

func putInput(w *types.Put) *dynamodb.PutItemInput {
	return &dynamodb.PutItemInput{
		TableName: w.TableName, Item: w.Item, ConditionExpression: w.ConditionExpression,
		ExpressionAttributeNames: w.ExpressionAttributeNames, ExpressionAttributeValues: w.ExpressionAttributeValues,
	}
}

// asConflict turns each error that means a lost race, with or without a transaction, into record.ErrConflict.
func asConflict(err error) error {
	if errors.As(err, new(*types.ConditionalCheckFailedException)) || errors.As(err, new(*types.TransactionConflictException)) {
		return record.ErrConflict
	}
	if canceled, ok := errors.AsType[*types.TransactionCanceledException](err); ok {
		for _, reason := range canceled.CancellationReasons {
			if code := aws.ToString(reason.Code); code == "ConditionalCheckFailed" || code == "TransactionConflict" {
				return record.ErrConflict
			}
		}
	}
	return err
}
