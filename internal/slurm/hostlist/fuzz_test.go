package hostlist_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/slurm/hostlist"
)

// The names, joined by commas, are what the agent gives scontrol.
func FuzzExpand(f *testing.F) {
	for _, seed := range []string{"", "n", "a[1-3,07],b", "r[1-2]-c[08-11]x", "n[1", "n[0-4294967295]", strings.Repeat("n", 300) + "[1-2]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, list string) {
		names, err := hostlist.Expand(list)
		if err != nil {
			if names != nil || len(err.Error()) > 1200 {
				t.Fatalf("a refusal came with %d names and %d bytes of error", len(names), len(err.Error()))
			}
			return
		}
		plain := make([]string, len(names))
		for i, name := range names {
			if plain[i] = string(name); name == "" || len(name) > hostlist.MaxNameLength {
				t.Fatalf("gave the name %q", name)
			}
		}
		if again, err := hostlist.Expand(strings.Join(plain, ",")); err != nil || len(names) > hostlist.MaxNames || !slices.Equal(names, again) {
			t.Fatalf("its %d names read back as %d: %v", len(names), len(again), err)
		}
	})
}
