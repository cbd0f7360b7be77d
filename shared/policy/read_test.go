package policy_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func read(name, text string) ([]policy.Document, error) {
	return policy.Read(catalog.Builtin(), policy.File{Name: name, Data: []byte(text)})
}

func mustRead(t *testing.T, name, text string) []policy.Document {
	t.Helper()
	docs, err := read(name, text)
	if err != nil {
		t.Fatal(err)
	}
	return docs
}

func checkGolden(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if diff := cmp.Diff(string(want), got); err != nil || diff != "" {
		t.Errorf("%s differs, and `go test ./shared/policy -update` rewrites it: error %v, (-want +got):\n%s", path, err, diff)
	}
}

// forEachSample compares what describe makes of each policy in a folder with
// the golden file beside it.
func forEachSample(t *testing.T, dir string, describe func(t *testing.T, name, text string) string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".golden" {
			continue
		}
		t.Run(entry.Name(), func(t *testing.T) {
			path := filepath.Join(dir, entry.Name())
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			checkGolden(t, path+".golden", describe(t, entry.Name(), string(text)))
		})
	}
}

func TestValidPolicies(t *testing.T) {
	forEachSample(t, "testdata/valid", func(t *testing.T, name, text string) string {
		t.Helper()
		var out strings.Builder
		for _, doc := range mustRead(t, name, text) {
			if diff := cmp.Diff([]policy.Document{doc}, mustRead(t, "stored", string(doc.JSON))); diff != "" {
				t.Errorf("the stored form reads back differently:\n%s", diff)
			}
			p := doc.Partition
			fmt.Fprintf(&out, "%s\n%s default=%v exclusive=%v mem_per_cpu=%d\n", doc.JSON, p.Name, p.Default, p.Exclusive, p.DefaultMemPerCPU)
			for _, pool := range p.Pools {
				fmt.Fprintf(&out, "  up to %s: %s cpus=%d memory=%d/%d idle=%v boot=%v\n", p.NodeName(pool, pool.MaxNodes),
					pool.Type.Name, pool.CPUs(), pool.RealMemory, pool.Type.MemoryMiB, pool.IdleTimeout, pool.BootTimeout)
			}
		}
		return out.String()
	})
}

func TestInvalidPolicies(t *testing.T) {
	forEachSample(t, "testdata/invalid", func(t *testing.T, name, text string) string {
		t.Helper()
		docs, err := read(name, text)
		if !errors.As(err, &policy.Problems{}) || docs != nil {
			t.Fatalf("got %d policies and error %v; want only problems", len(docs), err)
		}
		return err.Error() + "\n"
	})
}

func TestFilesRefusedWhole(t *testing.T) {
	aliases := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		aliases += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for _, c := range []struct{ name, text, want string }{
		{"empty.json", " \n", "1:1: the file holds no policy"},
		{"list.json", "[]", "1:1: the file holds no policy"},
		{"comment.yaml", "# later\n", "1:1: the file holds no policy"},
		{"comma.json", "{\n\"é\": 1 \"b\": 2}", "2:8: invalid JSON: invalid character '\"' after object value (expecting ',' or '}'); add the comma"},
		{"cut.json", "{\"pools\": [\n", "1:12: invalid JSON: the file ends too soon"},
		{"quotes.json", "{'a': 1}", "use straight double quotes"},
		{"hash.json", "# note\n{}", "start a comment with //"},
		{"python.json", `{"smt": False}`, "write true and false in lower case"},
		{"tab.json", "{\"max\t_nodes\": 1}", "remove the tab from the string"},
		{"two.json", "{}\n{}", "put several policies in one list"},
		{"tab.yaml", "pools:\n\t- a\n", "a tab is used to indent"},
		{"open.yaml", "a: 1\npools: [a, b\n", "2:8: invalid YAML"},
		{"fenced.json", "```json\n{}\n```\n", "inside a Markdown code fence"},
		{"binary", "\x7fELF\x00\x00\x00", "not a text file"},
		{"large.json", strings.Repeat(" ", policy.MaxFileSize+1), "over 1 MiB"},
		{"deep.json", strings.Repeat("[", 500_000), "1:33: the file nests over 32 levels"},
		{"deep.yaml", strings.Repeat("[", 50_000), "nests over 32 levels"},
		{"dashes.yaml", strings.Repeat("- ", 50_000), "nests over 32 levels"},
		{"wide.yaml", strings.Repeat("a: 1\n", 6000), "over 5000 entries"},
		{"commas.yaml", "{" + strings.Repeat("a,", 6000) + "}", "over 5000 entries"},
		{"key.yaml", strings.Repeat("k", 2000) + ": [1]", "over 1024 bytes"},
		{"many.yaml", strings.Repeat("a: 1\n---\n", 30_000), "over 100000 words"},
		{"star.yaml", "pools: [*]", "put a glob that starts with * or [ in quotes"},
		{"exclude.json", `{"partition": "a", "exclude": [` + strings.Repeat(`"a1.*",`, 2001) + "]}", "over 2000 globs"},
		{"many.json", "[" + strings.Repeat("1,", 200_000) + "]", "over 100000 values"},
		{"aliases.yaml", aliases, "counting what its aliases repeat"},
		{"alternatives.json", `{"partition": "a", "pools": [{"instance_type": "c7a.medium", "alternatives": [` + strings.Repeat(`"[cmr][5-7]a.*",`, 1500) + strings.Repeat(`"[cmr][5-8][ai]*.*",`, 499) + "]}]}", "over 250000 alternatives"},
		{"globs.json", `{"partition": "a", "pools": [` + strings.Repeat(`"c*",`, 1000) + "]}", "over 65536 pools"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := read(c.name, c.text)
			problems, _ := errors.AsType[policy.Problems](err)
			if len(problems) != 1 || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v\nwant one problem with %q", err, c.want)
			}
		})
	}
}

