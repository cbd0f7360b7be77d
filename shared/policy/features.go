package policy

import (
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/catalog"
)

const maxFeatures = 100

// featuresForm leaves out all that --constraint or slurm.conf gives a meaning.
func featuresForm() form {
	return textForm(`a feature of letters, digits, "_", "." and "-"`, `"licensed"`, `[A-Za-z0-9_][A-Za-z0-9_.-]*`, 64).listOf(maxFeatures)
}

// reservedFeatures are those that a job must be able to trust.
func reservedFeatures() []string {
	return []string{string(OnDemand), string(Spot), string(catalog.X86), string(catalog.ARM)}
}

func readFeatures(r *reader, v value, s *spec) {
	f := featuresForm()
	words, _ := r.words(v, f)
	merged := slices.Clone(s.features)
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
	s.features = merged
}

// nameMisleads reports whether the pool's name, which is a feature too, makes
// a promise that the pool doesn't keep.
func (p Pool) nameMisleads() bool {
	name := strings.ToLower(p.Name)
	return slices.Contains(reservedFeatures(), name) && !slices.Contains(p.promises(), name)
}
