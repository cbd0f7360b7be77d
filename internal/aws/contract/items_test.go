package contract_test

import (
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/nodewake/nodewake/internal/schema/resources"
)

// item is how the console and the AWS CLI see a record.
type item = map[string]types.AttributeValue

func text(s string) types.AttributeValue   { return &types.AttributeValueMemberS{Value: s} }
func number(n string) types.AttributeValue { return &types.AttributeValueMemberN{Value: n} }

func (s stack) putItem(table resources.Table, it item) error {
	_, err := dynamodb.NewFromConfig(s.cfg).PutItem(s.ctx, &dynamodb.PutItemInput{TableName: aws.String(s.cluster.Table(table)), Item: it})
	return err
}

func (s stack) firstPage(t *testing.T, table resources.Table) []item {
	t.Helper()
	page, err := dynamodb.NewFromConfig(s.cfg).Scan(s.ctx, &dynamodb.ScanInput{TableName: aws.String(s.cluster.Table(table))})
	must(t, err)
	return page.Items
}
