//go:build cdk

package infra_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/infra"
	"github.com/nodewake/nodewake/internal/schema/resources"
)

type document struct {
	Statement []struct {
		Effect           string
		Principal        json.RawMessage
		Action, Resource texts
		Condition        map[string]map[string]texts
	}
}

type policy struct {
	Roles          texts
	PolicyDocument document
}

// rights lists a policy as sorted lines of "[Deny] action resource [to principal] [if condition]".
func (d document) rights() []string {
	var lines []string
	for _, s := range d.Statement {
		effect, when := strings.TrimPrefix(s.Effect+" ", "Allow "), ""
		if s.Principal != nil {
			when = " to " + string(s.Principal)
		}
		for _, operator := range slices.Sorted(maps.Keys(s.Condition)) {
			for _, key := range slices.Sorted(maps.Keys(s.Condition[operator])) {
				when += fmt.Sprintf(" if %s %s %s", key, operator, strings.Join(s.Condition[operator][key], ","))
			}
		}
		for _, action := range s.Action {
			for _, resource := range s.Resource {
				lines = append(lines, effect+action+" "+resource+when)
			}
		}
	}
	slices.Sort(lines)
	return lines
}

// rightsOf lists what the resources marked with a role allow.
func rightsOf(t *testing.T, tpl template, role resources.Role) []string {
	t.Helper()
	var lines []string
	for _, r := range tpl.Resources {
		if r.Metadata.Role == role {
			lines = append(lines, decode[policy](t, r.Properties).PolicyDocument.rights()...)
		}
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

func only(lines []string, prefix string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !strings.HasPrefix(line, prefix) })
}

// The golden file is the whole of every role, one right a line, for review.
func TestRightsDoNotChangeUnseen(t *testing.T) {
	const key = "arn:aws:kms:us-east-1:111122223333:key/"
	golden := goldenFile(t, "rights.txt")
	props := example(t)
	props.ImageKMSKeys, props.MungeKMSKey, props.MungeEndpointOnly = []string{key + "disks"}, key+"munge", true
	props.NodeRoles = []string{"arn:aws:iam::111122223333:role/licensed-nodes"}
	props.SetupScriptPrefixes, props.ImageParameters = []string{"s3://site/nodes/"}, []string{"/images/rocky9"}
	props.JobRole = "arn:aws:iam::111122223333:role/jobs"
	tpl := synthesize(t, props)
	var got strings.Builder
	for _, role := range []resources.Role{
		resources.ControlRole, resources.StackRole, resources.NodeRole, resources.HeadNodeRole, resources.OperatorRole, resources.ReaderRole,
		resources.JobRole,
	} {
		fmt.Fprintf(&got, "# %s\n%s\n\n", role, strings.Join(rightsOf(t, tpl, role), "\n"))
	}
	golden(got.String())
}

func TestEveryRoleAndPolicyIsMarkedAndAttached(t *testing.T) {
	type holder struct {
		Role                     resources.Role
		Roles, ManagedPolicyArns texts
	}
	tpl := synthesize(t, example(t))
	got := map[string]holder{}
	for id, r := range tpl.Resources {
		if strings.HasPrefix(r.Type, "AWS::IAM::") {
			h := decode[holder](t, r.Properties)
			h.Role = r.Metadata.Role
			got[short(id)] = h
		}
	}
	same(t, "IAM resources", map[string]holder{
		"ControlRole":             {Role: resources.ControlRole},
		"ControlRoleRights":       {Role: resources.ControlRole, Roles: texts{"<ControlRole>"}},
		"ControlRoleLaunchRights": {Role: resources.ControlRole, Roles: texts{"<ControlRole>"}},
		"StackRole":               {Role: resources.StackRole},
		"StackRoleRights":         {Role: resources.StackRole, Roles: texts{"<StackRole>"}},
		"NodeRole":                {Role: resources.NodeRole},
		"NodeRoleRights":          {Role: resources.NodeRole, Roles: texts{"<NodeRole>"}},
		"NodePolicy":              {Role: resources.NodeRole},
		"NodeProfile":             {Roles: texts{"<NodeRole>"}},
		"HeadNodePolicy":          {Role: resources.HeadNodeRole, Roles: texts{"slurm-head-node"}},
		"OperatorPolicy":          {Role: resources.OperatorRole},
		"ReaderPolicy":            {Role: resources.ReaderRole},
	}, got)
	for _, name := range []string{"HeadNodePolicy", "NodePolicy", "OperatorPolicy", "ReaderPolicy"} {
		same(t, "output", text("<"+name+">"), tpl.Outputs[name+"Arn"].Value)
	}
}

