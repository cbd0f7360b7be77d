package events_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/nodewake/nodewake/events"
)

// envelope is what EventBridge wraps around an event's detail.
type envelope struct {
	Version    string            `json:"version"`
	ID         string            `json:"id"`
	DetailType events.DetailType `json:"detail-type"`
	Source     string            `json:"source"`
	Account    string            `json:"account"`
	Time       time.Time         `json:"time"`
	Region     string            `json:"region"`
	Resources  []string          `json:"resources"`
	Detail     json.RawMessage   `json:"detail"`
}

// streamBatch is what Lambda reads from a stream of keys.
type streamBatch struct {
	Records []struct {
		EventID, EventName, EventVersion, EventSource, EventSourceARN, AWSRegion string

		DynamoDB struct {
			Keys                                   map[string]struct{ S string }
			ApproximateCreationDateTime, SizeBytes int64
			SequenceNumber, StreamViewType         string
		}
	}
}

type check func(t *testing.T, payload []byte)

func TestSamples(t *testing.T) {
	report, instanceEvent := message[events.Report](reportSchema), message[events.InstanceEvent](instanceEventSchema)
	checks := map[string]check{
		"nodes-changed.json":    event(events.SlurmSource, events.NodesChanged, report),
		"snapshot.json":         event(events.SlurmSource, events.Snapshot, report),
		"ec2-state-change.json": event(events.EC2Source, events.InstanceStateChanged, instanceEvent),
		"spot-warning.json":     event(events.EC2Source, events.SpotWarning, instanceEvent),
		"rebalance.json":        event(events.EC2Source, events.RebalanceNotice, instanceEvent),
		"schedule.json":         event("aws.events", "Scheduled Event", func(t *testing.T, detail []byte) { decode[struct{}](t, detail) }),
		"policy-stream.json":    streamOf("partition"),
		"report-stream.json":    streamOf("instance"),
		"instructions.json":     message[events.Instructions](instructionsSchema),
		"stack-create.json":     customResource,
	}
	if files, err := os.ReadDir("samples"); err != nil || len(files) != len(checks) {
		t.Errorf("samples/ holds %d files (%v), and %d are checked", len(files), err, len(checks))
	}
	for name, check := range checks {
		t.Run(name, func(t *testing.T) { check(t, readFile(t, filepath.Join("samples", name))) })
	}
}

func TestSchemasRefuseWrongValuesButNotNewFields(t *testing.T) {
	sample := string(readFile(t, "samples/instructions.json"))
	for _, c := range []struct {
		old, new string
		valid    bool
	}{
		{`"version": 1`, `"version": 1, "later": true`, true},
		{`"state": "off"`, `"state": "off", "later": true`, true},
		{`"state": "off"`, `"state": "asleep"`, false},
		{`"wake"`, `"woke"`, false},
		{`2026-03-02T09:26`, `09:26`, false},
	} {
		err := validate(t, instructionsSchema, []byte(strings.Replace(sample, c.old, c.new, 1)))
		if (err == nil) != c.valid {
			t.Errorf("with %s: error %v, want valid = %t", c.new, err, c.valid)
		}
	}
}

func event(source string, kind events.DetailType, detail check) check {
	return func(t *testing.T, payload []byte) {
		e := decode[envelope](t, payload)
		if e.Source != source || e.DetailType != kind {
			t.Errorf("it is %q from %s, want %q from %s", e.DetailType, e.Source, kind, source)
		}
		detail(t, e.Detail)
	}
}

func message[T any](schema string) check {
	return func(t *testing.T, payload []byte) {
		written, err := json.Marshal(decode[T](t, payload))
		if err != nil {
			t.Fatal(err)
		}
		if err := validate(t, schema, payload); err != nil {
			t.Errorf("as it stands: %v", err)
		}
		if err := validate(t, schema, written); err != nil {
			t.Errorf("as the type writes it: %v", err)
		}
	}
}

func streamOf(key string) check {
	return func(t *testing.T, payload []byte) {
		if records := decode[streamBatch](t, payload).Records; len(records) != 1 || records[0].DynamoDB.Keys[key].S == "" {
			t.Errorf("got %+v, want one record with the key %q", records, key)
		}
	}
}

func customResource(t *testing.T, payload []byte) {
	request := decode[struct {
		RequestType, ServiceToken, ResponseURL, StackID, RequestID, LogicalResourceID, ResourceType string

		ResourceProperties struct{ ServiceToken, Deployment string }
	}](t, payload)
	if request.RequestType != "Create" || request.ResponseURL == "" || !json.Valid([]byte(request.ResourceProperties.Deployment)) {
		t.Errorf("got %+v, want a creation with a URL for its answer, and a deployment in JSON", request)
	}
}

func decode[T any](t *testing.T, data []byte) (value T) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&value); err != nil {
		t.Fatal(err)
	}
	return value
}

func validate(t *testing.T, name string, data []byte) error {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema, err := compiler.Compile(schemaPath(name))
	if err != nil {
		t.Fatal(err)
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return schema.Validate(document)
}
