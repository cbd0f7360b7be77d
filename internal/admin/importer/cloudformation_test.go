package importer_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/google/go-cmp/cmp"
)

const templateHead = `Parameters:
  Most: {Type: Number, Default: 4}
  Family: {Type: String, Default: c5}
  Market: {Type: String, Default: spot}
  Types: {Type: CommaDelimitedList, Default: "m5.large, c5.large"}
  Unset: {Type: String}
  Stored: {Type: 'AWS::SSM::Parameter::Value<String>', Default: '9'}
Mappings:
  Sizes: {c5: {Type: c5.large}, m5: {Type: m5.large}}
Conditions:
  Spot: {'Fn::Equals': [{Ref: Market}, spot]}
  Steady: {'Fn::Not': [{Condition: Spot}]}
  China: {'Fn::Equals': [{Ref: 'AWS::Partition'}, aws-cn]}
  Either: {'Fn::Or': [{Condition: China}, {Condition: Spot}]}
  Both: {'Fn::And': [{Condition: China}, {Condition: Spot}]}
  Circle: {Condition: Circle}
Resources:
  Cluster:
    Type: Custom::Any
    Properties:
      ClusterConfiguration: `

// inTemplate puts a config on the template's line 21.
func inTemplate(config string) string { return templateHead + config + "\n" }

func withResource(fields string) string {
	return inTemplate("{Scheduling: {SlurmQueues: [{Name: q, ComputeResources: [{Name: r, " + fields + "}]}]}}")
}

func TestTemplatesFunctions(t *testing.T) {
	for _, c := range []struct{ short, long, parameter string }{
		{"!Ref Most", "{Ref: Most}", "Most"},
		{"!Sub '${Most}'", "{'Fn::Sub': '${Most}'}", "Most"},
		{"!Sub ['${n}', {n: !Ref Most}]", "{'Fn::Sub': ['${n}', {n: {Ref: Most}}]}", "Most"},
		{"!If [Spot, 4, !Ref Unset]", "{'Fn::If': [Spot, 4, {Ref: Unset}]}", "Market"},
		{"!If [Steady, 9, 4]", "{'Fn::If': [Either, 4, 9]}", "Market"},
		{"!Select [1, !Split ['-', !Sub '9-${Most}']]", "{'Fn::Select': ['0', [{Ref: Most}, {Ref: Unset}]]}", "Most"},
		{"!Join ['', [!Ref Most, !Ref 'AWS::NoValue']]", "{'Fn::Join': ['.', [{Ref: Most}, '0']]}", "Most"},
		{"!FindInMap [Sizes, !Ref Family, Most, {DefaultValue: 4}]", "{'Fn::FindInMap': [Sizes, {Ref: Family}, Most, {DefaultValue: 4}]}", "Family"},
	} {
		asJSON, err := yaml.YAMLToJSON([]byte(withResource("InstanceType: c5.large, MaxCount: " + c.long)))
		must(t, err)
		for _, template := range []string{withResource("InstanceType: c5.large, MaxCount: " + c.short), string(asJSON)} {
			wantImport(t, template, "q* r c5.large on-demand 0-4", "MaxCount: this goes by the default of "+c.parameter+";")
		}
	}
	for _, call := range []string{"!FindInMap [Sizes, !Ref Family, Type]", "!Sub '${Family}.large'", "!Select [1, !Ref Types]"} {
		wantImport(t, withResource("InstanceType: "+call), "q* r c5.large on-demand 0-10", "config:21: ClusterConfiguration.Scheduling")
	}
}

func wantImport(t *testing.T, config, pools, note string) {
	t.Helper()
	result, err := tryImport(config)
	if err != nil {
		t.Errorf("%s\n%v", config, err)
		return
	}
	if diff := cmp.Diff(strings.Split(pools, "; "), outline(t, result)); diff != "" {
		t.Errorf("%s\n(-want +got):\n%s", config, diff)
	}
	if report := result.Report("config"); !strings.Contains(report, note) {
		t.Errorf("%s\nwant %q in:\n%s", config, note, report)
	}
}

func TestAConditionRemovesKeysAndQueues(t *testing.T) {
	wantImport(t, withResource("InstanceType: c5.large, MaxCount: !If [Steady, 2, !Ref AWS::NoValue]"),
		"q* r c5.large on-demand 0-10", "MaxCount: this goes by the default of Market")
	wantImport(t, inTemplate(`
        Scheduling:
          SlurmQueues:
            - !If
              - Steady
              - {Name: steady, `+small+`}
              - !Ref AWS::NoValue
            - Name: q
              CapacityType: !If [Spot, SPOT, ONDEMAND]
              `+small), "q* r c5.large spot 0-10", "SlurmQueues[0]: this goes by the default of Market")
}

