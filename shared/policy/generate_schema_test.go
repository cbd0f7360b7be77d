package policy

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/invopop/jsonschema"

	"github.com/nodewake/nodewake/internal/text/document"
)

// The generators live among the tests to keep them out of every program.

type schema = jsonschema.Schema

// GenerateSchema gives the JSON Schema. It knows each value's form in its usual
// spelling, and leaves the catalogue and the rules between fields to Read.
func GenerateSchema() ([]byte, error) {
	g := schemaGenerator{newFormat()}
	defs := jsonschema.Definitions{}
	for name, fields := range map[string]table[spec]{"partition_object": g.partition, "pool_object": g.pool} {
		defs[name] = objectSchema(g, fields)
		// The two have most of their fields in common.
		for pair := defs[name].Properties.Oldest(); pair != nil; pair = pair.Next() {
			def := strings.TrimPrefix(pair.Key, "$")
			defs[def], pair.Value = pair.Value, ref(def)
		}
	}
	root := anyOf(ref("partition_object"), &schema{Type: "array", Items: ref("partition_object"), MinItems: new(uint64(1))})
	// Editors know this draft best.
	root.Version, root.Title, root.Definitions = "http://json-schema.org/draft-07/schema#", "nodewake policy", defs
	data, err := json.MarshalIndent(root, "", "  ")
	return append(data, '\n'), err
}

type schemaGenerator struct{ *format }

func objectSchema[T any](g schemaGenerator, fields table[T]) *schema {
	object := closedObject()
	for _, f := range fields {
		s := g.value(f.form)
		if s.Description = f.meaning; f.byDefault == required {
			object.Required = append(object.Required, f.name)
		} else {
			s.Description += " Default: " + f.byDefault + "."
		}
		object.Properties.Set(f.name, s)
	}
	return object
}

func (g schemaGenerator) value(f form) *schema {
	if f.mostItems == 0 {
		return g.single(f)
	}
	list := &schema{Type: "array", Items: g.single(f)}
	if f.mostItems < document.MaxValues {
		list.MaxItems = new(uint64(f.mostItems))
	}
	if f.schemaKind == asPool {
		list.MinItems = new(uint64(1))
	}
	if f.pattern != "" {
		return anyOf(list, textSchema(f.pattern+`( *, *`+f.pattern+`)*`, 0))
	}
	return anyOf(list, g.single(f))
}

func (g schemaGenerator) single(f form) *schema {
	const (
		duration = `(\d+(\.\d+)? *(ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?) *)+`
		size     = `\d+(\.\d+)? *[KMGTkmgt](i?[Bb]?)`
		day      = `([Mm]on|[Tt]ue|[Ww]ed|[Tt]hu|[Ff]ri|[Ss]at|[Ss]un)[a-z]*`
		days     = `(daily|weekdays|weekends|` + day + `( *- *` + day + `)?)`
	)
	mebibytes := &schema{Type: "integer", Minimum: "0"}
	switch f.schemaKind {
	case asText:
		return textSchema(f.pattern, f.most)
	case asLine:
		return anyOf(textSchema(f.pattern, f.most), &schema{Type: "number"})
	case asChoice:
		return enum(f.choices...)
	case asBoolean:
		return &schema{Type: "boolean"}
	case asWhole:
		whole := &schema{Type: "integer", Minimum: json.Number(strconv.Itoa(f.least)), Maximum: json.Number(strconv.Itoa(f.most))}
		if len(f.choices) > 0 {
			return anyOf(whole, enum(f.choices...))
		}
		return whole
	case asPrice:
		return &schema{Type: "number", ExclusiveMinimum: "0"}
	case asPercentile:
		return anyOf(&schema{Type: "number", ExclusiveMinimum: "1", Maximum: "100"}, textSchema(`p(100|([2-9]|[1-9]\d)(\.\d+)?)`, 0))
	case asDuration:
		return textSchema(duration, 0)
	case asDurationOrNever:
		return anyOf(textSchema(duration, 0), enum("never"))
	case asSize:
		return anyOf(textSchema(size, 0), mebibytes)
	case asHeadroom:
		return anyOf(textSchema(`\d?\d(\.\d+)? *%|`+size, 0), mebibytes)
	case asDays:
		return anyOf(textSchema(days+`( *, *`+days+`)*`, 0), &schema{Type: "array", Items: textSchema(days, 0), MinItems: new(uint64(1))})
	case asSlurmTime:
		return anyOf(textSchema(slurmTimePattern+`|`+duration, 0), enum(unlimited, "INFINITE"), &schema{Type: "integer", Minimum: "0"})
	case asTags:
		return tagsSchema()
	case asPool:
		return anyOf(&schema{Type: "string"}, ref("pool_object"))
	case asSchedule:
		object := objectSchema(g, g.schedule)
		object.AnyOf = requiring("static_nodes", "spare_nodes", "warm_nodes", "idle_timeout")
		return object
	case asDisk:
		return objectSchema(g, g.disk)
	case asLaunchTemplate:
		object := objectSchema(g, g.launchTemplate)
		object.OneOf = requiring("id", "name")
		return anyOf(g.single(templateNameForm()), object)
	case asSLO:
		return objectSchema(g, g.slo)
	case asSlurm:
		object := closedObject()
		for _, key := range g.slurm {
			object.Properties.Set(key.name, g.value(key.form))
		}
		return object
	}
	panic("no schema for " + f.noun)
}

func tagsSchema() *schema {
	keys := &schema{MinLength: new(uint64(1)), MaxLength: new(uint64(maxTagKey)), Not: &schema{Pattern: `^(aws|nodewake):`}}
	values := anyOf(textSchema("", maxTagValue), &schema{Type: "number"}, &schema{Type: "boolean"})
	return &schema{Type: "object", MaxProperties: new(uint64(maxTags)), PropertyNames: keys, AdditionalProperties: values}
}

func textSchema(pattern string, most int) *schema {
	s := &schema{Type: "string"}
	if pattern != "" {
		s.Pattern = `^(?:` + pattern + `)$`
	}
	if most > 0 {
		s.MaxLength = new(uint64(most))
	}
	return s
}

func enum(choices ...string) *schema {
	s := &schema{}
	for _, c := range choices {
		s.Enum = append(s.Enum, c)
	}
	return s
}

func requiring(names ...string) (each []*schema) {
	for _, name := range names {
		each = append(each, &schema{Required: []string{name}})
	}
	return each
}

func closedObject() *schema {
	return &schema{Type: "object", Properties: jsonschema.NewProperties(), AdditionalProperties: jsonschema.FalseSchema}
}

func anyOf(choices ...*schema) *schema { return &schema{AnyOf: choices} }

func ref(name string) *schema { return &schema{Ref: "#/$defs/" + name} }
