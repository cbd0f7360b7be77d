package policy

import (
	"maps"
	"strings"

	"github.com/nodewake/nodewake/internal/text/document"
)

const (
	// EC2 takes 50 tags, and nodewake sets five.
	maxTags     = 45
	maxTagKey   = 128
	maxTagValue = 256
)

func readTags(r *reader, v value, f form, s *spec) {
	if v.Kind != document.Object {
		r.expected(v, f.noun, f.example)
		return
	}
	merged := map[string]string{}
	maps.Copy(merged, s.Launch.Tags)
	for _, m := range v.Members {
		key, keyOK := r.tagKey(m)
		text, textOK := r.line(m.Value, form{noun: "a tag's value", example: `"dv", or "" for none`, most: maxTagValue})
		if keyOK && textOK {
			merged[key] = text
		}
	}
	switch {
	case len(merged) > maxTags:
		r.fail(v.At, "that makes %d tags, and nodewake needs 5 of the 50 that EC2 takes; keep to %d, counting the partition's", len(merged), maxTags)
	case len(merged) > 0:
		s.Launch.Tags = merged
	}
}

func (r *reader) tagKey(m member) (string, bool) {
	key, ok := r.line(value{At: m.KeyAt, Kind: document.String, Text: m.Key}, form{most: maxTagKey})
	switch lower := strings.ToLower(key); {
	case !ok:
	case key == "" || key != m.Key:
		r.fail(m.KeyAt, `the tag's key is empty, or has a space at one end; write it as in "team"`)
	case strings.HasPrefix(lower, "aws:"):
		r.fail(m.KeyAt, `AWS reserves keys that start with "aws:"; choose another`)
	case strings.HasPrefix(lower, "nodewake:"):
		r.fail(m.KeyAt, `nodewake knows its instances by keys that start with "nodewake:"; choose another`)
	default:
		return key, true
	}
	return "", false
}
