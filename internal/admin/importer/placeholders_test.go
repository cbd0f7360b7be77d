package importer_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/admin/importer"
)

func eachPlaceholder(t *testing.T, test func(t *testing.T, placeholder string)) {
	for _, placeholder := range []string{
		"${X}", "${X:-a, b}", "$X", "$(cat x)", "{{ x }}", "{{x}}", `{{ x | default("a: b") }}`, "{{ .Values.x }}", "${{ vars.X }}", `"{{ x }}"`,
		"{{ x }}-a", "a-${X}", "<X>", "<your value: a, b (optional)>", "<%= x %>", "@X@", "%X%", "__X__", "'{{resolve:ssm:/x}}'",
		"!Ref X", "!GetAtt X.Y", "!GetAtt [X, Y]", "!Sub '${X}'", "!If [X, a, b]", "!ImportValue x", "!ENV X", "{Ref: X}", "{'Fn::GetAtt': [X, Y]}",
	} {
		t.Run(placeholder, func(t *testing.T) { test(t, placeholder) })
	}
}

// filled is a config with a placeholder for each ?.
func filled(config, placeholder string) string { return strings.ReplaceAll(config, "?", placeholder) }

func TestAPlaceholderInAKeyThatIsNotImportedIsFine(t *testing.T) {
	const config = `Region: ?
HeadNode:
  Networking:
    SubnetId: ?
  Ssh: {KeyName: ?, AllowedIps: [?]}
SharedStorage: ?
Image: {Os: ?, CustomAmi: ?}
Scheduling:
  SlurmQueues:
    - Name: q
      Image: {CustomAmi: ami-0a}
      Iam: {S3Access: [{BucketName: ?}]}
      CustomActions: ?
      Networking: {AdditionalSecurityGroups: [?]}
      ComputeResources:
        - {Name: r, InstanceType: c5.large, MaxCount: 4, DynamicNodePriority: ?, CustomSlurmSettings: {Weight: ?}}
`
	want := mustImport(t, filled(config, "a"))
	eachPlaceholder(t, func(t *testing.T, placeholder string) {
		if diff := cmp.Diff(policiesJSON(t, want), policiesJSON(t, mustImport(t, filled(config, placeholder)))); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	})
}

func TestAPlaceholderThatDecidesOnNodesIsAnError(t *testing.T) {
	queue := func(fields string) string { return queues("{Name: q, " + fields + ", " + small + "}") }
	eachPlaceholder(t, func(t *testing.T, placeholder string) {
		for key, config := range map[string]string{
			"SlurmQueues[0]":            queues("?", "{Name: q, "+small+"}"),
			"SlurmQueues[0].Name":       queues("{Name: ?, " + small + "}"),
			"ComputeResources":          queues("{Name: q, ComputeResources: ?}"),
			"ComputeResources[0].Name":  resources("{Name: ?, InstanceType: c5.large}"),
			"InstanceType":              resources("{Name: a, InstanceType: c5.large}, {Name: b, InstanceType: ?}"),
			"Instances[1].InstanceType": resources("{Name: r, Instances: [{InstanceType: c5.large}, {InstanceType: ?}]}"),
			"MaxCount":                  resources("{Name: r, InstanceType: c5.large, MaxCount: ?}"),
			"Efa":                       resources("{Name: r, InstanceType: c5.large, Efa: ?}"),
			"Features":                  resources("{Name: r, InstanceType: c5.large, CustomSlurmSettings: {Features: ?}}"),
			"CapacityType":              queue("CapacityType: ?"),
			"JobExclusiveAllocation":    queue("JobExclusiveAllocation: ?"),
			"AllowAccounts":             queue("CustomSlurmSettings: {AllowAccounts: ?}"),
			"Networking":                queue("Networking: ?"),
			"CapacityReservationId":     queue("CapacityReservationTarget: {CapacityReservationId: ?}"),
		} {
			_, err := tryImport(filled(config, placeholder))
			got := fmt.Sprint(err)
			if !strings.HasPrefix(got, "config:3:1: ") || !strings.Contains(got, key+": ") || !strings.Contains(got, "is a placeholder") || strings.Contains(got, "\n") {
				t.Errorf("%s: got %v; want one problem, with its line and path", key, err)
			}
		}
	})
}

func TestAnIDOrATagWithAPlaceholderIsLeftOutWithANote(t *testing.T) {
	eachPlaceholder(t, func(t *testing.T, placeholder string) {
		for key, c := range map[string]struct{ fields, sameAs string }{
			"Networking.SubnetIds":           {"Networking: {SubnetIds: ?}", ""},
			"Networking.SubnetIds[1]":        {"Networking: {SubnetIds: [subnet-0a, ?]}", "Networking: {SubnetIds: [subnet-0a]}"},
			"Networking.SecurityGroups":      {"Networking: {SecurityGroups: [sg-0a, ?], AdditionalSecurityGroups: [sg-0b]}", ""},
			"Networking.PlacementGroup.Name": {"Networking: {PlacementGroup: {Name: ?}}", ""},
			"Image.CustomAmi":                {"Image: {CustomAmi: ?}", ""},
			"Iam.InstanceProfile":            {"Iam: {InstanceProfile: ?}", ""},
			"Tags[0]":                        {"Tags: [{Key: a, Value: ?}, {Key: b, Value: c}]", "Tags: [{Key: b, Value: c}]"},
			"CapacityReservationTarget.CapacityReservationId": {
				"CapacityType: CAPACITY_BLOCK, CapacityReservationTarget: {CapacityReservationId: ?}", "CapacityType: CAPACITY_BLOCK",
			},
		} {
			result := mustImport(t, queues("{Name: q, "+small+", "+filled(c.fields, placeholder)+"}"))
			if diff := cmp.Diff(policiesJSON(t, mustImport(t, queues("{Name: q, "+small+", "+c.sameAs+"}"))), policiesJSON(t, result)); diff != "" {
				t.Errorf("%s (-want +got):\n%s", key, diff)
			}
			if !slices.ContainsFunc(result.Notes, func(n importer.Note) bool {
				return n.Outcome == importer.Skipped && n.Line == 3 && n.Path == "Scheduling.SlurmQueues[0]."+key && strings.Contains(n.Reason, "is a placeholder")
			}) {
				t.Errorf("%s has no note in:\n%s", key, result.Report("config"))
			}
		}
	})
}

func TestPlaceholdersInThePluginsJSON(t *testing.T) {
	const config = `{"Partitions": [{"PartitionName": "p", "NodeGroups": [{"NodeGroupName": "n", "PurchasingOption": "spot", "Region": ${REGION},
		"LaunchTemplateSpecification": {"LaunchTemplateName": "eda", "Version": "$Latest"}, "LaunchTemplateOverrides": [{"InstanceType": "c5.large"}],
		"MaxNodes": ?}]}]}`
	if got := mustImport(t, filled(config, "4")).Policies[0].LaunchTemplate.Version; got != "$Latest" {
		t.Errorf("the template's version is %q, want $Latest", got)
	}
	const want = "config:3:1: Partitions[0].NodeGroups[0].MaxNodes: {{ nodes }} is a placeholder"
	if _, err := tryImport(filled(config, "{{ nodes }}")); !strings.HasPrefix(fmt.Sprint(err), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}
