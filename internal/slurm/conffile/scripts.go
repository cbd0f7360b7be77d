package conffile

import (
	"path/filepath"
	"slices"
	"strings"
)

// IsPerJob says whether a key is Prolog or Epilog. Only these take a pattern, and a failure of either drains the node.
func IsPerJob(key string) bool { return key == "Prolog" || key == "Epilog" }

// Matches lists the files that slurmd runs for a Prolog or an Epilog. As in a
// shell, a wildcard matches no name that starts with a dot.
func Matches(pattern string) []string {
	paths, _ := filepath.Glob(strings.ReplaceAll(pattern, "[!", "[^")) // Slurm finds nothing for a malformed pattern either.
	if strings.HasPrefix(filepath.Base(pattern), ".") {
		return paths
	}
	return slices.DeleteFunc(paths, func(path string) bool { return strings.HasPrefix(filepath.Base(path), ".") })
}
