package awslog

import (
	"encoding/json"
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
		read.needs = batchGetNeeds(r)
	case "BatchWriteItem":
		read.needs = batchWriteNeeds(r)
	default:
		var in itemRequest
		if json.Unmarshal(r.body, &in) == nil && in.TableName != "" {
			read.needs = []Need{in.need(r, read.operation)}
		}
	}
	return read
}

// transactionNeeds follows IAM, which has no action for a transaction and judges each part.
func transactionNeeds(r request) []Need {
	var in struct{ TransactItems []map[string]itemRequest }
	if json.Unmarshal(r.body, &in) != nil {
		return nil
	}
	var needs []Need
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

func batchGetNeeds(r request) []Need {
	var in struct{ RequestItems map[string]itemRequest }
	if json.Unmarshal(r.body, &in) != nil {
		return nil
	}
	var needs []Need
	for _, table := range slices.Sorted(maps.Keys(in.RequestItems)) {
		needs = append(needs, itemRequest{TableName: table, Keys: in.RequestItems[table].Keys}.need(r, r.target()))
	}
	return needs
}

func batchWriteNeeds(r request) []Need {
	var in struct {
		RequestItems map[string][]map[string]itemRequest
	}
	if json.Unmarshal(r.body, &in) != nil {
		return nil
	}
	var needs []Need
	for _, table := range slices.Sorted(maps.Keys(in.RequestItems)) {
		all := itemRequest{TableName: table}
		for _, write := range in.RequestItems[table] {
			all.Keys = append(all.Keys, write["PutRequest"].Item, write["DeleteRequest"].Key)
		}
		needs = append(needs, all.need(r, r.target()))
	}
	return needs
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
		name, aliased := in.ExpressionAttributeNames[match[1]]
		if !aliased {
			name = match[1]
		}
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
