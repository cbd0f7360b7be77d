package document_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/internal/text/document"
)

// The tests of shared/policy and of the importer cover the messages and the limits.

type parser func(string, document.Options) ([]document.Value, []document.Problem)

func options() document.Options {
	return document.Options{
		MaxText: document.MaxSize, MaxTokens: document.MaxValues,
		TooLarge: "split it", AfterJSON: "remove it", UnknownTag: func(string) string { return "a tag; remove it" },
	}
}

func parseStrictYAML(source string, options document.Options) ([]document.Value, []document.Problem) {
	options.RefuseSlips = true
	return document.ParseYAML(source, options)
}

func mustParse(t *testing.T, parse parser, source string) document.Value {
	t.Helper()
	roots, problems := parse(source, options())
	if len(roots) != 1 || len(problems) > 0 {
		t.Fatalf("%.80q gave %d values and the problems %v", source, len(roots), problems)
	}
	return roots[0]
}

func TestBothFormatsGiveOneTree(t *testing.T) {
	const want = `{"é":[1,true,null,"x"],"b c":{"d":"010"}}`
	for _, c := range []struct {
		parse  parser
		source string
		line   int
		column int
	}{
		{document.ParseJSON, "// Note.\n" + `{"é": [1, true, null, "x",], "b c": {"d": "010"}}`, 2, 23},
		{document.ParseYAML, "# Note.\né: [1, True, ~, x]\nb c:\n  <<: {d: 010}\n", 2, 17},
	} {
		root := mustParse(t, c.parse, c.source)
		if got := string(root.AppendJSON(nil)); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
		if diff := cmp.Diff(document.Place{Line: c.line, Column: c.column, Path: "é[3]"}, root.Members[0].Value.Items[3].At); diff != "" {
			t.Error(diff)
		}
		if got := root.Members[1].Value.FieldAt("d").Path; got != `"b c".d` {
			t.Errorf("got the path %s", got)
		}
	}
}

func TestYAMLLimitsLeaveRoomForRealConfigs(t *testing.T) {
	script := strings.Repeat("x", 50_000)
	root := mustParse(t, document.ParseYAML, "script: "+script+"\nlist:\n"+strings.Repeat("- a\n", 5000))
	if root.Members[0].Value.Text != script || len(root.Members[1].Value.Items) != 5000 {
		t.Error("a long value or a list of 5000 entries was cut")
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"a": [1, true, null, "\u00e9"], /* c */ "b": {},}`))
	f.Add([]byte("%YAML 1.2\n---\na: &x {b: [1, !!str 2]}\nc:\n  <<: *x\n  ? d\n  : |\n    e\n---\n- 1\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		source, err := document.Source(data, options())
		if err != nil {
			return
		}
		for _, parse := range []parser{document.ParseJSON, document.ParseYAML, parseStrictYAML} {
			roots, problems := parse(source, options())
			for _, p := range problems {
				if p.At.Line < 1 || p.At.Column < 1 || !strings.Contains(p.Message, "; ") || text.Printable(p.Message) != p.Message {
					t.Fatalf("got %+v; want one printable line with a place and a fix", p)
				}
			}
			for _, root := range roots {
				written := root.AppendJSON(nil)
				if !json.Valid(written) {
					t.Fatalf("%s is not JSON", written)
				}
				if again := mustParse(t, document.ParseJSON, string(written)).AppendJSON(nil); !bytes.Equal(again, written) {
					t.Fatalf("%s reads back as %s", written, again)
				}
			}
		}
	})
}

func TestColonsInAListBetweenBraces(t *testing.T) {
	const want = `{"a":["arn:aws:s3","08:00",{"b":"c"}]}`
	root := mustParse(t, document.ParseYAML, "{a: [arn:aws:s3, 08:00, b: c]}")
	if got := string(root.AppendJSON(nil)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestBracketsInStringsAndCommentsDoNotNest(t *testing.T) {
	open := strings.Repeat("[", 40)
	mustParse(t, document.ParseJSON, `["\/\"\ud83d\ude00`+open+`\\", /* " `+open+` */ 1] // `+open)
}
