package importer_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/nodewake/nodewake/internal/admin/importer"
)

// These tests decode the config themselves, and know nothing of how the
// importer keeps track. They change one value at a time and look at the result.

// visitAll calls visit on each value, with a function that replaces it.
func visitAll(path string, value any, put func(any), visit func(path string, value any, put func(any))) {
	visit(path, value, put)
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			visitAll(strings.TrimPrefix(path+"."+key, "."), value[key], func(v any) { value[key] = v }, visit)
		}
	case []any:
		for i, item := range value {
			visitAll(fmt.Sprintf("%s[%d]", path, i), item, func(v any) { value[i] = v }, visit)
		}
	}
}

// eachChange imports the config once for each value that change gives another for.
func eachChange(t *testing.T, text string, change func(any) any, check func(path string, result importer.Result, err error)) {
	data, err := yaml.YAMLToJSON([]byte(text))
	must(t, err)
	var config any
	must(t, json.Unmarshal(data, &config))
	changes := 0
	visitAll("", config, func(v any) { config = v }, func(path string, value any, put func(any)) {
		other := change(value)
		if other == nil {
			return
		}
		changes++
		put(other)
		data, err := json.Marshal(config)
		must(t, err)
		put(value)
		result, err := tryImport(string(data))
		check(path, result, err)
	})
	if changes < 5 {
		t.Fatalf("made only %d changes", changes)
	}
}

func skipped(result importer.Result, path string) bool {
	return slices.ContainsFunc(result.Notes, func(n importer.Note) bool {
		below := strings.HasPrefix(path, n.Path+".") || strings.HasPrefix(path, n.Path+"[")
		return n.Outcome == importer.Skipped && n.Reason != "" && (path == n.Path || below)
	})
}

func otherScalar(value any) any {
	switch value := value.(type) {
	case bool:
		return !value
	case float64:
		return value + 1
	case string:
		if n, err := strconv.Atoi(value); err == nil {
			return strconv.Itoa(n + 1)
		}
		return value + "q"
	}
	return nil
}

func TestEveryValueHasAnEffectOrIsListed(t *testing.T) {
	eachFixture(t, func(t *testing.T, _, text string) {
		before := mustImport(t, text)
		eachChange(t, text, otherScalar, func(path string, after importer.Result, err error) {
			if err == nil && !skipped(before, path) && !skipped(after, path) && policiesJSON(t, before) == policiesJSON(t, after) {
				t.Errorf("%s isn't listed, and changing it changes no policy", path)
			}
		})
	})
}

func TestAnUnknownKeyIsListedWhereverItStands(t *testing.T) {
	addKey := func(value any) any {
		members, ok := value.(map[string]any)
		if !ok {
			return nil
		}
		members = maps.Clone(members)
		members["Novel"] = "x"
		return members
	}
	eachFixture(t, func(t *testing.T, name, text string) {
		eachChange(t, text, addKey, func(path string, after importer.Result, err error) {
			path = strings.TrimPrefix(path+".Novel", ".")
			if err != nil {
				// Some mappings hold the user's own names, whose values have to have a certain form.
				if !strings.Contains(err.Error(), strings.TrimSuffix(path, ".Novel")) {
					t.Errorf("%s: the error names another place: %v", path, err)
				}
			} else if !skipped(after, path) || !strings.Contains(after.Report(name), "Novel") {
				t.Errorf("%s isn't listed in:\n%s", path, after.Report(name))
			}
		})
	})
}

func TestAValueOfTheWrongSortGivesAnErrorOrValidPolicies(t *testing.T) {
	wrongs := []any{"", []any{nil}, map[string]any{}}
	if testing.Short() {
		wrongs = wrongs[:1]
	}
	for _, wrong := range wrongs {
		eachFixture(t, func(t *testing.T, _, text string) {
			eachChange(t, text, func(any) any { return wrong }, func(path string, after importer.Result, err error) {
				if err == nil {
					resolved(t, after)
				} else if !strings.HasPrefix(err.Error(), "config") {
					t.Errorf("%s: the error doesn't name the file: %v", path, err)
				}
			})
		})
	}
}
