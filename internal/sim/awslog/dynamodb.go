package awslog

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/schema/resources"
)

// item keeps only strings, as all of a cluster's keys are.
type item map[string]struct{ S string }

// itemRequest is a request about one table, alone or in a transaction or batch.
type itemRequest struct {
	TableName, IndexName      string
	Key, Item                 item
	Keys                      []item
	KeyConditionExpression    string
	ExpressionAttributeNames  map[string]string
	ExpressionAttributeValues item
}

func (rec *recorder) readDynamoDB(r request) reading {
	if strings.HasPrefix(r.Header.Get("X-Amz-Target"), "DynamoDBStreams") {
		return rec.readStreams(r)
	}
	read := reading{operation: r.target()}
	switch read.operation {
	case "TransactWriteItems", "TransactGetItems":
		read.needs = transactionNeeds(r)
	case "BatchGetItem":
		read.needs = batchNeeds(r, func(gets itemRequest) []item { return gets.Keys })
	case "BatchWriteItem":
		read.needs = batchNeeds(r, writtenItems)
	default:
		if in := decode[itemRequest](r.body); in.TableName != "" {
			read.needs = []Need{in.need(r, read.operation)}
		}
	}
	return read
}

// transactionNeeds follows IAM, which has no action for a transaction and judges each part.
func transactionNeeds(r request) (needs []Need) {
	in := decode[struct{ TransactItems []map[string]itemRequest }](r.body)
	for _, part := range in.TransactItems {
		for verb, one := range part {
			need := one.need(r, verb+"Item")
			need.Facts["dynamodb:EnclosingOperation"] = []string{r.target()}
			at := slices.IndexFunc(needs, func(n Need) bool { return n.Action == need.Action && n.Resource == need.Resource })
			if at < 0 {
				needs = append(needs, need)
			} else if keys := need.Facts[leadingKeys]; keys != nil {
				needs[at].Facts[leadingKeys] = append(needs[at].Facts[leadingKeys], keys...)
			}
		}
	}
	return needs
}

// batchNeeds has one need for each table of a batch. keysOf finds the items in a table's part.
func batchNeeds[Part any](r request, keysOf func(Part) []item) (needs []Need) {
	parts := decode[struct{ RequestItems map[string]Part }](r.body).RequestItems
	for _, table := range slices.Sorted(maps.Keys(parts)) {
		needs = append(needs, itemRequest{TableName: table, Keys: keysOf(parts[table])}.need(r, r.target()))
	}
	return needs
}

func writtenItems(writes []map[string]itemRequest) (items []item) {
	for _, write := range writes {
		items = append(items, write["PutRequest"].Item, write["DeleteRequest"].Key)
	}
	return items
}

const leadingKeys = "dynamodb:LeadingKeys"

func (in itemRequest) need(r request, action string) Need {
	need := Need{Action: "dynamodb:" + action, Resource: r.arn("table/" + in.TableName), Facts: Facts{}}
	if in.IndexName != "" {
		need.Resource += "/index/" + in.IndexName
	}
	key := partitionKey(in.TableName)
	for _, one := range append([]item{in.Key, in.Item, in.queried()}, in.Keys...) {
		if value, ok := one[key]; ok {
			need.Facts[leadingKeys] = append(need.Facts[leadingKeys], value.S)
		}
	}
	return need
}

// queried gives the attributes that a query's key condition fixes.
func (in itemRequest) queried() item {
	if in.KeyConditionExpression == "" {
		return nil
	}
	fixed := item{}
	for _, match := range regexp.MustCompile(`(#?\w+)\s*=\s*(:\w+)`).FindAllStringSubmatch(in.KeyConditionExpression, -1) {
		name := cmp.Or(in.ExpressionAttributeNames[match[1]], match[1])
		fixed[name] = in.ExpressionAttributeValues[match[2]]
	}
	return fixed
}

func partitionKey(tableName string) string {
	for _, table := range resources.Tables() {
		if strings.HasSuffix(tableName, "-"+table.Name) {
			return table.Key
		}
	}
	return ""
}

// readStreams follows each chain of shard iterators, since GetRecords names no stream.
func (rec *recorder) readStreams(r request) reading {
	type position struct{ StreamArn, ShardIterator, NextShardIterator string }
	in := decode[position](r.body)
	stream := cmp.Or(in.StreamArn, rec.streams[in.ShardIterator])
	read := r.onResource(r.target(), stream, stream)
	read.learn = func(reply []byte) {
		out := decode[position](reply)
		if next := cmp.Or(out.ShardIterator, out.NextShardIterator); next != "" {
			delete(rec.streams, in.ShardIterator)
			rec.streams[next] = stream
		}
	}
	return read
}
