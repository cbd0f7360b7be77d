package hostlist_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/nodewake/nodewake/internal/slurm/hostlist"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func TestCompressMakesRanges(t *testing.T) {
	if got := hostlist.Compress([]lifecycle.NodeName{"a-10", "b", "a-9", "a-1", "a-11", "a-9", "c07"}); got != "a-[1,9-11],b,c07" {
		t.Error(got)
	}
}

func TestExpandUndoesCompress(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var names []lifecycle.NodeName
		for _, name := range rapid.SliceOf(rapid.StringMatching(`(a|b-|c1x)[012]{0,3}`)).Draw(t, "names") {
			names = append(names, lifecycle.NodeName(name))
		}
		got, err := hostlist.Expand(hostlist.Compress(names))
		slices.Sort(got)
		if want := slices.Compact(slices.Sorted(slices.Values(names))); err != nil || !slices.Equal(got, want) {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	})
}
