package policy

import (
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/catalog"
)

// StoredName is the name of a File that is a cluster's own item. The mistakes
// here are let pass in it: a policy in force may have them, and refusing its
// text would stop it from being shown, resized or rolled back to.
const StoredName = "policy"

func (r *reader) mistake(at place, format string, args ...any) {
	if r.file != StoredName {
		r.fail(at, format, args...)
	}
}

// checkPercentile catches a fraction, which would leave the alarm all but blind.
func (r *reader) checkPercentile(v value, n float64) {
	if n > 1 {
		return
	}
	meant := 90.0
	if n >= 0.5 && n < 1 {
		meant = 100 * n
	}
	r.mistake(v.At, "%s asks for only %g%% of starts to be within the target; give a percentage above 1, such as %.6g", v, n, meant)
}

// checkTypeFeatures keeps --constraint with a type's name from landing on another type.
func (r *reader) checkTypeFeatures(at place, pool Pool) (ok bool) {
	for _, feature := range append([]string{pool.Name}, pool.Features...) {
		if t, isType := r.catalog.Lookup(feature); isType && t.Name != pool.Type.Name {
			r.mistake(at, "the feature %q names another instance type, so a job that asks for it could land on %s; rename it, or give %s a pool of its own",
				feature, pool.Type.Name, t.Name)
			return false
		}
	}
	return true
}

// reportSharedReservations finds a reservation, which holds one type, among
// pools that have none in common. A group of reservations may hold many.
func reportSharedReservations(drafts []draft) {
	type use struct {
		partition, own string
		// possible are the types that all its pools so far can launch.
		possible []catalog.InstanceType
	}
	uses := map[string]*use{}
	for _, d := range drafts {
		for i, pool := range d.Pools {
			id := pool.Launch.CapacityReservation
			if !strings.HasPrefix(id, "cr-") {
				continue
			}
			types := append([]catalog.InstanceType{pool.Type}, pool.Alternatives...)
			u := uses[id]
			if u == nil {
				uses[id] = &use{d.Name, pool.Type.Name, types}
				continue
			}
			if len(u.possible) == 0 {
				continue // It has been reported.
			}
			u.possible = slices.DeleteFunc(u.possible, func(t catalog.InstanceType) bool {
				return !slices.ContainsFunc(types, func(own catalog.InstanceType) bool { return own.Name == t.Name })
			})
			if len(u.possible) == 0 {
				d.reader.mistake(d.poolAt[i], `capacity reservation %s holds one instance type, so it can't serve both %s and %s (in partition %q); `+
					`give each type's pools their own "capacity_reservation", or the ARN of a group of reservations`, id, pool.Type.Name, u.own, text.Excerpt(u.partition))
			}
		}
	}
}
