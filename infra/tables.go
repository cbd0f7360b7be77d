package infra

import (
	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/awsdynamodb"
	"github.com/aws/jsii-runtime-go"

	"github.com/nodewake/nodewake/internal/schema/resources"
)

// reportWritesPerSecond, in KiB, bounds what a job that floods its node's report can cost.
const reportWritesPerSecond = 500

func (b *builder) addTables(props Props) {
	group := b.group("Tables")
	b.tables = map[resources.Table]awsdynamodb.Table{}
	for _, t := range resources.Tables() {
		table := &awsdynamodb.TableProps{
			TableName:     jsii.String(b.name.Table(t)),
			PartitionKey:  stringKey(t.Key),
			BillingMode:   awsdynamodb.BillingMode_PAY_PER_REQUEST,
			RemovalPolicy: awscdk.RemovalPolicy_DESTROY,
			PointInTimeRecoverySpecification: &awsdynamodb.PointInTimeRecoverySpecification{
				PointInTimeRecoveryEnabled: jsii.Bool(true),
			},
		}
		if t.SortKey != "" {
			table.SortKey = stringKey(t.SortKey)
		}
		if t.Expires {
			table.TimeToLiveAttribute = jsii.String(resources.ExpiryAttribute)
		}
		if t.Streams {
			table.Stream = awsdynamodb.StreamViewType_KEYS_ONLY
		}
		if t == resources.Reports() {
			table.MaxWriteRequestUnits = jsii.Number(reportWritesPerSecond)
		}
		if t == resources.Lifecycles() && !props.DeleteHistory {
			// The lifecycles table outlives the stack, but not a first deploy that
			// failed: an empty table left behind would block the second.
			table.RemovalPolicy = awscdk.RemovalPolicy_RETAIN_ON_UPDATE_OR_DELETE
		}
		b.tables[t] = awsdynamodb.NewTable(group, jsii.String(t.Name), table)
	}
}

func stringKey(name string) *awsdynamodb.Attribute {
	return &awsdynamodb.Attribute{Name: jsii.String(name), Type: awsdynamodb.AttributeType_STRING}
}
