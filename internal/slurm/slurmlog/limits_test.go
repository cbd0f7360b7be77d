package slurmlog

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/text"
)

// generated is a source without an end.
type generated struct {
	bytes.Buffer
	count int
	part  func(i int) string
}

func (g *generated) Read(p []byte) (int, error) {
	for ; g.Len() < len(p); g.count++ {
		g.WriteString(g.part(g.count))
	}
	return g.Buffer.Read(p)
}

func repeated(start, part string) io.Reader {
	return io.MultiReader(strings.NewReader(start), &generated{part: func(int) string { return part }})
}

func lineAt(second int, message string) string {
	return time.Unix(1772614800+int64(second), 0).UTC().Format("[2006-01-02T15:04:05] ") + message
}

// everyMinute makes a log of the messages, in which # stands for a number that counts up.
func everyMinute(messages ...string) io.Reader {
	return &generated{part: func(i int) string {
		return lineAt(60*i, strings.ReplaceAll(messages[i%len(messages)], "#", fmt.Sprint(i))) + "\n"
	}}
}

func smallLimits() limits {
	return limits{
		bytes: 100 << 20, hole: 80 << 20, lines: 60_000, held: 30_000, stalled: 5000, stalledBytes: 1 << 20,
		stepsBack: 100, starts: 1000, nodes: 2000, mentions: 100_000, badLists: 10,
	}
}

func TestEndlessSourcesAreRefused(t *testing.T) {
	const wake = "POWER: power_save: waking nodes n1"
	for name, c := range map[string]struct {
		source io.Reader
		want   string
	}{
		"zeros":            {repeated("", strings.Repeat("\x00", 4096)), "80 MiB of NUL bytes"},
		"one line":         {repeated("", strings.Repeat("x", 4096)), "64 MiB for one line"},
		"blank lines":      {repeated(lineAt(0, wake), "\n"), "without a new time"},
		"the same line":    {repeated("", lineAt(0, wake)+"\n"), "without a new time"},
		"a JSON string":    {repeated(`{"message":"`, "xxxxxxxx"), "4 MiB for one value"},
		"JSON's blanks":    {repeated(`{`, "        "), "4 MiB for one value"},
		"nested JSON":      {repeated("", "["), "32 levels"},
		"empty objects":    {repeated("", "{}"), "without a new time"},
		"a CSV cell":       {repeated("timestamp,message\n1,\"", "xxxxxxx\n"), "4 MiB for one value"},
		"CSV's blank rows": {repeated("timestamp,message\n", "\n\n\n\n"), "4 MiB for one value"},
		"lines":            {everyMinute("error: nothing"), "60,000 lines"},
		"long lines":       {everyMinute(strings.Repeat("x", 1<<16)), "100 MiB of text"},
		"starts":           {everyMinute(wake, "Node n1 now responding"), "1,000 starts"},
		"nodes":            {everyMinute("POWER: power_save: waking nodes n#"), "2,000 nodes"},
		"long lists":       {everyMinute("error: Nodes n[1-1000] not responding"), "100,000 names"},
		"bad lists":        {everyMinute("error: Nodes n[1- not responding"), "10 node lists"},
		"an export, newest first": {
			&generated{part: func(i int) string { return `{"message":"` + lineAt(-i, wake) + `"}` }}, "30,000 lines about jobs and nodes that can be sorted",
		},
		"two lines in turn":         {repeated("", lineAt(0, wake)+"\n"+lineAt(1, wake)+"\n"), "back and forth"},
		"a plain log, newest first": {&generated{part: func(i int) string { return lineAt(-i, wake) + "\n" }}, "out of order"},
		"an export that goes back late": {
			&generated{part: func(i int) string { return `{"message":"` + lineAt(i%40_000, wake) + `"}` }}, "out of order",
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := read([]Source{{Name: "log", Reader: c.source}}, Options{}, smallLimits())
			if !errors.Is(err, text.ErrTooLarge) || !strings.HasPrefix(err.Error(), "log: ") || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want a refusal that says %q", err, c.want)
			}
		})
	}
}

func TestRandomBytesAreRefused(t *testing.T) {
	_, err := read([]Source{{Name: "log", Reader: rand.NewChaCha8([32]byte{})}}, Options{}, smallLimits())
	if !errors.Is(err, text.ErrNotText) {
		t.Errorf("got %v", err)
	}
}

func TestWhatIsKnownToBeTooLargeIsNotRead(t *testing.T) {
	for _, sources := range [][]Source{{{Name: "log", Size: MostBytes + 1}}, make([]Source, MostSources+1)} {
		if _, err := Read(sources, Options{}); !errors.Is(err, text.ErrTooLarge) {
			t.Errorf("got %v", err)
		}
	}
}

func TestALogTooLongToSort(t *testing.T) {
	var plain, export strings.Builder
	for i := range 40_000 {
		line := lineAt(i, fmt.Sprint("_slurm_rpc_submit_batch_job: JobId=", i+1))
		plain.WriteString(line + "\n")
		export.WriteString(`{"message":"` + line + `"}`)
	}
	wake := lineAt(40_000, "powering up node n1")
	r, err := read([]Source{{Reader: strings.NewReader(export.String() + `["` + wake + `"]`)}}, Options{}, smallLimits())
	if err != nil || len(r.Lifecycles) != 1 || len(r.FileNotes) > 0 {
		t.Errorf("an export in order gave %+v and %v", r, err)
	}
	r, err = read([]Source{{Reader: strings.NewReader(plain.String() + lineAt(0, "powering up node n1\n"))}}, Options{}, smallLimits())
	if err != nil || !strings.Contains(strings.Join(r.FileNotes, ""), "time goes back at line 40001, too far") {
		t.Errorf("joined files gave %+v and %v", r, err)
	}
}
