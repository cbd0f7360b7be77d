package importer

import (
	"errors"
	"slices"
	"strings"
)

// maxEffort bounds the work on a file whose queues' settings multiply with their pools.
const maxEffort = 1_000_000

// setting is one thing that the config asks of a pool or a partition.
type setting[T any] struct {
	// from is the value that asks for it, and with are others that it uses up.
	from *node
	with []*node
	// slot, if it is set, lets a later setting of the same slot override this one.
	slot string
	// apply makes the change, or says why it can't be made.
	apply func(*T) error
	// caveat is noted if the setting is carried over.
	caveat string
}

// incapable is a refusal that lies with the instance type, not with the value.
type incapable struct{ instanceType, cannot string }

func (e incapable) Error() string { return e.instanceType + " can't " + e.cannot }

// settle applies each setting that leaves the target valid, and lists the others.
func settle[T interface{ Clone() T }](im *importer, target T, settings []setting[T], valid func(T) error) T {
	if !im.spend(len(settings)) {
		return target
	}
	settings = winners(settings)
	// Most configs are sound, and one check of the whole is enough.
	if whole, err := try(target, valid, settings...); err == nil {
		accept(im, settings...)
		return whole
	}
	for _, s := range settings {
		next, err := try(target, valid, s)
		if err == nil {
			target = next
			accept(im, s)
			continue
		}
		for _, n := range append([]*node{s.from}, s.with...) {
			if refusal, ok := errors.AsType[incapable](err); ok {
				im.skip(n, "not applied to types that can't "+refusal.cannot, refusal.instanceType)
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
		carry(s.from)
		carry(s.with...)
		if s.caveat != "" {
			im.remark(s.from, s.caveat)
		}
	}
}

// winners leaves out the settings that later ones override.
func winners[T any](settings []setting[T]) (kept []setting[T]) {
	taken := map[string]bool{}
	for _, s := range slices.Backward(settings) {
		if s.slot == "" || !taken[s.slot] {
			taken[s.slot], kept = true, append(kept, s)
			continue
		}
		for _, n := range append([]*node{s.from}, s.with...) {
			n.spare = overridden
		}
	}
	slices.Reverse(kept)
	return kept
}

// spend reports whether the import may go on.
func (im *importer) spend(effort int) bool {
	im.effort += effort
	return im.effort <= maxEffort
}

// validPartition gives the first thing that policy.Read has against the partition.
func (im *importer) validPartition(p Partition) error {
	// A check costs about as much as applying this many settings.
	cost := 25
	for _, pool := range p.Pools {
		cost += 1 + len(pool.Alternatives)
	}
	if !im.spend(cost) {
		return errors.New("not checked")
	}
	if messages := im.check(p); len(messages) > 0 {
		return errors.New(messages[0])
	}
	return nil
}

// validPool checks a pool as the only one of the named partition.
func (im *importer) validPool(partition string, pool Pool) error {
	err := im.validPartition(Partition{Name: partition, Pools: []Pool{pool}})
	if err == nil {
		return nil
	}
	problem, _, _ := strings.Cut(err.Error(), "; ")
	if name, cannot, ok := strings.Cut(problem, " can't "); ok && (name == pool.InstanceType || slices.Contains(pool.Alternatives, name)) {
		return incapable{name, cannot}
	}
	return err
}
