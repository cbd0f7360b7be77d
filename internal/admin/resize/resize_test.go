package resize_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/admin/resize"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

func read(t *testing.T, text string) policy.Partition {
	t.Helper()
	docs, err := policy.Read(catalog.Builtin(), policy.File{Data: []byte(text)})
	if err != nil {
		t.Fatal(err)
	}
	return docs[0].Partition
}

func TestStatic(t *testing.T) {
	p := func(fields string) string { return `{"partition":"p",` + fields + `}` }
	for _, c := range []struct {
		story, text, pool string
		static            int
		want              string
	}{
		{"a bare type", p(`"pools":["C7A.Large"]`), "", 2, p(`"pools":[{"instance_type":"C7A.Large","static_nodes":2}]`)},
		{"a type in place of the list", p(`"pools": "c7a.large"`), "", 2, p(`"pools": [{"instance_type":"c7a.large","static_nodes":2}]`)},
		{
			"a pool in place of the list", p(`"pools":{"instance_type":"c7a.large"}`), "", 2,
			p(`"pools":[{"instance_type":"c7a.large","static_nodes":2}]`),
		},
		{"a glob in place of the list", p(`"pools":"[cm]7a.large"`), "m7a.large", 1, p(`"pools":["[cm]7a.large",{"instance_type":"m7a.large","static_nodes":1}]`)},
		{"no change", p(`"pools":["c7a.large"]`), "", 0, p(`"pools":["c7a.large"]`)},
		{"a default that follows", p(`"pools":["c7a.large"]`), "", 16, p(`"pools":[{"instance_type":"c7a.large","static_nodes":16}]`)},
		{
			"a default that would fall", p(`"pools":[{"static_nodes":16,"instance_type":"c7a.large"}]`), "", 14,
			p(`"pools":[{"static_nodes":14,"instance_type":"c7a.large","max_nodes":16}]`),
		},
		{
			"fields on the partition", p(`"static_nodes":14,"max_nodes":14,"pools":["c7a.large"]`), "", 16,
			p(`"static_nodes":16,"max_nodes":16,"pools":["c7a.large"]`),
		},
		{
			"a limit that other pools share", p(`"max_nodes":2,"pools":["c7a.large",{"name":"N_1","instance_type":"c7a.large"}]`), "N_1", 3,
			p(`"max_nodes":2,"pools":["c7a.large",{"name":"N_1","instance_type":"c7a.large","static_nodes":3,"max_nodes":3}]`),
		},
		{
			"a bare glob", p(`"pools":["m7a.*","r7a.*"],"exclude":["*.metal*"]`), "r7a.large", 1,
			p(`"pools":["m7a.*","r7a.*",{"instance_type":"r7a.large","static_nodes":1}],"exclude":["*.metal*"]`),
		},
		{
			"a glob with settings", p(`"pools":[{"instance_type":"[cm]7a.large","static_nodes":12,"smt":false}]`), "m7a-large", 1,
			p(`"pools":[{"instance_type":"[cm]7a.large","static_nodes":12,"smt":false},{"instance_type":"m7a.large","static_nodes":1,"smt":false,"max_nodes":12}]`),
		},
		{
			"a raw item with comments", "[{\"partition\": \"p\", // ours\n \"pools\": [{\"instance_type\": \"c7a.large\", \"static_nodes\": 1 /* why */},]}]", "", 2,
			"[{\"partition\": \"p\", // ours\n \"pools\": [{\"instance_type\": \"c7a.large\", \"static_nodes\": 2 /* why */},]}]",
		},
		{
			"a comment that a carriage return ends", "{\"partition\":\"p\", // ours\r\"pools\":\"c7a.large\"\n} // end", "", 2,
			"{\"partition\":\"p\", // ours\n\"pools\":[{\"instance_type\":\"c7a.large\",\"static_nodes\":2}]\n} // end\n",
		},
		{"a byte order mark within a key", p("\"\ufeffpools\":\"c7a.large\""), "", 2, p(`"pools":[{"instance_type":"c7a.large","static_nodes":2}]`)},
		{
			"a glob of one type, with a count on the partition", p(`"static_nodes":1,"pools":{"instance_type":"c7a.l*","max_nodes":2}`), "", 3,
			p(`"static_nodes":1,"pools":[{"instance_type":"c7a.l*","max_nodes":2},{"instance_type":"c7a.large","max_nodes":3,"static_nodes":3}]`),
		},
		{"a raw item in YAML", "partition: p\npools: [c7a.large]", "", 2, p(`"pools":[{"instance_type":"c7a.large","static_nodes":2}]`)},
	} {
		pool, err := resize.FindPool(read(t, c.text), c.pool)
		if err != nil {
			t.Fatalf("%s: %v", c.story, err)
		}
		if got, err := resize.Static(catalog.Builtin(), c.text, pool, c.static); err != nil || got != c.want {
			t.Errorf("%s: error %v\n got %s\nwant %s", c.story, err, got, c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	const text = `{"partition":"p","pools":[{"name":"one","instance_type":"c7a.large"},{"name":"two","instance_type":"c7a.large"},"m7a.large"]}`
	for wanted, want := range map[string]string{
		"":          "which pool? Partition p has one, two, m7a-large",
		"c7a.large": "give one by its name: one, two",
		"twe":       `did you mean "two"?`,
		"m7a.larg":  `did you mean "m7a.large"?`,
		"elsewhere": "give one of one, two, m7a-large",
		"one":       "pool one can't have 70000 static nodes: policy: pools[0].static_nodes",
	} {
		pool, err := resize.FindPool(read(t, text), wanted)
		if err == nil {
			_, err = resize.Static(catalog.Builtin(), text, pool, 70000)
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", wanted, err, want)
		}
	}
}

func TestIdleTimeoutTakesOnePoolInPlaceOfTheList(t *testing.T) {
	for _, pools := range []string{`"c7a.large"`, `{"instance_type":"c7a.large","idle_timeout":"1m"}`} {
		got, err := resize.IdleTimeout(`{"partition":"p","pools":`+pools+`}`, "7m")
		if err != nil || read(t, got).Pools[0].IdleTimeout != 7*time.Minute {
			t.Errorf("%s: got %s and the error %v", pools, got, err)
		}
	}
}
