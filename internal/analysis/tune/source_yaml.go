package tune

import (
	"errors"
	"reflect"
	"regexp"

	"github.com/goccy/go-yaml"

	"github.com/nodewake/nodewake/internal/text/document"
)

// yamlLayout gives a YAML file's comments, and says whether its top level is a list.
func yamlLayout(data []byte) (comments yaml.CommentMap, isList bool) {
	written, err := document.Source(data, document.Options{})
	var tree any
	comments = yaml.CommentMap{}
	if err != nil || yaml.UnmarshalWithOptions([]byte(written), &tree, yaml.CommentToMap(comments)) != nil {
		return nil, false
	}
	_, isList = tree.([]any)
	return comments, isList
}

// asYAML writes JSON policies as YAML that reads back to the same policies.
func (s source) asYAML(edited []byte) ([]byte, error) {
	want, err := s.read("policy.json", edited)
	if err != nil {
		return nil, err
	}
	roots, _ := document.ParseJSON(string(edited), document.Options{MaxText: document.MaxSize}) // It has just been read.
	// A comment may have lost its place, as when a bare type became an object.
	for _, comments := range []yaml.CommentMap{s.comments, {}} {
		written, err := yaml.MarshalWithOptions(yamlValue(roots[0]), yaml.IndentSequence(true), yaml.WithComment(comments))
		got, _ := s.read("policy.yaml", written)
		if err == nil && reflect.DeepEqual(got, want) {
			return written, nil
		}
	}
	return nil, errors.New("YAML would change one of the policy's values; give a name that ends in .json")
}

// spelled is YAML to write as it stands. The encoder would write the label 1.10 as 1.1, and
// leaves some text unquoted that then reads as something else.
type spelled []byte

func (s spelled) MarshalYAML() ([]byte, error) { return s, nil }

// ordinaryText is what the encoder quotes correctly, where it needs quotes at all.
var ordinaryText = regexp.MustCompile(`^([A-Za-z][\w./*-]*|\d+[smh]\w*)$`)

func yamlValue(v document.Value) any {
	switch {
	case v.Kind == document.List:
		items := make([]any, len(v.Items))
		for i, item := range v.Items {
			items[i] = yamlValue(item)
		}
		return items
	case v.Kind == document.Object:
		members := make(yaml.MapSlice, len(v.Members))
		for i, m := range v.Members {
			members[i] = yaml.MapItem{Key: m.Key, Value: yamlValue(m.Value)}
		}
		return members
	case v.Kind == document.String && ordinaryText.MatchString(v.Text):
		return v.Text
	}
	return spelled(v.AppendJSON(nil))
}
