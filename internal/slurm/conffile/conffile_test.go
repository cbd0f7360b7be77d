package conffile_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/slurm/conffile"
)

func TestParse(t *testing.T) {
	for text, want := range map[string][]string{
		"A=1\n\n# B=2\nc = 3 # D=4":        {"1 A=1 as 1", "4 c=3 as 3"},
		"A=1  B=\"two words\"\r\n":         {"1 A=1 as 1", `1 B=two words as "two words"`},
		"A=x,\\\ny \\ # more\n B=2\nC=3":   {"1 A=x,y as x,\\\ny", "1 B=2 as 2", "4 C=3 as 3"},
		"A=a\\#b#c\n# comment \\\nB=c\\\\": {`1 A=a#b as a\#b`, `3 B=c\ as c\\`},
		"A=b=c,d\nB=\nnonsense\nC=\"\"\\":  {"1 A=b=c,d as b=c,d", `4 C= as ""`},
		" INCLUDE  x.conf # y\nIncluded=1": {"1 include x.conf", "2 Included=1 as 1"},
	} {
		var got []string
		for _, line := range conffile.Parse("f", text) {
			if line.Include != "" {
				got = append(got, fmt.Sprint(line.Number, " include ", line.Include))
			}
			for _, p := range line.Pairs {
				got = append(got, fmt.Sprintf("%d %s=%s as %s", line.Number, p.Key, p.Value, text[p.ValueStart:p.End]))
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%q: %s", text, diff)
		}
	}
}

func TestQuoteIsReadBack(t *testing.T) {
	for _, value := range []string{"plain", "", "two words", `a#b`, `back\`, "#"} {
		if got, set := conffile.Config(conffile.Parse("", "K="+conffile.Quote(value)+"\n")).Last("k"); !set || got.Value != value {
			t.Errorf("%q came back as %+v", value, got)
		}
	}
}

func write(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, "slurm.conf")
}

func TestTheLastValueWinsAcrossIncludes(t *testing.T) {
	conf, err := conffile.Read(write(t, map[string]string{
		"slurm.conf":  "ClusterName=EDA\nSuspendTime=1\nSlurmctldHost=a(10.0.0.1)\ninclude d/%c.conf\nPartitionName=p SuspendTime=9\n",
		"d/eda.conf":  "include more*.conf\n",
		"d/more.conf": "suspendtime=2\nSlurmctldHost=b\nNodeName=DEFAULT CPUs=2\nNodeName=n[1-2]\n",
	}))
	if err != nil {
		t.Fatal(err)
	}
	if s, _ := conf.Last("SuspendTime"); s.Value != "2" || !strings.HasSuffix(s.Line.Place(), "d/more.conf:1") {
		t.Errorf("SuspendTime is %+v", s)
	}
	if hosts, nodes := conf.Controllers(), conf.Nodes(); !cmp.Equal(hosts, []string{"a", "b"}) || len(nodes) != 2 || nodes["n2"] == nil {
		t.Errorf("controllers %v, nodes %v", hosts, nodes)
	}
}

func TestBadIncludesNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{"\ninclude slurm.conf": "includes itself", "\ninclude absent.conf": "absent.conf"} {
		if _, err := conffile.Read(write(t, map[string]string{"slurm.conf": text})); err == nil || !strings.Contains(err.Error(), "slurm.conf:2: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error %v, want one with its place and %q", text, err, want)
		}
	}
}

func TestSetChangesOnlyItsValue(t *testing.T) {
	const text = "# a\nPartitionName=p state=UP Nodes=n # b\r\nPartitionName=q \\\n Nodes=\"\" # c\nA=1"
	lines := conffile.Parse("", text)
	got := conffile.Apply([]byte(text), []conffile.Edit{lines[0].Set("State", "DOWN"), lines[1].Set("State", "a b")})
	const want = "# a\nPartitionName=p state=DOWN Nodes=n # b\r\nPartitionName=q \\\n Nodes=\"\" State=\"a b\" # c\nA=1"
	if string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
