package contract_test

import (
	"fmt"
	"reflect"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
)

func noon() time.Time { return time.Date(2100, time.March, 2, 12, 0, 0, 0, time.UTC) }

// filled sets every field of a T, each to a value of its own, so that a field
// added later is tested too. The record's Meta stays that of a new record.
func filled[T any]() (value T) {
	new(filler).fill(reflect.ValueOf(&value).Elem())
	return value
}

type filler struct{ count int64 }

func (f *filler) fill(v reflect.Value) {
	f.count++
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeFor[record.Meta]():
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(noon().Add(time.Duration(f.count) * (time.Second + time.Nanosecond))))
	case v.Type() == reflect.TypeFor[record.Traits]():
		v.SetUint(uint64(record.StaysClosed<<1 - 1)) // Every trait, up to the last.
	case kind == reflect.Struct:
		for i := range v.NumField() {
			f.fill(v.Field(i))
		}
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		f.fill(v.Elem())
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		f.fill(v.Index(0))
		f.fill(v.Index(1))
	case kind == reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		f.fill(key)
		f.fill(value)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case kind == reflect.String:
		v.SetString(fmt.Sprintf("%d \"é\" <\\>\n", f.count))
	case kind == reflect.Bool:
		v.SetBool(true)
	case v.CanInt():
		v.SetInt(1<<60 + f.count) // More digits than a float64 keeps.
	case v.CanFloat():
		v.SetFloat(float64(f.count) + 0.0625)
	default:
		panic("filler needs a case for " + v.Type().String())
	}
}
