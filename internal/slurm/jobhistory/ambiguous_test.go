package jobhistory_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/slurm/jobhistory"
)

func wantRefusal(t *testing.T, text string, opts jobhistory.Options, want string) {
	t.Helper()
	_, err := jobhistory.Read("jobs", strings.NewReader(text), opts)
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%.200q: got %v; want %q", text, err, want)
	}
}

func hasNote(h jobhistory.History, part string) bool {
	return slices.ContainsFunc(h.Notes, func(note string) bool { return strings.Contains(note, part) })
}

// fixedWidth prints rows as sacct does without -P. A column is a name and its width, as in JobID%12.
func fixedWidth(columns string, rows ...string) string {
	var names, dashes []string
	for column := range strings.SplitSeq(columns, ",") {
		var name string
		var width int
		_, _ = fmt.Sscanf(strings.Replace(column, "%", " ", 1), "%s %d", &name, &width)
		names, dashes = append(names, name), append(dashes, strings.Repeat("-", width))
	}
	var out strings.Builder
	for _, row := range append([]string{strings.Join(names, "|"), strings.Join(dashes, "|")}, rows...) {
		for i, cell := range strings.Split(row, "|") {
			width := len(dashes[i])
			if len(cell) > width && names[i] != "Elapsed" {
				cell = cell[:width-1] + "+"
			}
			fmt.Fprintf(&out, "%*s ", width, cell)
		}
		out.WriteString("\n")
	}
	return out.String()
}

func TestIdsThatAreCutShort(t *testing.T) {
	const columns, times = "JobID%12,Submit%19,Elapsed%10", "|2026-03-04T09:00:00|01:00:00"
	// Two tasks and their steps have the same id once it is cut.
	tasks := func(column, ofJob, ofStep string) string {
		return fixedWidth(columns+","+column, "50000001_1000"+times+"|"+strings.ReplaceAll(ofJob, "N", "1"), "50000001_1000.batch"+times+"|"+strings.ReplaceAll(ofStep, "N", "1"),
			"50000001_1001"+times+"|"+strings.ReplaceAll(ofJob, "N", "2"), "50000001_1001.batch"+times+"|"+strings.ReplaceAll(ofStep, "N", "2"))
	}
	for name, text := range map[string]string{
		"by partition":        tasks("Partition%10", "sim", ""),
		"by user":             tasks("User%9", "al", ""),
		"by requested TRES":   tasks("ReqTRES%20", "cpu=1", ""),
		"by raw id":           tasks("JobIDRaw%12", "5000000N", "5000000N.batch"),
		"by name":             fixedWidth(columns+",JobName%10", "50000001_10"+times+"|a", "50000001_10.batch"+times+"|batch", "50000001_11"+times+"|a", "50000001_11.extern"+times+"|extern"),
		"by the array's name": fixedWidth(columns+",JobName%10", "50000001_1000"+times+"|a", "50000001_1001"+times+"|a", "50000001_1001.batch"+times+"|batch", "50000001_1001.0"+times+"|a.out"),
		"by the dot":          fixedWidth(columns, "5000001_10"+times, "5000001_10.batch"+times, "5000001_11"+times),
		"by the row above":    fixedWidth(columns, "50000001_1000"+times, "50000001_1100"+times),
		"with a point":        "JobID,Submit,Elapsed\n7.0,0,60\n8.0,0,60\n",
		"with a first step":   "JobID,Submit,Elapsed\n7,0,60\n7.0,0,60\n8,0,60\n8.batch,0,60\n8.0,0,60\n",
		"rounded, in a file":  "JobID,Submit,Elapsed\n5.00E+11,0,60\n5.00E+11,0,60\n",
	} {
		if h := read(t, text, jobhistory.Options{}); len(h.Jobs) != 2 || len(h.Skipped) > 0 {
			t.Errorf("%s: got %q, want two jobs", name, describe(h))
		}
	}
	const refusal = `jobs:4: sacct cut the ids short, so "50000001_10+" may be a job or a step; export them again with sacct -X -P`
	wantRefusal(t, fixedWidth(columns, "50000001_10"+times, "50000001_10.batch"+times, "50000001_10.extern"+times), jobhistory.Options{}, refusal)
	wantRefusal(t, fixedWidth(columns, "50000001_1000"+times, "50000001_1001"+times), jobhistory.Options{}, refusal)
	stepNamedAsItsJob := fixedWidth(columns+",JobName%10", "50000001_10"+times+"|a", "50000001_10.batch"+times+"|batch", "50000001_10.0"+times+"|a")
	wantRefusal(t, stepNamedAsItsJob, jobhistory.Options{}, "jobs:5: sacct cut the ids short")
}

