package policy

import (
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/catalog"
)

// Item is the text of an item of the policies table as a File, which messages call "policy".
func Item(text string) File { return File{Name: "policy", Data: []byte(text)} }

// ReadAccepted is Read for a policy that a cluster has put in force, now or earlier. It skips
// the three checks in this file, because a stack may have accepted a policy without them, and
// that policy must still be shown, resized and rolled back to.
func ReadAccepted(cat *catalog.Catalog, file File) ([]Document, error) {
	return readAll(reader{lookups: newLookups(cat), accepted: true}, file)
}

func (r *reader) failUnlessAccepted(at place, format string, args ...any) {
	if !r.accepted {
		r.fail(at, format, args...)
	}
}

// checkPercentile refuses a fraction such as 0.9, with which the alarm would almost never
// fire.
func (r *reader) checkPercentile(v value, n float64) {
	if n > 1 {
		return
	}
	meant := 90.0
	if n >= 0.5 && n < 1 {
		meant = 100 * n
	}
	r.failUnlessAccepted(v.At, "%s asks for only %g%% of starts to be within the target; give a percentage above 1, such as %.6g", v, n, meant)
}

// checkTypeFeatures refuses a feature that is another instance type's name, so that
// --constraint with a type's name gets that type.
func (r *reader) checkTypeFeatures(at place, pool Pool) (ok bool) {
	for _, feature := range append([]string{pool.Name}, pool.Features...) {
		if t, isType := r.catalog.Lookup(feature); isType && t.Name != pool.Type.Name {
			r.failUnlessAccepted(at, "the feature %q names another instance type, so a job that asks for it could land on %s; rename it, or give %s a pool of its own",
				feature, pool.Type.Name, t.Name)
			return false
		}
	}
	return true
}

// reportSharedReservations refuses a capacity reservation that is shared by pools with no
// instance type in common, since a reservation is for one type. A group of reservations may
// have many.
func reportSharedReservations(drafts []draft) {
	type use struct {
		partition, own string
		// possible are the types that every pool so far with this reservation can launch.
		possible []catalog.InstanceType
	}
	uses := map[string]*use{}
	for _, d := range drafts {
		for i, pool := range d.Pools {
			id := pool.Launch.CapacityReservation
			if !strings.HasPrefix(id, "cr-") {
				continue
			}
			types := pool.Types()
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
				d.reader.failUnlessAccepted(d.poolAt[i], `capacity reservation %s holds one instance type, so it can't serve both %s and %s (in partition %q); `+
					`give each type's pools their own "capacity_reservation", or the ARN of a group of reservations`, id, pool.Type.Name, u.own, text.Excerpt(u.partition))
			}
		}
	}
}
