package importer_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/nodewake/nodewake/internal/admin/importer"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eachFixture(t *testing.T, test func(t *testing.T, name, text string)) {
	for _, name := range []string{"parallelcluster.yaml", "eda.yaml", "eda-legacy.yaml", "plugin.json"} {
		t.Run(name, func(t *testing.T) {
			data, err := os.ReadFile(filepath.Join("testdata", name))
			must(t, err)
			test(t, name, string(data))
		})
	}
}

func tryImport(text string) (importer.Result, error) {
	return importer.Import(catalog.Builtin(), policy.File{Name: "config", Data: []byte(text)}, "")
}

func mustImport(t *testing.T, text string) importer.Result {
	t.Helper()
	result, err := tryImport(text)
	must(t, err)
	return result
}

func policiesJSON(t *testing.T, result importer.Result) string {
	t.Helper()
	data, err := json.MarshalIndent(result.Policies, "", "  ")
	must(t, err)
	return string(data) + "\n"
}

// resolved gives the policies as the rest of nodewake sees them.
func resolved(t *testing.T, result importer.Result) (partitions []policy.Partition) {
	t.Helper()
	docs, err := policy.Read(catalog.Builtin(), policy.File{Name: "out.json", Data: []byte(policiesJSON(t, result))})
	must(t, err)
	for _, doc := range docs {
		partitions = append(partitions, doc.Partition)
	}
	return partitions
}

// outline gives a line for each pool: its partition, name, types, market and counts.
func outline(t *testing.T, result importer.Result) (lines []string) {
	t.Helper()
	for _, p := range resolved(t, result) {
		if p.Default {
			p.Name += "*"
		}
		for _, pool := range p.Pools {
			types := pool.Type.Name
			for _, other := range pool.Alternatives {
				types += "," + other.Name
			}
			lines = append(lines, fmt.Sprintf("%s %s %s %s %d-%d", p.Name, pool.Name, types, pool.Purchase, pool.StaticNodes, pool.MaxNodes))
		}
	}
	return lines
}

func TestGolden(t *testing.T) {
	eachFixture(t, func(t *testing.T, name, text string) {
		result := mustImport(t, text)
		got := strings.Join(outline(t, result), "\n") + "\n----\n" + result.Report(name) + "----\n" + policiesJSON(t, result)
		path := filepath.Join("testdata", name+".golden")
		if *update {
			must(t, os.WriteFile(path, []byte(got), 0o644))
		}
		want, err := os.ReadFile(path)
		must(t, err)
		if diff := cmp.Diff(string(want), got); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	})
}

func TestConfigsAsPeopleSaveThem(t *testing.T) {
	eachFixture(t, func(t *testing.T, name, text string) {
		utf16 := func(order unicode.Endianness) string {
			encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
			must(t, err)
			return encoded
		}
		comment := "# caf\xe9 ${UNSET}"
		if strings.HasSuffix(name, ".json") {
			comment = "// caf\xe9 ${UNSET}"
		}
		want := policiesJSON(t, mustImport(t, text))
		for variant, saved := range map[string]string{
			"BOM":             "\ufeff" + text,
			"CRLF":            strings.ReplaceAll(text, "\n", "\r\n"),
			"UTF-16LE":        utf16(unicode.LittleEndian),
			"UTF-16BE":        utf16(unicode.BigEndian),
			"blank lines":     "\n\n" + strings.ReplaceAll(text, "\n", "  \n\n"),
			"comments":        comment + "\n" + strings.ReplaceAll(text, "\n", " "+comment+"\n"),
			"no-break spaces": strings.ReplaceAll(text, "  ", "\u00a0 "),
			"no last newline": strings.TrimSpace(text),
			"document marks":  "---\n" + text + "---\n",
		} {
			result, err := tryImport(saved)
			if err != nil {
				t.Errorf("%s: %v", variant, err)
			} else if diff := cmp.Diff(want, policiesJSON(t, result)); diff != "" {
				t.Errorf("%s (-clean +saved):\n%s", variant, diff)
			}
		}
	})
}
