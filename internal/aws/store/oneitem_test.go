package store

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/sim/fixture"
)

// wireItem is an item in DynamoDB's own JSON.
type wireItem map[string]json.RawMessage

// oneItem is a store whose tables hold a single item. It notes what is written to that item's table.
type oneItem struct {
	*Store
	table           resources.Table
	stored, written wireItem
}

func serveOneItem(t *testing.T, table resources.Table, stored []byte) *oneItem {
	o := &oneItem{table: table}
	fixture.Must(t, json.Unmarshal(stored, &o.stored))
	server := httptest.NewServer(o)
	t.Cleanup(server.Close)
	o.Store = New(aws.Config{Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: aws.AnonymousCredentials{}}, "local")
	return o
}

func (o *oneItem) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	type access struct {
		TableName string
		Item      wireItem
	}
	var request struct {
		access
		TransactItems []struct{ Put access }
		RequestItems  map[string]struct {
			Keys []map[string]struct{ S string }
		}
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	var reply struct {
		Items     []wireItem
		Responses map[string][]wireItem
	}
	name := o.cluster.Table(o.table)
	for _, key := range request.RequestItems[name].Keys {
		if key[o.table.Key].S == o.text(o.table.Key) {
			reply.Responses = map[string][]wireItem{name: {o.stored}}
		}
	}
	accesses := []access{request.access}
	for _, part := range request.TransactItems {
		accesses = append(accesses, part.Put)
	}
	for _, a := range accesses {
		if a.TableName == name {
			reply.Items, o.written = []wireItem{o.stored}, a.Item
		}
	}
	_ = json.NewEncoder(w).Encode(reply) // A reply that is cut off fails in the store.
}

// text and number give an attribute of the stored item, or zero.
func (o *oneItem) text(name string) string {
	var value struct{ S string }
	_ = json.Unmarshal(o.stored[name], &value)
	return value.S
}

func (o *oneItem) number(name string) int64 {
	var value struct {
		N int64 `json:",string"`
	}
	_ = json.Unmarshal(o.stored[name], &value)
	return value.N
}

func (o *oneItem) expiry() time.Time { return time.Unix(o.number(resources.ExpiryAttribute), 0) }

// unpacked has the JSON of each gzipped attribute in its place.
func (it wireItem) unpacked(t *testing.T) wireItem {
	plain := maps.Clone(it)
	for name, attribute := range it {
		if strings.HasSuffix(name, "_gz") {
			var content struct{ S packed[json.RawMessage] }
			fixture.Must(t, json.Unmarshal(attribute, &content))
			plain[name] = content.S.value
		}
	}
	return plain
}
