//go:build cdk

package infra_test

import (
	"flag"
	"os"
	"path/filepath"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// goldenFile returns a check against a file in testdata, which it finds before
// the test changes folder.
func goldenFile(t *testing.T, name string) (check func(got string)) {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return func(got string) {
		t.Helper()
		if *update {
			if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		same(t, name, string(want), got)
	}
}
