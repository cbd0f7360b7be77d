package catalog

import (
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestBuiltinIsSound(t *testing.T) {
	cat := Builtin()
	if len(cat.types) < 1000 || len(cat.byName) != len(cat.types) {
		t.Fatalf("%d types under %d names; want over 1000, each named once", len(cat.types), len(cat.byName))
	}
	for _, typ := range cat.types {
		if typ.Cores < 1 || typ.ThreadsPerCore < 1 || typ.ThreadsPerCore > 2 || typ.MemoryMiB < 512 || typ.HourlyUSD < 0 {
			t.Errorf("implausible figures: %+v", typ)
		}
		if err := typ.CheckUsable(); (err != nil) != strings.HasPrefix(typ.Name, "mac") {
			t.Errorf("%s: CheckUsable() = %v; only Macs should fail", typ.Name, err)
		}
	}
}

func TestLookupIgnoresCase(t *testing.T) {
	got, _ := Builtin().Lookup("G4dn.XLarge")
	want := InstanceType{
		Name: "g4dn.xlarge", Arch: X86, Cores: 2, ThreadsPerCore: 2, MemoryMiB: 16384,
		GPUs: 1, GPUModel: "T4", Spot: true, HourlyUSD: 0.526,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestMatch(t *testing.T) {
	cat := Builtin()
	for glob, want := range map[string][]string{
		"A1.*large":      {"a1.large", "a1.xlarge", "a1.2xlarge", "a1.4xlarge"},
		"[cm]7a.medium":  {"c7a.medium", "m7a.medium"},
		"[!cm]7a.medium": {"r7a.medium"},
		"mac1.*":         {"mac1.metal"},
		"nothing.*":      nil,
	} {
		types, err := cat.Match(glob)
		var got []string
		for _, typ := range types {
			got = append(got, typ.Name)
		}
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("Match(%q): error %v, (-want +got):\n%s", glob, err, diff)
		}
	}
	if _, err := cat.Match("r7a.[x"); err == nil {
		t.Error("an unclosed bracket was accepted")
	}
}

func TestNearest(t *testing.T) {
	cat := Builtin()
	for name, want := range map[string]string{
		"r7a.meduim": "r7a.medium",
		"c7a-xlarge": "c7a.xlarge",
		"r7a.2xl":    "r7a.2xlarge",
		"R7A":        "r7a.*",
		"a big one":  "",
	} {
		if got, ok := cat.Nearest(name); got != want || ok != (want != "") {
			t.Errorf("Nearest(%q) = %q, %v; want %q", name, got, ok, want)
		}
	}
}

func TestParseTableNamesTheBadLine(t *testing.T) {
	for _, line := range []string{"large 2x1", "large 2 4096", "large 2x1 4096 usd=free", "large 2x1 4096 shiny"} {
		_, err := parseTable("family a1 arm64\n" + line)
		if err == nil || !strings.HasPrefix(err.Error(), "line 2:") {
			t.Errorf("%q: got %v; want an error on line 2", line, err)
		}
	}
}

func TestNUMATableFitsTheCatalogue(t *testing.T) {
	c := Builtin()
	for line := range strings.Lines(numaTable) {
		words := strings.Fields(line)
		if len(words) == 0 || words[0] == "#" {
			continue
		}
		if _, err := strconv.Atoi(words[1]); err != nil {
			t.Errorf("%s: %v", words[0], err)
		}
		for _, word := range words[2:] {
			size, _, _ := strings.Cut(word, "=")
			known, listed := c.Lookup(words[0] + "." + size)
			if nodes := known.NUMANodes(); !listed || nodes < 2 || known.Cores%nodes != 0 {
				t.Errorf("%s %s: the type has %d cores and %d NUMA nodes", words[0], word, known.Cores, nodes)
			}
		}
	}
}
