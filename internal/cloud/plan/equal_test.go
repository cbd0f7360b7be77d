package plan

import (
	"reflect"
	"testing"
	"time"
)

func TestComparisonsMissNoField(t *testing.T) {
	checkEveryField(t, sameNode)
	checkEveryField(t, sameLedger)
}

func checkEveryField[T any](t *testing.T, same func(a, b *T) bool) {
	for _, v := range variants(reflect.TypeFor[T]()) {
		zero, set := v.zero.Addr().Interface().(*T), v.set.Addr().Interface().(*T)
		if same(zero, set) || !same(set, set) {
			t.Errorf("the comparison of %T misses %s", *zero, v.path)
		}
	}
}

// variant is two values that differ only in the field at path.
type variant struct {
	path      string
	zero, set reflect.Value
}

func variants(typ reflect.Type) (list []variant) {
	wrap := func(path string, inner reflect.Type, put func(outer, inner reflect.Value)) {
		for _, v := range variants(inner) {
			outer := variant{path + v.path, reflect.New(typ).Elem(), reflect.New(typ).Elem()}
			put(outer.zero, v.zero)
			put(outer.set, v.set)
			list = append(list, outer)
		}
	}
	leaf := variant{"", reflect.New(typ).Elem(), reflect.New(typ).Elem()}
	switch {
	case typ == reflect.TypeFor[time.Time]():
		leaf.set.Set(reflect.ValueOf(time.Unix(1, 0)))
	case typ.Kind() == reflect.Struct:
		for field := range typ.Fields() {
			wrap("."+field.Name, field.Type, func(outer, inner reflect.Value) { outer.FieldByIndex(field.Index).Set(inner) })
		}
		return list
	case typ.Kind() == reflect.Slice:
		wrap("[0]", typ.Elem(), func(outer, inner reflect.Value) { outer.Set(reflect.Append(outer, inner)) })
		return list
	case typ.Kind() == reflect.Map:
		wrap("[key]", typ.Elem(), func(outer, inner reflect.Value) {
			outer.Set(reflect.MakeMap(typ))
			outer.SetMapIndex(reflect.Zero(typ.Key()), inner)
		})
		return list
	case typ.Kind() == reflect.Bool:
		leaf.set.SetBool(true)
	default: // This makes a number or a string, and panics for any other kind.
		leaf.set.Set(reflect.ValueOf(1).Convert(typ))
	}
	return []variant{leaf}
}
