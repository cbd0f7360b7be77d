package preview_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/admin/preview"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

// TestEveryFieldIsClassified changes each field of a resolved policy alone, so
// that one which is added without a rule can't be left out of a plan.
func TestEveryFieldIsClassified(t *testing.T) {
	const fields = `"startup_slo":{"target":"1m"},"pools":[{"instance_type":"c7i.large","alternatives":["m7i.large"],
		"schedules":[{"days":"mon","from":"08:00","to":"19:00","timezone":"UTC","static_nodes":1,"warm_nodes":1,"idle_timeout":"1h"}]}]`
	old := read(t, "p", fields)
	for i := range leaves("", reflect.ValueOf(&old).Elem()) {
		next := read(t, "p", fields)
		l := leaves("", reflect.ValueOf(&next).Elem())[i]
		if l.path == ".Name" || l.path == ".Pools.Name" {
			continue // These say which is which.
		}
		if l.path == ".Pools.SpotUSD" || l.path == ".Pools.PinnedRank" {
			continue // These are the survey's, and show as costs and as a restart.
		}
		alter(l.value)
		p := compare([]policy.Partition{old}, []policy.Partition{next}).Partitions[0]
		if len(p.Fields) == 0 && !slices.ContainsFunc(p.Pools, func(pool preview.Pool) bool { return len(pool.Fields) > 0 }) {
			t.Errorf("a change of Partition%s shows in no plan; give it a rule in fields.go", l.path)
		}
	}
}

type leaf struct {
	path  string
	value reflect.Value
}

func leaves(path string, v reflect.Value) (found []leaf) {
	switch {
	case v.Type() == reflect.TypeFor[catalog.InstanceType](): // The rest of it isn't the policy's.
		return []leaf{{path, v.FieldByName("Name")}}
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			found = append(found, leaves(path+"."+v.Type().Field(i).Name, v.Field(i))...)
		}
		return found
	case v.Kind() == reflect.Slice && v.Len() > 0:
		return leaves(path, v.Index(0))
	}
	return []leaf{{path, v}}
}

func alter(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		v.SetBool(!v.Bool())
	case kind == reflect.String:
		v.SetString(v.String() + "x")
	case v.CanInt():
		v.SetInt(v.Int() + 1)
	case v.CanFloat():
		v.SetFloat(v.Float() + 1)
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		alter(v.Index(0))
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.Zero(v.Type().Key()), reflect.Zero(v.Type().Elem()))
	default:
		panic("alter needs a case for " + v.Type().String())
	}
}

func TestEffects(t *testing.T) {
	for _, c := range []struct {
		old, next, want string
		restarts        bool
	}{
		{``, `"idle_timeout":"never","static_nodes":2`, "static_nodes live, idle_timeout live", false},
		{``, `"max_nodes":11`, "max_nodes live", true},
		{``, `"max_nodes":9`, "max_nodes removes-nodes", true},
		{``, `"features":["fast"]`, "features live", true},
		{``, `"smt":false`, "smt reshapes-nodes", true},
		{``, `"memory_headroom":"1G"`, "real_memory reshapes-nodes", true},
		{``, `"purchase":"spot"`, "purchase reshapes-nodes", true},
		{`"purchase":"spot"`, `"purchase":"spot-then-on-demand"`, "purchase new-instances", false},
		{`"purchase":"spot"`, `"purchase":"spot-then-on-demand","smt":false`, "purchase new-instances, smt reshapes-nodes", true},
		{``, `"alternatives":["m7i.large"]`, "alternatives reshapes-nodes", true},
		{`"alternatives":["m7i.large"]`, `"alternatives":["m7i.large","r7i.large"]`, "alternatives new-instances", false},
		{``, `"tags":{"a":"b"},"label":"l"`, "tags new-instances, label new-instances", false},
		{``, `"image":"ami-0123456789abcdef0","disk":{"size_gib":50}`, "image replaces-instances, disk replaces-instances", false},
	} {
		with := func(fields string) []policy.Partition {
			return []policy.Partition{read(t, "p", `"default_mem_per_cpu":"1G","pools":[{"instance_type":"c7i.large",`+fields+`}]`)}
		}
		s := compare(with(c.old), with(c.next))
		var got []string
		for _, f := range s.Partitions[0].Pools[0].Fields {
			got = append(got, f.Name+" "+string(f.Effect))
		}
		if strings.Join(got, ", ") != c.want || s.RestartsSlurmctld != c.restarts {
			t.Errorf("%s to %s: %q and a restart: %t; want %q and %t", c.old, c.next, got, s.RestartsSlurmctld, c.want, c.restarts)
		}
	}
}

func TestCorrectedCatalogueShowsAsAReshape(t *testing.T) {
	old, next := read(t, "p", `"pools":["c7a.large"]`), read(t, "p", `"pools":["c7a.large"]`)
	next.Pools[0].Type.GPUs = 1
	if text := compare([]policy.Partition{old}, []policy.Partition{next}).Text(); !strings.Contains(text, "1 GPUs) (reshapes nodes") {
		t.Errorf("the plan is:\n%s", text)
	}
}
