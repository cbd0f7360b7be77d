package policy

import (
	"fmt"
	"strings"

	"github.com/nodewake/nodewake/internal/text/document"
	"github.com/nodewake/nodewake/shared/catalog"
)

// maxGlobs bounds the passes that one file makes over the catalogue.
const maxGlobs = 2000

// selection is the types that one name or glob of a file stands for.
type selection struct {
	source value
	glob   bool
	types  []catalog.InstanceType
}

func typeForm() form {
	return form{noun: "an instance type or a glob", example: `"c7a.xlarge" or "r7a.*"`}
}

func excludeForm() form {
	return form{noun: typeForm().noun, example: `"*.metal*"`}.listOf(document.MaxValues)
}

// lookUpTypes gives the types that a name or a glob matches. Matching none is a problem even
// in "exclude", where a typo would let types through.
func (r *reader) lookUpTypes(v value) []catalog.InstanceType {
	name, ok := r.text(v, typeForm().noun, typeForm().example)
	if !ok || r.stopped {
		return nil
	}
	if !catalog.IsGlob(name) {
		if t, ok := r.catalog.Lookup(name); ok {
			return []catalog.InstanceType{t}
		}
		fix := `give one EC2 type such as "c7a.xlarge", or a glob such as "r7a.*"`
		if near, ok := r.catalog.Nearest(name); ok {
			fix = fmt.Sprintf("did you mean %q?", near)
		}
		r.fail(v.At, "unknown type %s; %s", v, fix).UnknownType = name
		return nil
	}
	r.globs++
	if r.globs > maxGlobs {
		r.stop(v.At, "the file holds over %d globs; use fewer and wider ones", maxGlobs)
		return nil
	}
	if types := r.matches[name]; len(types) > 0 {
		return types
	}
	types, err := r.catalog.Match(name)
	r.matches[name] = types
	switch {
	case err != nil:
		r.fail(v.At, `%s is not a valid glob; use *, ? and closed brackets, as in "[cm]7a.*"`, v)
	case len(types) == 0:
		r.fail(v.At, `%s matches no instance type; check its spelling against a glob such as "r7a.*"`, v)
	}
	return types
}

func (r *reader) readExclude(v *value) map[string]bool {
	if v == nil {
		return nil
	}
	items, _ := r.list(*v, excludeForm())
	excluded := map[string]bool{}
	for _, item := range items {
		for _, t := range r.lookUpTypes(item) {
			excluded[t.Name] = true
		}
	}
	return excluded
}

// usableTypes gives the types of a pool or an alternative. "exclude" removes types from globs
// only. A type that can't back a node is reported, never dropped silently.
func (r *reader) usableTypes(v value, excluded map[string]bool) selection {
	var (
		usable   []catalog.InstanceType
		unusable []string
		why      error
	)
	glob := catalog.IsGlob(v.Scalar())
	matched := r.lookUpTypes(v)
	for _, t := range matched {
		if glob && excluded[t.Name] {
			continue
		}
		if err := t.CheckUsable(); err != nil {
			unusable, why = append(unusable, t.Name), err
			continue
		}
		usable = append(usable, t)
	}
	switch {
	case why != nil && glob:
		r.fail(v.At, `%s matches types that can't be nodes (%s): %v; narrow the glob, or add them to "exclude"`, v, strings.Join(unusable, ", "), why)
	case why != nil:
		r.fail(v.At, "%s can't be a node: %v; choose another type", unusable[0], why)
	case len(matched) > 0 && len(usable) == 0:
		r.fail(v.At, `"exclude" takes away every type that %s matches; narrow it, or remove this entry`, v)
	}
	return selection{source: v, glob: glob, types: usable}
}
