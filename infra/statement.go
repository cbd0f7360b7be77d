package infra

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
)

// Statement is an IAM statement, with the field names of IAM's own JSON.
type Statement struct {
	// Sid is only a label for the reader of the settings.
	Sid string
	// Effect is Allow, which is the default, or Deny.
	Effect   string
	Action   Strings
	Resource Strings
	// Condition has values by operator and key.
	Condition map[string]map[string]Strings
}

// Strings is a list that JSON may give as its only element, as in IAM.
type Strings []string

// UnmarshalJSON reads a string or a list of them.
func (s *Strings) UnmarshalJSON(data []byte) error {
	var one string
	if json.Unmarshal(data, &one) == nil {
		*s = Strings{one}
		return nil
	}
	return refuse(json.Unmarshal(data, (*[]string)(s)) != nil, "%s is neither a string nor a list of strings", data)
}

func (s Statement) check(setting string) error {
	return errors.Join(
		form{`Allow|Deny`, "Allow or Deny"}.optional(setting+".Effect", s.Effect),
		refuse(len(s.Action) == 0 || len(s.Resource) == 0, "%s: it needs both Action and Resource", setting),
		form{`\*|[A-Za-z0-9-]+:[A-Za-z0-9*]+`, "an action such as s3:GetObject"}.each(setting+".Action", s.Action...),
		form{`\*|arn:.+`, "an ARN or *"}.each(setting+".Resource", s.Resource...),
	)
}

func (s Statement) grant() grant {
	g := grant{deny: s.Effect == "Deny", actions: s.Action, resources: s.Resource}
	for _, operator := range slices.Sorted(maps.Keys(s.Condition)) {
		for _, key := range slices.Sorted(maps.Keys(s.Condition[operator])) {
			g.when = append(g.when, condition{operator: operator, key: key, values: s.Condition[operator][key]})
		}
	}
	return g
}
