//go:build cdk

package infra_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/infra"
)

// deployedFile lists what existing stacks hold. It has no -update: a line is
// added by hand with a new table or queue, and is never changed or removed.
const deployedFile = "testdata/never-replaced.txt"

// replacingProperties are those whose change makes CloudFormation delete a
// resource and create another, for each type that holds data.
func replacingProperties() map[string][]string {
	return map[string][]string{
		"AWS::DynamoDB::Table": {"TableName", "KeySchema", "AttributeDefinitions", "LocalSecondaryIndexes", "ImportSourceSpecification"},
		"AWS::SQS::Queue":      {"QueueName", "FifoQueue"},
	}
}

// identities describes each table and queue by all that makes it the same one, by logical id.
func identities(t *testing.T, tpl template) map[string]string {
	found := map[string]string{}
	for id, r := range tpl.Resources {
		for _, name := range replacingProperties()[r.Type] {
			if found[id] == "" {
				found[id] = r.Type
			}
			if value, set := decode[map[string]json.RawMessage](t, r.Properties)[name]; set {
				found[id] += fmt.Sprintf(" %s=%s", name, value)
			}
		}
	}
	return found
}

func deployed(t *testing.T) map[string]string {
	data, err := os.ReadFile(deployedFile)
	if err != nil {
		t.Fatal(err)
	}
	found := map[string]string{}
	for line := range strings.Lines(string(data)) {
		if id, identity, ok := strings.Cut(strings.TrimSpace(line), " "); ok && id != "#" {
			found[id] = identity
		}
	}
	return found
}

func replacements(before, after map[string]string) (problems []string) {
	for _, id := range slices.Sorted(maps.Keys(before)) {
		if now, kept := after[id]; !kept {
			problems = append(problems, fmt.Sprintf("a deploy would delete %s and its data; give the construct its id back", id))
		} else if now != before[id] {
			problems = append(problems, fmt.Sprintf("a deploy would replace %s and lose its data; add a new one beside it\nwas: %s\nnow: %s", id, before[id], now))
		}
	}
	for _, id := range slices.Sorted(maps.Keys(after)) {
		if _, known := before[id]; !known {
			problems = append(problems, fmt.Sprintf("%s is new; add this line to infra/%s:\n%s %s", id, deployedFile, id, after[id]))
		}
	}
	return problems
}

func TestNoTableOrQueueIsReplaced(t *testing.T) {
	before := deployed(t)
	everySetting := example(t)
	everySetting.Name, everySetting.DeleteHistory = "", true
	for name, props := range map[string]infra.Props{"default": {}, "example's": everySetting} {
		for _, problem := range replacements(before, identities(t, synthesize(t, props))) {
			t.Errorf("with the %s settings, %s", name, problem)
		}
	}
}

func TestReplacementsAreNoticed(t *testing.T) {
	encoded, err := json.Marshal(synthesize(t, infra.Props{}).Resources)
	if err != nil {
		t.Fatal(err)
	}
	edited := func(from, to string) map[string]string {
		if !strings.Contains(string(encoded), from) {
			t.Fatalf("the template has no %s", from)
		}
		return identities(t, decode[template](t, []byte(`{"Resources":`+strings.ReplaceAll(string(encoded), from, to)+`}`)))
	}
	before := edited("", "")
	for _, c := range []struct{ from, to, want string }{
		{"ClusterTablesnodes", "ClusterTablesmachines", "would delete ClusterTablesnodes"},
		{"nodewake-main-nodes", "nodewake-main-machines", "would replace ClusterTablesnodes"},
		{`"KeyType":"RANGE"`, `"KeyType":"HASH"`, "would replace ClusterTableslifecycles"},
		{`"AttributeType":"S"`, `"AttributeType":"N"`, "would replace ClusterTablespolicies"},
		{`"QueueName":`, `"FifoQueue":true,"QueueName":`, "would replace ClusterAgentQueue"},
		{"AWS::DynamoDB::Table", "AWS::DynamoDB::GlobalTable", "would delete ClusterTablesstate"},
	} {
		if got := strings.Join(replacements(before, edited(c.from, c.to)), "\n"); !strings.Contains(got, c.want) {
			t.Errorf("%s for %s gave %q, want %q in it", c.to, c.from, got, c.want)
		}
	}
	same(t, "problems with a change in place", nil, replacements(before, edited("PAY_PER_REQUEST", "PROVISIONED")))
}