func TestATagWithoutAValueLeavesTheNextKeysAlone(t *testing.T) {
	for _, zone := range []string{
		"!GetAZs", "!Select [0, !GetAZs ]", "!GetAZs\n              Ref: AWS::Region", "!Select\n            - 0\n            - !GetAZs",
	} {
		wantImport(t, inTemplate(`
        Scheduling:
          SlurmQueues:
          - Name: q
            Zone: `+zone+`
            CapacityType: SPOT
            `+small), "q* r c5.large spot 0-10", "SlurmQueues[0].Zone: ")
	}
}

func TestAConfigAsText(t *testing.T) {
	const config = `
        Region: ${AWS::Region}
        HeadNode: {Networking: {SubnetId: ${Network.Outputs.Subnet}}}
        Scheduling:
          SlurmQueues:
            - {Name: q, ComputeResources: [{Name: r, InstanceType: c5.large, MaxCount: ?}]}`
	const pools = "q* r c5.large on-demand 0-4"
	wantImport(t, inTemplate("|"+filled(config, "4")), pools, "config:23: ClusterConfiguration.HeadNode: ")
	wantImport(t, inTemplate("!Sub |"+filled(config, "${Most}")), pools, "ClusterConfiguration: this goes by the default of Most")
	wantImport(t, inTemplate(fmt.Sprintf("%q", filled(config, "4"))), pools, "config:21: ClusterConfiguration.HeadNode: ")
	wantImport(t, inTemplate(`!Join ['', ['{"Region": "', !Ref 'AWS::Region', '", "Scheduling": {"SlurmQueues": [{"Name": "q", "ComputeResources": [',
          '{"Name": "r", "InstanceType": "c5.large", "MaxCount": ', !Ref Most, '}]}]}}']]`), pools, "the default of Most")
	wantImport(t, inTemplate("\n        Fn::ToJsonString:"+strings.ReplaceAll(filled(config, "!Ref Most"), "\n", "\n  ")), pools, "MaxCount: this goes by")

	const want = "config:26:1: ClusterConfiguration.Scheduling.SlurmQueues[0].ComputeResources[0].MaxCount: ${Unset} is a placeholder"
	if _, err := tryImport(inTemplate("!Sub |" + filled(config, "${Unset}"))); !strings.HasPrefix(fmt.Sprint(err), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestTemplatesRefusals(t *testing.T) {
	count := func(call string) string { return withResource("InstanceType: c5.large, MaxCount: " + call) }
	doubling := "x"
	for range 6 {
		doubling = "!Sub ['" + strings.Repeat("${a}", 100) + "', {a: " + doubling + "}]"
	}
	for _, c := range []struct{ template, want string }{
		{count("!Ref Unset"), "MaxCount: !Ref Unset is a placeholder, and the file gives it no value"},
		{count("!Ref Stored"), "MaxCount: !Ref Stored is a placeholder"},
		{count("!If [China, 1, 2]"), "MaxCount: !If China is a placeholder"},
		{count("!If [Both, 1, 2]"), "MaxCount: !If Both is a placeholder"},
		{count("!If [Circle, 1, 2]"), "MaxCount: !If Circle is a placeholder"},
		{count("!FindInMap [Sizes, !Ref 'AWS::Region', Most, {DefaultValue: 4}]"), "MaxCount: !Ref AWS::Region is a placeholder"},
		{count("!Select [2, [1, 2]]"), "MaxCount: !Select 2 is a placeholder"},
		{withResource("InstanceType: c5.large, 'Fn::Transform': {Name: 'AWS::Include'}"), "Fn::Transform may stand for any keys"},
		{inTemplate("s3://bucket/config.yaml"), "config:21:1: ClusterConfiguration: the template only refers to the config"},
		{inTemplate("!Ref Unset"), "the template only refers to the config"},
		{inTemplate("|\n        Region: a\n        Region: b"), "config:23:1: Region: duplicate key"},
		{"Resources: {Bucket: {Type: 'AWS::S3::Bucket'}}", "no custom resource with a ClusterConfiguration"},
		{inTemplate("{Region: " + doubling + "}"), "too large a config"},
		{strings.Replace(count("!FindInMap [Sizes, c5, Type]"), "Type: c5.large}", "Type: [!FindInMap [Sizes, c5, Type]]}", 1), "refer to themselves"},
	} {
		if _, err := tryImport(c.template); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%.300s\ngot %v\nwant %q", strings.TrimPrefix(c.template, templateHead), err, c.want)
		}
	}
}