func TestProblemsAreBounded(t *testing.T) {
	_, err := read("numbers.json", "["+strings.Repeat("1,", 5000)+"]")
	problems, _ := errors.AsType[policy.Problems](err)
	if len(problems) != 201 || !strings.Contains(problems[200].Message, "gave up after 200") {
		t.Errorf("got %d problems; want 200 and a note that there are more", len(problems))
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	utf16Bytes := func(s string, bigEndian bool) string {
		var b []byte
		for _, unit := range utf16.Encode([]rune(s)) {
			first, second := byte(unit&0xff), byte(unit>>8)
			if bigEndian {
				first, second = second, first
			}
			b = append(b, first, second)
		}
		return string(b)
	}
	want := mustRead(t, "clean", `{"partition":"sim","pools":["r7a.medium"]}`)
	for _, text := range []string{
		"// café [[[\n{\n  \"partition\": \"sim\",\n  \"pools\": [\"r7a.medium\",],\n}\n",
		"# café\npartition: sim\npools:\n  - r7a.medium\n",
	} {
		for how, saved := range map[string]string{
			"BOM":             "\ufeff" + text,
			"CRLF":            strings.ReplaceAll(text, "\n", "\r\n"),
			"CR":              strings.ReplaceAll(text, "\n", "\r"),
			"Latin-1":         strings.ReplaceAll(text, "é", "\xe9"),
			"no-break spaces": strings.ReplaceAll(text, " ", "\u00a0"),
			"UTF-16LE":        utf16Bytes("\ufeff"+text, false),
			"UTF-16BE":        utf16Bytes("\ufeff"+text, true),
		} {
			got, err := read("saved", saved)
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Errorf("%s: error %v, (-want +got):\n%s", how, err, diff)
			}
		}
		for _, bigEndian := range []bool{false, true} {
			_, err := read("saved", utf16Bytes(text, bigEndian))
			if got := fmt.Sprint(err); !strings.Contains(got, "UTF-16 without a byte order mark") || !strings.HasSuffix(got, "save it as UTF-8") {
				t.Errorf("UTF-16 without a byte order mark gave %v; want the cause and the fix", err)
			}
		}
	}
}

func TestSizes(t *testing.T) {
	for size, want := range map[string]int{
		`4096`: 4096, `"4096"`: 4096, `"4G"`: 4096, `"4GiB"`: 4096, `"4 gb"`: 4096, `"512M"`: 512, `"0.5Gi"`: 512, `"2048K"`: 2,
	} {
		docs := mustRead(t, "p.json", `{"partition": "a", "pools": ["r7a.large"], "default_mem_per_cpu": `+size+"}")
		if got := docs[0].Partition.DefaultMemPerCPU; got != want {
			t.Errorf("%s is %d MiB; want %d", size, got, want)
		}
	}
}

func TestCheckTogetherOnStoredPartitions(t *testing.T) {
	stored := func(text string) policy.Partition {
		data, err := json.Marshal(mustRead(t, "p.yaml", text)[0].Partition)
		var p policy.Partition
		if err = errors.Join(err, json.Unmarshal(data, &p)); err != nil {
			t.Fatal(err)
		}
		return p
	}
	old := stored("{partition: a-b, default: true, pools: [{name: c, instance_type: c7a.large}]}")
	if err := policy.CheckTogether([]policy.Partition{old, stored("{partition: a, pools: [c7a.large]}")}); err != nil {
		t.Errorf("unrelated partitions clash: %v", err)
	}
	err := policy.CheckTogether([]policy.Partition{old, stored("{partition: a, default: true, pools: [{name: b-c, instance_type: c7a.large}]}")})
	want := `partition "a": partition "a-b" is already the default; remove "default" from one of the two
partition "a": node name "a-b-c-1" also belongs to pool "c" of partition "a-b"; give one of the two pools another "name"`
	if diff := cmp.Diff(want, fmt.Sprint(err)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
