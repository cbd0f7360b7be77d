package policy

import (
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/catalog"
)

const maxFeatures = 100

// featuresForm allows no character that has a meaning to --constraint or slurm.conf.
func featuresForm() form {
	return textForm(`a feature of letters, digits, "_", "." and "-"`, `"licensed"`, `[A-Za-z0-9_][A-Za-z0-9_.-]*`, 64).listOf(maxFeatures)
}

// reservedFeatures are set only by nodewake, so that jobs can rely on them.
func reservedFeatures() []string {
	return []string{string(OnDemand), string(Spot), string(catalog.X86), string(catalog.ARM)}
}

func readFeatures(r *reader, v value, f form, s *spec) {
	words, _ := r.commaList(v, f)
	merged := slices.Clone(s.Features)
	for _, word := range words {
		switch feature, ok := r.matching(word, f); {
		case !ok || slices.Contains(merged, feature):
		case slices.ContainsFunc(reservedFeatures(), func(own string) bool { return text.Fold(own) == text.Fold(feature) }):
			r.fail(word.At, `nodewake gives %s to just the nodes that it is true of, going by "purchase" and the type; remove it`, word)
		default:
			merged = append(merged, feature)
		}
	}
	if len(merged) > maxFeatures {
		r.fail(v.At, "with the partition's, that makes %d features; keep to %d", len(merged), maxFeatures)
		return
	}
	s.Features = merged
}

// nameMisleads reports whether the pool is named after a reserved feature that it lacks, such
// as an on-demand pool called "spot". A name is a feature too.
func (p Pool) nameMisleads() bool {
	name := strings.ToLower(p.Name)
	return slices.Contains(reservedFeatures(), name) && !slices.Contains(p.builtinFeatures(), name)
}

// NodeFeatures lists what --constraint can ask of the pool's nodes.
func (p Pool) NodeFeatures() []string {
	var list []string
	for _, f := range slices.Concat([]string{p.Name}, p.builtinFeatures(), p.Features) {
		if !slices.Contains(list, f) {
			list = append(list, f)
		}
	}
	return list
}

// builtinFeatures are those that nodewake adds. Each is true of every instance that the pool
// may launch.
func (p Pool) builtinFeatures() []string {
	list := []string{string(p.Type.Arch)}
	if !slices.ContainsFunc(p.Alternatives, func(t catalog.InstanceType) bool { return t.Name != p.Type.Name }) {
		list = append(list, p.Type.Name)
	}
	if !slices.ContainsFunc(p.Alternatives, func(t catalog.InstanceType) bool { return t.Family() != p.Type.Family() }) {
		list = append(list, p.Type.Family())
	}
	return append(list, string(p.Markets()[0]))
}
