package jobhistory_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/nodewake/nodewake/internal/slurm/jobhistory"
)

func read(t *testing.T, text string, opts jobhistory.Options) jobhistory.History {
	t.Helper()
	h, err := jobhistory.Read("jobs", strings.NewReader(text), opts)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func describe(h jobhistory.History) (lines []string) {
	for _, job := range h.Jobs {
		r := h.Requests[job.Request]
		lines = append(lines, fmt.Sprintf("%s %v %s cpus=%d nodes=%d mib=%d gpus=%d", job.Arrival().Format(time.DateTime), job.Length, r.Partition, r.CPUs, r.Nodes, r.MemoryMiB, r.GPUs))
		if r.WholeNodes {
			lines[len(lines)-1] += " whole"
		}
	}
	for _, s := range h.Skipped {
		lines = append(lines, fmt.Sprintf("%d %s", s.Jobs, s.Reason))
	}
	return lines
}

const (
	header = "JobID|JobName|Partition|Submit|Elapsed|NCPUS|ReqMem|State\n"
	rows   = "7|a|sim|2026-03-02T09:00:00|00:10:00|2|4G|COMPLETED\n" +
		"7.batch|batch||2026-03-02T09:02:00|00:10:00|2||COMPLETED\n" +
		"8_1|b|sim|2026-03-14T17:30:00|1-02:00:00|1|500M|CANCELLED by 12\n"
	aligned = "7                     a        sim 2026-03-02T09:00:00   00:10:00          2         4G  COMPLETED \n" +
		"7.batch           batch            2026-03-02T09:02:00   00:10:00          2             COMPLETED \n" +
		"8_1          my long n+        sim 2026-03-14T17:30:00 1-02:00:00          1       500M CANCELLED+ \n"
	alignedHeader = "JobID           JobName  Partition              Submit    Elapsed      NCPUS     ReqMem      State \n" +
		"------------ ---------- ---------- ------------------- ---------- ---------- ---------- ---------- \n"
)

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func TestEveryFormOfOneHistoryReadsAlike(t *testing.T) {
	clean := header + rows
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	dates := func(first, second string) string {
		return swap("2026-03-02T09:00:00", first, "2026-03-02T09:02:00", first, "2026-03-14T17:30:00", second)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	named := jobhistory.Options{Columns: strings.Split("jobid%20,JobName,Partition,Submit,Elapsed,NCPUS,ReqMem,State", ",")}
	want := []string{"2026-03-02 09:00:00 10m0s sim cpus=2 nodes=1 mib=4096 gpus=0", "2026-03-14 17:30:00 26h0m0s sim cpus=1 nodes=1 mib=500 gpus=0"}
	for name, text := range map[string]string{
		"-P": clean, "-p": swap("\n", "|\n"), "--delimiter": swap("|", "@@"), "fixed width": alignedHeader + aligned,
		"commas": swap("|", ","), "semicolons": swap("|", ";"), "tabs": swap("|", "\t"), "padded": swap("|", " | "),
		"quoted":           swap("|a|", `,"x, ""y""`+"\n"+`z",`, "|", ","),
		"stray quote":      swap("|a|", `,"x,`, "|", ","),
		"bars in a name":   swap("|a|", "|cat x | sort || 3|"),
		"gzip":             gzipped(clean),
		"BOM and CRLF":     "\ufeff" + swap("\n", "\r\n"),
		"CR":               swap("\n", "\r"),
		"UTF-16":           utf16,
		"blank lines":      swap("\n", "\n\n |||\n"),
		"title and footer": "Jobs by state and partition, start of March 2026\n$ sacct -o JobID,Submit\n\n" + clean + "Total||||94200|3||\n(3 rows)\n",
		"two exports":      swap("8_1|", header+"8_1|"),
		"other names":      "job_id,run time,Submit Time,queue,CPUs,mem_mb\n8,93600,2026-03-14 17:30,sim,1,500\n7,600.0,2026-03-02 09:00,sim,2.0,\"4,096\"\n",
		"start and end":    "Start|End|Partition|ReqTRES\n1772442000|1772442600|sim|cpu=2,mem=4G\n1773509400|1773603000|sim|cpu=1,mem=500M\n",
		"TRES and commas":  "Submit,ElapsedRaw,ReqTRES,AllocTRES,Partition\n1772442000,600,cpu=2,mem=4G,cpu=64,mem=1T,sim\n1773509400,93600,cpu=1,mem=500M,,sim\n",
		"day first":        dates("02/03/2026 09:00", "14/03/2026 17:30"),
		"month first":      dates("3/2/26 9:00 AM", "3/14/26 5:30 pm"),
		"dots":             dates("02.03.2026 09:00:00", "14.03.2026 17:30:00"),
		"zones":            dates("2026-03-02T10:00:00.000+01:00", "2026-03-14 17:30:00 UTC"),
		"words":            dates("Mon Mar  2 09:00:00 2026", "March 14th, 2026 5:30 PM"),
		"milliseconds":     dates("1772442000000", "1773509400000"),
		"serial days":      dates("46083.375", "46095.7291667"),
		"other lengths":    swap("00:10:00", "10:00.000", "1-02:00:00", "1 day, 2:00:00"),
		"memory per CPU":   swap("4G", "2Gc", "500M", "512000Kn"),

		"named -P": rows, "named -p": strings.ReplaceAll(rows, "\n", "|\n"), "named, fixed width": aligned,
		"named, with a title": "March 2026\n" + rows, "named, with a header": clean,
	} {
		t.Run(name, func(t *testing.T) {
			var opts jobhistory.Options
			if strings.HasPrefix(name, "named") {
				opts = named
			}
			opts.ShareNodes = name == "TRES and commas" // Its first job was allocated a whole node.
			if diff := cmp.Diff(want, describe(read(t, text, opts))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestEveryJobIsReplayedOrCounted(t *testing.T) {
	h := read(t, `JobID|Submit|Eligible|Start|Elapsed|State|ReqTRES|NNodes|Constraints|Partition
1|2026-03-02T09:00:00|2026-03-02T09:05:00|2026-03-02T09:06:00|00:01:00|REQUEUED|cpu=1,node=1|1||a
1|2026-03-02T09:07:00|2026-03-02T09:09:00|2026-03-02T09:09:00|00:02:00|COMPLETED|cpu=1,node=1|1||a
1.0|2026-03-02T09:09:00|2026-03-02T09:09:00|2026-03-02T09:09:00|00:02:00|COMPLETED||1||
2+0|2026-03-02T09:10:00|Unknown|2026-03-02T09:10:00|00:03:00|RUNNING|cpu=8,gres/gpu:t4=2,gres/gpu=2,mem=1.50G,node=2|2|x|y|a
2+1|2026-03-02T09:10:00|Unknown|2026-03-02T09:10:00|00:00:00|FAILED|cpu=64,node=1|4||a
2+0|2026-03-02T09:10:00|Unknown|2026-03-02T09:10:00|00:04:00|COMPLETED|cpu=8,node=2|2||a
3_[1-9%2]|2026-03-02T09:11:00|Unknown|Unknown|00:00:00|PENDING|cpu=1|1||a
4|2026-03-02T09:11:00|Unknown|Unknown|00:00:00|PENDING|cpu=1|1||a,b
5|2026-03-02T09:11:00|Unknown|None|00:00:00|CANCELLED by 0|cpu=1|1||a
6|2026-03-02T09:11:00|Unknown|2026-03-02T09:12:00|00:00:00|CANCELLED by 0|cpu=1|1||a
7|2026-03-02T09:11:00|Unknown|2026-03-02T09:12:00|soon|COMPLETED|cpu=1|1||a
8|2026-03-02T09:11:00|Unknown|2026-03-02T09:12:00|INVALID|COMPLETED|cpu=1|1||a
`, jobhistory.Options{})
	want := []string{
		"2026-03-02 09:05:00 1m0s a cpus=1 nodes=1 mib=0 gpus=0",
		"2026-03-02 09:09:00 2m0s a cpus=1 nodes=1 mib=0 gpus=0",
		"2026-03-02 09:10:00 4m0s a cpus=8 nodes=2 mib=1536 gpus=2",
		"2026-03-02 09:10:00 0s a cpus=64 nodes=1 mib=0 gpus=0",
		"1 listed twice", "1 a range of array tasks that never started", "1 still pending", "2 ended before it started", "1 unreadable", "1 no run time",
	}
	if diff := cmp.Diff(want, describe(h)); diff != "" {
		t.Fatal(diff)
	}
	if gang, wide := h.Requests[h.Jobs[2].Request], h.Requests[h.Jobs[3].Request]; gang.Constraint != "x|y" || gang.Spreads || !wide.Spreads {
		t.Errorf("got the requests %+v and %+v", gang, wide)
	}
	if got := h.Skipped[4].First; !strings.HasPrefix(got, `line 12: Elapsed "soon"`) {
		t.Errorf("the unreadable job is described as %q", got)
	}
}

func TestSWF(t *testing.T) {
	const file = `A title
; UnixStartTime: 1772442000
; MaxNodes: 8
; MaxProcs: 8
1 0 5 600 4 -1 -1 2 900 2048 1 -1 -1 -1 -1 -1 -1 -1
2 60 5 -1 -1 -1 -1 2 900 -1 5 -1 -1 -1 -1 -1 -1 -1
3 60 5 -1 4 -1 -1 2 900 -1 0 -1 -1 -1 -1 -1 -1 -1
4	30	5	1.5	3	-1	-1	-1	900	-1	0	-1	-1	-1	-1	-1	-1	-1
5 70 5
`
	skipped := []string{"1 ended before it started", "1 no run time", "1 unreadable"}
	for wholeNodes, want := range map[bool][]string{
		false: {"2026-03-02 09:00:00 10m0s  cpus=2 nodes=1 mib=4 gpus=0", "2026-03-02 09:00:30 1.5s  cpus=3 nodes=1 mib=0 gpus=0"},
		true:  {"2026-03-02 09:00:00 10m0s  cpus=2 nodes=2 mib=4 gpus=0 whole", "2026-03-02 09:00:30 1.5s  cpus=3 nodes=3 mib=0 gpus=0 whole"},
	} {
		if diff := cmp.Diff(append(want, skipped...), describe(read(t, gzipped(file), jobhistory.Options{WholeNodes: wholeNodes}))); diff != "" {
			t.Error(diff)
		}
	}
}

func TestOptionsSettleDates(t *testing.T) {
	berlin, _ := time.LoadLocation("Europe/Berlin")
	h := read(t, "Submit,Elapsed\n03/04/2026 09:00,60\n", jobhistory.Options{DateOrder: jobhistory.DayFirst, Zone: berlin})
	if got := h.Jobs[0].Arrival().Format(time.RFC3339); got != "2026-04-03T07:00:00Z" {
		t.Errorf("the job arrives at %s", got)
	}
}

func TestRefusalsNameTheCauseAndTheFix(t *testing.T) {
	whole := gzipped(header + strings.Repeat(rows, 1000))
	for _, c := range []struct{ text, columns, want string }{
		{"", "", "jobs: it is empty; export"},
		{header, "", "jobs: it has no jobs; export"},
		{rows, "", "jobs:1: no line names the columns"},
		{rows, "JobID,Submit,Elapsed", "jobs:1: the lines have 8 cells, but --columns names 3"},
		{rows, "JobID,Sbumit,Elapsed", "says when a job arrived"},
		{"JobID|Submit|NCPUS\n1|0|1\n", "", "jobs:1: no column of \"JobID,Submit,NCPUS\" says how long it ran"},
		{"Submit,Elapsed\n03/04/2026 09:00,60\n04/04/2026 09:00,60\n", "", `jobs:2: Submit "03/04/2026 09:00" may have the day or the month first`},
		{"Submit,Elapsed\n13/04/2026 09:00,60\n04/13/2026 09:00,60\n", "", `jobs:3: Submit "04/13/2026 09:00" is in the order mdy`},
		{"Submit;Elapsed\n0;3.600\n", "", `jobs:2: Elapsed "3.600" may have decimals or thousands`},
		{"Submit|Elapsed\nYstday 12:00|60\n", "", "SLURM_TIME_FORMAT=standard"},
		{"Submit|Elapsed\n2026-03-0+|60\n", "", "was cut short by sacct"},
		{"JobID|Submit|Elapsed\n1.batch|0|60\n", "", "only job steps"},
		{"PK\x03\x04\x00\x00", "", "Unpack an archive"},
		{strings.Join(strings.Split(header+rows, ""), "\x00") + "\x00", "", "UTF-16 without a byte order mark"},
		{whole[:len(whole)/2], "", "cut off"},
	} {
		_, err := jobhistory.Read("jobs", strings.NewReader(c.text), jobhistory.Options{Columns: strings.FieldsFunc(c.columns, func(r rune) bool { return r == ',' })})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q: got %v; want %q", c.text, err, c.want)
		}
	}
	if _, err := jobhistory.Read("jobs", strings.NewReader(header+rows), jobhistory.Options{WholeNodes: true}); err == nil || !strings.Contains(err.Error(), `"exclusive"`) {
		t.Errorf("--whole-nodes with sacct's output: got %v", err)
	}
}

func TestDamageNeverYieldsAnImpossibleJob(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SampledFrom([]string{header + rows, alignedHeader + aligned, strings.ReplaceAll(header+rows, "|", ",")}).Draw(t, "file")
		for range rapid.IntRange(1, 6).Draw(t, "edits") {
			at := rapid.IntRange(0, len(text)).Draw(t, "at")
			junk := rapid.SampledFrom([]string{"", "|", ",", `"`, "\n", "-", " ", "é", "99999999999", "+", "."}).Draw(t, "junk")
			text = text[:at] + junk + text[min(len(text), at+rapid.IntRange(0, 9).Draw(t, "cut")):]
		}
		h, _ := jobhistory.Read("jobs", strings.NewReader(text), jobhistory.Options{})
		for _, job := range h.Jobs {
			if r := h.Requests[job.Request]; job.Length < 0 || r.Nodes < 1 || r.CPUs < r.Nodes || r.MemoryMiB < 0 {
				t.Fatalf("got %+v with %+v", job, r)
			}
		}
	})
}
