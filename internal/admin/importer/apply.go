package importer

import (
	"errors"
	"slices"

	"github.com/nodewake/nodewake/shared/policy"
)

// maxEffort bounds the work on one file, which grows with its settings times its pools.
const maxEffort = 1_000_000

// setting is one change that the config asks for in a pool or a partition.
type setting[T any] struct {
	// from is the value that gives the setting. with are other values that it also carries over.
	from *value
	with []*value
	// overrideKey, if set, lets a later setting with the same key override this one.
	overrideKey string
	// apply makes the change, or says why it can't be made.
	apply func(*T) error
	// caveat is noted if the setting is carried over.
	caveat string
}

func (s setting[T]) values() []*value { return append([]*value{s.from}, s.with...) }

// applyValid applies each setting that leaves the target valid, and notes the others.
func applyValid[T interface{ Clone() T }](im *importer, target T, settings []setting[T], valid func(T) error) T {
	if !im.spend(len(settings)) {
		return target
	}
	settings = withoutOverridden(settings)
	// In most configs all settings are valid, and one check is enough.
	if all, err := try(target, valid, settings...); err == nil {
		accept(im, settings...)
		return all
	}
	for _, s := range settings {
		next, err := try(target, valid, s)
		if err == nil {
			target = next
			accept(im, s)
			continue
		}
		for _, n := range s.values() {
			if refusal, ok := errors.AsType[*policy.UnsupportedError](err); ok {
				im.skip(n, "not applied to types that can't "+refusal.Cannot, refusal.InstanceType)
			} else if n == s.from || n.given() {
				im.skip(n, err.Error())
			}
		}
	}
	return target
}

func try[T interface{ Clone() T }](target T, valid func(T) error, settings ...setting[T]) (T, error) {
	target = target.Clone()
	for _, s := range settings {
		if err := s.apply(&target); err != nil {
			return target, err
		}
	}
	return target, valid(target)
}

func accept[T any](im *importer, settings ...setting[T]) {
	for _, s := range settings {
		carry(s.values()...)
		if s.caveat != "" {
			im.note(s.from, s.caveat)
		}
	}
}

// withoutOverridden leaves out the settings that later ones override.
func withoutOverridden[T any](settings []setting[T]) (kept []setting[T]) {
	taken := map[string]bool{}
	for _, s := range slices.Backward(settings) {
		if s.overrideKey == "" || !taken[s.overrideKey] {
			taken[s.overrideKey], kept = true, append(kept, s)
			continue
		}
		for _, n := range s.values() {
			n.whyUnused = overridden
		}
	}
	slices.Reverse(kept)
	return kept
}

// spend counts work against maxEffort, and reports whether the import may go on.
func (im *importer) spend(effort int) bool {
	im.effort += effort
	return im.effort <= maxEffort
}

// validPartition returns the first problem that policy.Read finds in the partition.
func (im *importer) validPartition(p Partition) error {
	// A check costs about as much as applying this many settings.
	cost := 25
	for _, pool := range p.Pools {
		cost += 1 + len(pool.Alternatives)
	}
	if !im.spend(cost) {
		return errors.New("not checked")
	}
	if errs := im.check(p); len(errs) > 0 {
		return errs[0]
	}
	return nil
}
