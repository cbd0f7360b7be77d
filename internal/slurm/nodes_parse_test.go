package slurm

import (
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestNodesAreTheSameHoweverTheOutputIsCut(t *testing.T) {
	for _, path := range []string{"testdata/nodes.txt", "testdata/nodes-pasted.txt"} {
		text, err := os.ReadFile(path)
		want, parseErr := parseNodes(string(text))
		if err != nil || parseErr != nil || len(want) == 0 {
			t.Fatal(path, err, parseErr)
		}
		for size := 1; size < len(text); size += 37 {
			var s nodeStream
			for part := range slices.Chunk(text, size) {
				_, _ = s.Write(part)
			}
			s.parse(len(s.rest))
			if diff := cmp.Diff(want, s.nodes); diff != "" || s.err != nil {
				t.Fatalf("%s in parts of %d: %v\n%s", path, size, s.err, diff)
			}
		}
	}
}
