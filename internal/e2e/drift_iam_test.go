//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/sim/awslog"
)

// rights are the statements of one role's policies.
type rights []iamStatement

type iamStatement struct {
	Sid, Effect      string
	Action, Resource oneOrMore
	// Condition holds values by operator and then by key.
	Condition map[string]map[string]oneOrMore
}

type oneOrMore []string

func (o *oneOrMore) UnmarshalJSON(data []byte) error {
	var one string
	if json.Unmarshal(data, &one) == nil {
		*o = oneOrMore{one}
		return nil
	}
	return json.Unmarshal(data, (*[]string)(o))
}

// permission is one action of a statement on one of its resources.
type permission struct{ action, resource string }

// parseRights refuses whatever permits couldn't judge as IAM does.
func parseRights(statements []byte) (rights, error) {
	var r rights
	decoder := json.NewDecoder(bytes.NewReader(statements))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&r); err != nil {
		return nil, err
	}
	for _, s := range r {
		if s.Effect != "Allow" && s.Effect != "Deny" {
			return nil, fmt.Errorf("unknown effect %q", s.Effect)
		}
		for operator := range s.Condition {
			if comparison(operator) == nil {
				return nil, fmt.Errorf("the drift tests don't know the operator %s", operator)
			}
		}
	}
	return r, nil
}

// permits returns the permissions that allow a need, or none if it is denied.
func (r rights) permits(need awslog.Need) []permission {
	var by []permission
	for _, s := range r {
		for _, p := range s.permissions() {
			if !wildcardMatch(strings.ToLower(p.action), strings.ToLower(need.Action)) || !wildcardMatch(p.resource, need.Resource) || !s.holds(need.Facts) {
				continue
			}
			if s.Effect == "Deny" {
				return nil
			}
			by = append(by, p)
		}
	}
	return by
}

func (r rights) granted() []permission {
	var all []permission
	for _, s := range r {
		if s.Effect == "Allow" {
			all = append(all, s.permissions()...)
		}
	}
	return all
}

func (s iamStatement) permissions() []permission {
	var all []permission
	for _, action := range s.Action {
		for _, resource := range s.Resource {
			all = append(all, permission{action, resource})
		}
	}
	return all
}

func (s iamStatement) holds(facts awslog.Facts) bool {
	for operator, keys := range s.Condition {
		for key, wanted := range keys {
			matches := func(value string) bool {
				return slices.ContainsFunc(wanted, func(w string) bool {
					w, known := withVariables(w, facts)
					return known && comparison(operator)(w, value)
				})
			}
			values := facts[key]
			ok := len(values) == 1 && matches(values[0])
			if strings.HasPrefix(operator, "ForAllValues:") {
				// As in IAM, this holds for a request that lacks the key.
				ok = !slices.ContainsFunc(values, func(v string) bool { return !matches(v) })
			}
			if !ok {
				return false
			}
		}
	}
	return true
}

func comparison(operator string) func(wanted, value string) bool {
	switch strings.TrimPrefix(operator, "ForAllValues:") {
	case "StringEquals":
		return func(wanted, value string) bool { return wanted == value }
	case "StringLike":
		return wildcardMatch
	}
	return nil
}

// withVariables fills in each ${key}. A value whose variable isn't set matches nothing.
func withVariables(text string, facts awslog.Facts) (filled string, known bool) {
	before, rest, found := strings.Cut(text, "${")
	if !found {
		return text, true
	}
	key, after, _ := strings.Cut(rest, "}")
	if len(facts[key]) != 1 {
		return "", false
	}
	after, known = withVariables(after, facts)
	return before + facts[key][0] + after, known
}

func wildcardMatch(pattern, text string) bool {
	switch {
	case pattern == "":
		return text == ""
	case pattern[0] == '*':
		return wildcardMatch(pattern[1:], text) || text != "" && wildcardMatch(pattern, text[1:])
	}
	return text != "" && (pattern[0] == '?' || pattern[0] == text[0]) && wildcardMatch(pattern[1:], text[1:])
}

func TestDriftEvaluatorAllowsAndDenies(t *testing.T) {
	r, err := parseRights([]byte(`[
		{"Effect": "Allow", "Action": ["s3:Get*"], "Resource": "bucket/*"},
		{"Effect": "Deny", "Action": "s3:GetObject", "Resource": "bucket/secret?"},
		{"Effect": "Allow", "Action": "ec2:Stop", "Resource": "*", "Condition": {"StringEquals": {"tag": ["a", "b"]}, "StringLike": {"via": "x*"}}},
		{"Effect": "Allow", "Action": "db:Put", "Resource": "t", "Condition": {"ForAllValues:StringEquals": {"keys": "id-${me}"}}}]`))
	must(t, err)
	for _, c := range []struct {
		action, resource string
		facts            awslog.Facts
		allowed          bool
	}{
		{"s3:getobject", "bucket/a/b", nil, true},
		{"s3:PutObject", "bucket/a", nil, false},
		{"s3:GetObject", "bucket2/a", nil, false},
		{"s3:GetObject", "Bucket/a", nil, false},
		{"s3:GetObject", "bucket/secret1", nil, false},
		{"s3:GetObject", "bucket/secret12", nil, true},
		{"ec2:Stop", "i", awslog.Facts{"tag": {"b"}, "via": {"xy"}}, true},
		{"ec2:Stop", "i", awslog.Facts{"tag": {"c"}, "via": {"xy"}}, false},
		{"ec2:Stop", "i", awslog.Facts{"tag": {"b"}, "via": {"yx"}}, false},
		{"ec2:Stop", "i", awslog.Facts{"via": {"xy"}}, false},
		{"db:Put", "t", awslog.Facts{"keys": {"id-1"}, "me": {"1"}}, true},
		{"db:Put", "t", awslog.Facts{"keys": {"id-1", "id-2"}, "me": {"1"}}, false},
		{"db:Put", "t", awslog.Facts{"keys": {"id-"}}, false},
		{"db:Put", "t", nil, true},
		{"db:Put", "t2", nil, false},
	} {
		if by := r.permits(awslog.Need{Action: c.action, Resource: c.resource, Facts: c.facts}); len(by) > 0 != c.allowed {
			t.Errorf("%s on %s with %v: allowed by %v, want allowed = %t", c.action, c.resource, c.facts, by, c.allowed)
		}
	}
}

func TestDriftEvaluatorRefusesWhatItCannotJudge(t *testing.T) {
	for _, statement := range []string{
		`{"Effect": "Allow", "NotAction": "s3:*", "Resource": "*"}`,
		`{"Effect": "Permit", "Action": "s3:*", "Resource": "*"}`,
		`{"Effect": "Allow", "Action": "s3:*", "Resource": "*", "Condition": {"StringEqualsIfExists": {"k": "v"}}}`,
	} {
		if _, err := parseRights([]byte("[" + statement + "]")); err == nil {
			t.Errorf("accepted %s", statement)
		}
	}
}