func TestOnlyTheFunctionsHaveEC2Rights(t *testing.T) {
	tpl := synthesize(t, example(t))
	for _, role := range []resources.Role{resources.HeadNodeRole, resources.NodeRole, resources.OperatorRole, resources.ReaderRole} {
		same(t, string(role), []string{}, only(rightsOf(t, tpl, role), "ec2:"))
	}
}

func TestFunctionsTouchOnlyWhatCarriesTheClustersTag(t *testing.T) {
	guard := regexp.MustCompile(`^ec2:Describe|` +
		`^ec2:CreateTags \S+ if ec2:CreateAction StringEquals |` +
		`^ec2:(CreateFleet|RunInstances) \S+:instance/\* if aws:RequestTag/nodewake:cluster StringEquals eda$|` +
		`^ec2:CreateLaunchTemplate \S+ if aws:RequestTag/nodewake:cluster StringEquals eda$|` +
		` if aws:ResourceTag/nodewake:cluster StringEquals eda$`)
	reach := regexp.MustCompile(`:instance/|:launch-template/| \*`)
	tpl := synthesize(t, example(t))
	for _, role := range []resources.Role{resources.ControlRole, resources.StackRole} {
		rights := only(rightsOf(t, tpl, role), "ec2:")
		if len(rights) == 0 {
			t.Errorf("%s has no EC2 rights", role)
		}
		for _, right := range rights {
			if reach.MatchString(right) && !guard.MatchString(right) {
				t.Errorf("%s isn't held to the cluster's tag: %s", role, right)
			}
		}
	}
}

func TestWarmInstancesMayStartInAGroupOfReservations(t *testing.T) {
	const place = "<AWS::Region>:<AWS::AccountId>:"
	same(t, "rights", []string{
		"ec2:StartInstances arn:<AWS::Partition>:ec2:" + place + "instance/* if aws:ResourceTag/nodewake:cluster StringEquals main",
		"ec2:StartInstances arn:<AWS::Partition>:resource-groups:" + place + "group/*",
	}, only(rightsOf(t, synthesize(t, infra.Props{}), resources.ControlRole), "ec2:StartInstances"))
}

func TestNodeReadsItsOwnFilesAndWritesItsOwnReport(t *testing.T) {
	tpl := synthesize(t, infra.Props{SetupScript: writeFile(t, "setup.sh", "mount -a")})
	want := []string{
		"dynamodb:GetItem <Tablesinstances.Arn>",
		"dynamodb:PutItem <Tablesreports.Arn> if dynamodb:LeadingKeys ForAllValues:StringEquals ${ec2:SourceInstanceARN}",
		"s3:GetObject arn:<AWS::Partition>:s3:::<assets>/*.nodewake-boot",
		"s3:GetObject arn:<AWS::Partition>:s3:::<assets>/*.nodewake-setup-main",
	}
	same(t, "the role's rights", want, all[policy](t, tpl, "AWS::IAM::Policy")["NodeRoleRights"].PolicyDocument.rights())
	same(t, "the rights for other roles", want, all[policy](t, tpl, "AWS::IAM::ManagedPolicy")["NodePolicy"].PolicyDocument.rights())
}

func TestNodeGetsTheSitesExtras(t *testing.T) {
	props, err := fromContext(t, `{"node_managed_policies": "arn:aws:iam::111122223333:policy/licences", "node_statements": [
		{"Action": "s3:GetObject", "Resource": "arn:aws:s3:::pdk/*"},
		{"Effect": "Deny", "Action": ["s3:*"], "Resource": "*", "Condition": {"Bool": {"aws:SecureTransport": "false", "aws:ViaAWSService": "false"}}}]}`)
	if err != nil {
		t.Fatal(err)
	}
	tpl := synthesize(t, props)
	type role struct{ ManagedPolicyArns texts }
	same(t, "managed", role{texts{"arn:aws:iam::111122223333:policy/licences"}}, all[role](t, tpl, "AWS::IAM::Role")["NodeRole"])
	extras := all[policy](t, tpl, "AWS::IAM::Policy")["NodeRoleDefaultPolicy"]
	same(t, "holder", texts{"<NodeRole>"}, extras.Roles)
	same(t, "statements", []string{
		"Deny s3:* * if aws:SecureTransport Bool false if aws:ViaAWSService Bool false",
		"s3:GetObject arn:aws:s3:::pdk/*",
	}, extras.PolicyDocument.rights())
}
