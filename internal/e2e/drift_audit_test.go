//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/sim/awslog"
	"github.com/nodewake/nodewake/internal/sim/emulator"
)

// audit compares calls with the rights in the stack.
type audit struct {
	rights      map[resources.Role]rights
	settings    resources.Settings
	nodeRoleARN string

	used map[use]bool
	// denials has one example of each denial.
	denials map[use]string
}

type use struct {
	role resources.Role
	permission
}

func newAudit(t stackTemplate) (a *audit, err error) {
	a = &audit{used: map[use]bool{}, denials: map[use]string{}}
	if a.rights, err = t.rights(); err != nil {
		return nil, err
	}
	if a.settings, err = t.settings(); err != nil {
		return nil, err
	}
	profiles, err := resourcesOf[struct{ Roles [1]string }](t, "AWS::IAM::InstanceProfile")
	if err != nil {
		return nil, err
	}
	if len(profiles) != 1 || t.roleOf(profiles[0].props.Roles[0]) != resources.NodeRole {
		return nil, fmt.Errorf("want one instance profile, with the node role; the stack has %+v", profiles)
	}
	a.nodeRoleARN = roleARN(profiles[0].props.Roles[0])
	return a, a.judgeLambda(t)
}

// call judges a call in a cluster that has the given settings.
func (a *audit) call(c awslog.Call, cluster resources.Settings, test string) {
	if c.Key == emulator.AccessKey {
		return
	}
	role, twins := resources.Role(c.Key), a.twins(cluster)
	for _, need := range c.Needs {
		need.Resource = cmp.Or(twins[need.Resource], need.Resource)
		// Local nodes share one key, so a node is taken to be the instance that it names.
		if keys := need.Facts["dynamodb:LeadingKeys"]; role == resources.NodeRole && len(keys) > 0 && strings.HasPrefix(keys[0], a.settings.InstanceARNPrefix+"i-") {
			need.Facts["ec2:SourceInstanceARN"] = keys[:1]
		}
		a.judge(role, c.Operation+" in "+test, need)
		for _, implied := range a.implications() {
			if implied.action == need.Action {
				for _, further := range implied.needs(need) {
					a.judge(role, implied.why, further)
				}
			}
		}
	}
}

// twins gives the stack's ARN for each resource that a cluster knows only from its settings.
func (a *audit) twins(cluster resources.Settings) map[string]string {
	const zones = "arn:aws:route53:::hostedzone/"
	ours, theirs := cluster.Node, a.settings.Node
	twins := map[string]string{
		zones + cluster.HostedZone:   zones + a.settings.HostedZone,
		ours.MungeSecret:             theirs.MungeSecret,
		objectARN(ours.Setup.Object): objectARN(theirs.Setup.Object),
	}
	for arch, program := range ours.BootPrograms {
		twins[objectARN(program)] = objectARN(theirs.BootPrograms[arch])
	}
	return twins
}

func (a *audit) judge(role resources.Role, why string, need awslog.Need) {
	by := a.rights[role].permits(need)
	for _, p := range by {
		a.used[use{role, p}] = true
	}
	if len(by) == 0 {
		a.denials[use{role, permission{need.Action, need.Resource}}] = fmt.Sprintf("role %s is denied %s on %s (%s) with %v", role, need.Action, need.Resource, why, need.Facts)
	}
}

func (a *audit) denied() []string { return slices.Sorted(maps.Values(a.denials)) }

func (a *audit) unused() []string {
	var lines []string
	for role, r := range a.rights {
		for _, p := range r.granted() {
			if !a.used[use{role, p}] {
				lines = append(lines, fmt.Sprintf("role %s never uses %s on %s", role, p.action, p.resource))
			}
		}
	}
	slices.Sort(lines)
	return lines
}

func auditOf(t *testing.T) *audit {
	t.Helper()
	a, err := newAudit(templateOf(t))
	must(t, err)
	return a
}

func TestDriftAuditNamesDeniedCallsAndUnusedRights(t *testing.T) {
	t.Parallel()
	a := auditOf(t)
	call := func(key, action string) {
		need := awslog.Need{Action: action, Resource: tableARN(resources.Nodes())}
		a.call(awslog.Call{Key: key, Operation: "Op", Needs: []awslog.Need{need}}, resources.Settings{}, "Test")
	}
	scan := "role reader never uses dynamodb:Scan on " + tableARN(resources.Nodes())
	call("operator", "dynamodb:Scan")
	if !slices.Contains(a.unused(), scan) {
		t.Errorf("before the reader's call, %q isn't among %q", scan, a.unused())
	}
	call("reader", "dynamodb:Scan")
	call(emulator.AccessKey, "dynamodb:DeleteTable")
	if slices.Contains(a.unused(), scan) || len(a.denied()) > 0 {
		t.Errorf("after the reader's call: unused %q, denied %q", a.unused(), a.denied())
	}
	call("reader", "dynamodb:PutItem")
	call("stranger", "dynamodb:Scan")
	if got := a.denied(); len(got) != 2 || !strings.HasPrefix(got[0], "role reader is denied dynamodb:PutItem") || !strings.HasPrefix(got[1], "role stranger") {
		t.Errorf("denied %q, want the reader's write and the stranger's read", got)
	}
}