func TestOtherCellsThatAreCutShort(t *testing.T) {
	const columns, at = "Submit%19,Elapsed%10,", "2026-03-04T09:00:00|"
	for text, want := range map[string]string{
		fixedWidth(columns+"Partition%10,Constraints%10,NCPUS%5", at+"100-13:27:06|sim||8"):        "2413h27m6s sim cpus=8 nodes=1 mib=0 gpus=0",
		"Submit|Elapsed\n" + at + "10-13:27:+":                                                     "253h27m0s  cpus=1 nodes=1 mib=0 gpus=0",
		fixedWidth(columns+"ReqTRES%10,ReqCPUS%7,ReqMem%6", at+"01:00:00|cpu=128,mem=64G|128|64G"): "1h0m0s  cpus=128 nodes=1 mib=65536 gpus=0",
		fixedWidth(columns+"State%5", at+"00:00:00|CANCELLED by 7"):                                "1 ended before it started",
	} {
		if got := describe(read(t, text, jobhistory.Options{})); len(got) != 1 || !strings.HasSuffix(got[0], want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
	for column, cells := range map[string][2]string{
		"ReqTRES%10":   {"cpu=1", "billing=16,cpu=16"},
		"AllocTRES%14": {"cpu=1", "cpu=4,gres/gpu=2"},
		"ReqGRES%10":   {"gpu:1", "gpu:a100:16"},
		"ReqMem%6":     {"1G", "128000M"},
		"ReqNodes%8":   {"1", "100000000"},
	} {
		wantRefusal(t, fixedWidth(columns+column, at+"01:00:00|"+cells[0], at+"01:00:00|"+cells[1]), jobhistory.Options{}, "was cut short by sacct; export it with -P")
	}
}

func TestTimesAsNumbers(t *testing.T) {
	arrivals := func(h jobhistory.History) (times []string) {
		for _, job := range h.Jobs {
			times = append(times, job.Arrival().Format(time.DateTime))
		}
		return times
	}
	file := func(cells string) string {
		return "Submit;Elapsed\n" + strings.ReplaceAll(cells, "|", ";3600\n") + ";3600\n"
	}
	nine, midnight := []string{"2026-03-04 09:00:00", "2026-03-05 09:00:00"}, []string{"2026-03-04 00:00:00", "2026-03-05 00:00:00"}
	for cells, want := range map[string][]string{
		"20260304|20260305": midnight, "20260304.0|20260305.0": midnight, "2026030409|2026030509": nine, "202603040900|202603050900": nine,
		"20260304090000|20260305090000": nine, "20260304090000000|20260305090000000": nine, "20260304T090000|20260305T0900": nine,
		"20260304T100000+0100|20260305T090000Z": nine, "20260304 0900|20260305_090000": nine, "20260304-0900|20260305 09:00": nine,
		"1772614800|1772701200.0": nine, "1772614800000|1772701200000000": nine, "1772614800000000000|1.7727012e+18": nine,
		"46085.375|46086,375": nine, "46085.375|2026-03-05 09:00": nine, "46085|2026-03-05": midnight, "20260304|2026-03-05": midnight,
		"46085.375|0|46086.375": nine, "1772614800|0|1772701200": nine, "2026-03-04 09:00|1970-01-01 01:00|2026-03-05 09:00": nine,
	} {
		if diff := cmp.Diff(want, arrivals(read(t, file(cells), jobhistory.Options{}))); diff != "" {
			t.Errorf("%s: %s", cells, diff)
		}
	}
	for cells, want := range map[string]string{
		"46085|46086":       `jobs:2: Submit "46085" may be a spreadsheet's day or a number of seconds; give --times-as`,
		"260304|260305":     "may be a date or a number of seconds",
		"04032026|14032026": "may be a date or a number of seconds",
		"3042026|3142026":   "may be a date or a number of seconds",
		"2026063|2026064":   "may be a date or a number of seconds",
		"2603040900":        "may be a date or a number of seconds",
		"20260304.0900":     "may be a date or a number of seconds",
		"260304090000":      "isn't between 1970 and 2200",
		"202613040900":      "is no date such as 20260304",
		"2.02603E+13":       "was rounded by a spreadsheet",
		"1772614800|86400":  `jobs:3: Submit "86400" doesn't fit the file's other times`,
		strings.Repeat("2026-03-04|", 600) + "46085.375": `jobs:602: Submit "46085.375" doesn't fit`,
		strings.Repeat("60|", 600) + "2026-03-04":        `jobs:602: Submit "2026-03-04" doesn't fit`,
	} {
		wantRefusal(t, file(cells), jobhistory.Options{}, want)
	}
	if diff := cmp.Diff(midnight, arrivals(read(t, file("46085|46086"), jobhistory.Options{TimeNumbers: jobhistory.SpreadsheetDays}))); diff != "" {
		t.Error(diff)
	}
	for name, h := range map[string]jobhistory.History{
		"from zero, sparse": read(t, file("0|20260304"), jobhistory.Options{}),
		"from zero":         read(t, file("0|46085|20260304"), jobhistory.Options{}),
		"by the flag":       read(t, file("46085|20260304"), jobhistory.Options{TimeNumbers: jobhistory.Seconds}),
		"by the heading":    read(t, "submit_s,seconds\n20260304,1\n", jobhistory.Options{}),
	} {
		if last := h.Jobs[len(h.Jobs)-1]; last.ArrivalMilli != 20260304_000 || !hasNote(h, "count from 1 January 1970") {
			t.Errorf("seconds %s: got %q with the notes %q", name, describe(h), h.Notes)
		}
	}
}

func TestLengthsAsNumbers(t *testing.T) {
	for _, text := range []string{
		"Submit,Elapsed\n46095.375,0.0625\n46096.375,1.125",
		"Submit;Elapsed\n46095,375;0,0625\n46096,375;1,125",
		"Submit,Elapsed\n46095.375,6.25E-02\n46096.375,1-03:00:00",
		"Submit,Elapsed\n2026-03-04,0.0625\n2026-03-05,1-03:00:00",
		"Submit,Elapsed\n46095.375,5400\n46096.375,97200",
		"Submit,ElapsedRaw\n46095.375,5400\n46096.375,97200",
		"Submit,elapsed_days\n2026-03-04,0.0625\n2026-03-05,1.125",
		"Submit,duration_ms\n2026-03-04,5400000\n2026-03-05,97200000",
		"Start,End,Elapsed\n2026-03-04 00:00,2026-03-04 01:30,0.0625\n2026-03-05 00:00,2026-03-06 03:00,1.125",
		"Start,End,Elapsed\n2026-03-04 00:00,2026-03-04 01:30,1.5\n2026-03-05 00:00,2026-03-06 03:00,27",
		"Start,End,runtime\n2026-03-04 00:00,2026-03-04 01:30,5400000\n2026-03-05 00:00,2026-03-06 03:00,97200000",
		"Start,End\n46095.375,46095.4375\n46096,46097.125",
	} {
		if h := read(t, text, jobhistory.Options{}); len(h.Jobs) != 2 || h.Jobs[0].Length != 90*time.Minute || h.Jobs[1].Length != 27*time.Hour {
			t.Errorf("%q: got %q", text, describe(h))
		}
	}
	for _, rows := range []string{"2026-03-04,0.0625\n2026-03-05,0.125", "46095.375,1\n46096.375,2"} {
		wantRefusal(t, "Submit,Elapsed\n"+rows, jobhistory.Options{}, "may be in a spreadsheet's days, in hours or in seconds; name the column elapsed_days")
	}
	const bothInDoubt = "Submit,Elapsed\n46095.375,1.5\n46096.375,2.25"
	wantRefusal(t, bothInDoubt, jobhistory.Options{}, "give --times-as days")
	wantRefusal(t, bothInDoubt, jobhistory.Options{TimeNumbers: jobhistory.SpreadsheetDays}, "name the column elapsed_days")
	h := read(t, "Submit,Elapsed,Timelimit\n46095.375,0.0625,0.083333\n", jobhistory.Options{})
	if h.Kinds[0].TimeLimit != 2*time.Hour || !hasNote(h, "under Elapsed are read as days") {
		t.Errorf("got %+v with the notes %q", h.Kinds, h.Notes)
	}
}

func TestMemoryInOtherUnits(t *testing.T) {
	swf := func(memory string) string { return "1 0 0 3600 4 -1 -1 4 7200 " + memory + " 1 1 1 -1 1 1 -1 -1\n" }
	csv := func(column, memory string) string {
		return "Submit,Elapsed,NCPUS," + column + "\n0,3600,4," + memory + "\n"
	}
	bytes, _ := jobhistory.ParseMemoryUnit("B")
	for text, unit := range map[string]jobhistory.MemoryUnit{
		swf("4194304"): 0, swf("4294967296"): bytes, csv("mem", "17179869184"): bytes, csv("mem_mb", "16384"): bytes, csv("mem", "16G"): bytes,
		csv("mem_bytes", "17179869184"): 0, csv("Memory (KB)", "16777216"): 0, csv("mem", "17179869184B"): 0, csv("ReqTRES", "mem=17179869184"): bytes,
	} {
		if h := read(t, text, jobhistory.Options{MemoryUnit: unit}); h.Requests[0].MemoryMiB != 16384 || hasNote(h, "--memory-unit") {
			t.Errorf("%q: got %q with the notes %q", text, describe(h), h.Notes)
		}
	}
	for _, text := range []string{swf("1048576") + swf("200000000000"), swf("4294967296"), csv("mem", "4294967296"), csv("ReqMem", "200000000000"), csv("ReqTRES", "mem=4294967296")} {
		wantRefusal(t, text, jobhistory.Options{}, "give --memory-unit B; --ignore-memory")
	}
	for _, text := range []string{swf("1073741824"), csv("mem", "4194304")} {
		if h := read(t, text, jobhistory.Options{}); !hasNote(h, "--memory-unit B") {
			t.Errorf("%q: got the notes %q", text, h.Notes)
		}
	}
	for _, cell := range []string{"200000000000", "1e400", "99999999999999999999999", "lots", "-5", "NaN", "4X", "1280+"} {
		for _, text := range []string{swf(cell), csv("ReqMem", cell), csv("mem_gb", cell), csv("ReqTRES", "mem="+cell)} {
			if h := read(t, text, jobhistory.Options{IgnoreMemory: true}); len(h.Jobs) != 1 || h.Requests[0].MemoryMiB != 0 {
				t.Errorf("%q, ignoring memory: got %q", text, describe(h))
			}
		}
	}
}
