package jobhistory_test

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/nodewake/nodewake/internal/slurm/jobhistory"
)

// One history, as sacct -P prints it and as --json does. In jsonJobs, <7> is a number that newer versions wrap in an
// object, and (A,B) is a state that they print as a list.
const printedJobs = `JobID|JobName|User|Partition|Submit|Eligible|Start|End|Elapsed|State|ReqTRES|AllocTRES|Constraints|Timelimit|SubmitLine
1|aＡ|al|sim|1772614800|1772614800|1772614800|1772618400|01:00:00|COMPLETED|cpu=4,gres/gpu:t4=1,gres/gpu=1,mem=4G,node=1|cpu=4,gres/gpu=1,mem=4G,node=1|x|02:00:00|
1.batch|batch|||1772614800|1772614800|1772614800|1772618400|01:00:00|COMPLETED||cpu=4,mem=4G,node=1|||
2_0|b|al|sim|1772614810|1772614810|1772614810|1772614870|00:01:00|REQUEUED|cpu=1,mem=500M,node=1|cpu=16,mem=8000M,node=1||UNLIMITED|
2_[1-9]|b|al|sim|1772614810|1772614810|Unknown|Unknown|00:00:00|PENDING|cpu=1,mem=500M,node=1|||UNLIMITED|
4+1|c|bo|sim|1772614820|1772614820|1772614820|Unknown|00:10:00|RUNNING|cpu=24,mem=12000M,node=1|cpu=24,mem=12000M,node=2||UNLIMITED|
6|d|bo|sim|1772614830|1772618430|1772618430|1772618440|00:00:10|FAILED|cpu=2,node=1|cpu=2,node=1||UNLIMITED|sbatch -d afterok:1:2 --exclusive d.sh
7|e|bo|sim|1772614840|Unknown|None|1772614850|00:00:00|CANCELLED by 0|cpu=1,node=1|||UNLIMITED|
8|f|bo|sim|1772614840|Unknown|Unknown|Unknown|00:00:00|PENDING|cpu=1,node=1|||UNLIMITED|
`

func jsonJobs() []string {
	tres := func(list string) string {
		return "[" + regexp.MustCompile(`(\w+)/?([\w:]*)=([-\w]+)`).ReplaceAllString(list, `{"type":"$1","name":"$2","id":1,"count":$3}`) + "]"
	}
	job := func(fields, times, asked, got string) string {
		at := strings.Fields(times)
		return `{"partition":"sim","cluster":"c","comment":{"job":null},` + fields + `,"time":{"submission":` + at[0] + `,"eligible":` + at[1] + `,"start":` + at[2] +
			`,"end":` + at[3] + `,"elapsed":` + at[4] + `,"limit":<` + at[5] + `>,"user":{"seconds":1}},"tres":{"requested":` + tres(asked) + `,"allocated":` + tres(got) + `}}`
	}
	const plain = `,"array":{"job_id":0,"task":"","task_id":<null>},"het":{"job_id":0,"job_offset":<null>}`
	return []string{
		job(`"job_id":1,"name":"aＡ","user":"al","constraints":"x","state":{"current":(COMPLETED)},"required":{"CPUs":4,"memory_per_cpu":<1024>,"memory_per_node":<null>},`+
			`"steps":[{"step":{"id":"1.batch"},"time":{"elapsed":3600},"state":(COMPLETED),"tres":{"requested":{"max":[]}}}]`+plain,
			"1772614800 1772614800 1772614800 1772618400 3600 120", "cpu=4,mem=4096,node=1,gres/gpu=1,gres/gpu:t4=1", "cpu=4,mem=4096,energy=-2,node=1,gres/gpu=1"),
		job(`"job_id":3,"name":"b","user":"al","state":{"current":(PENDING,REQUEUED)},"array":{"job_id":2,"task":null,"task_id":<0>},"steps":[]`,
			"1772614810 1772614810 1772614810 1772614870 60 null", "cpu=1,mem=500,node=1", "cpu=16,mem=8000,energy=null,node=1"),
		job(`"job_id":2,"name":"b","user":"al","state":{"current":(PENDING)},"array":{"job_id":2,"task":"1-9","task_id":<null>},"steps":null`,
			"1772614810 1772614810 0 0 0 null", "cpu=1,mem=500,node=1", ""),
		job(`"job_id":5,"name":"c","user":"bo","state":{"current":(RUNNING)},"het":{"job_id":4,"job_offset":<1>},"allocation_nodes":2,"required":{"CPUs":24,"memory":500}`,
			"1772614820 1772614820 1772614820 0 600 null", "cpu=24,mem=12000,node=1", "cpu=24,mem=12000,node=2"),
		job(`"job_id":6,"name":"d","user":"bo","state":{"current":(FAILED)},"submit_line":"sbatch -d afterok:1:2 --exclusive d.sh"`+plain,
			"1772614830 1772618430 1772618430 1772618440 10 null", "cpu=2,node=1", "cpu=2,node=1"),
		job(`"job_id":7,"name":"e","user":"bo","state":{"current":(CANCELLED)}`+plain, "1772614840 4294967295 4294967294 1772614850 0 null", "cpu=1,node=1", ""),
		job(`"job_id":8,"name":"f","user":"bo","state":{"current":(PENDING)}`+plain, "1772614840 0 0 0 0 null", "cpu=1,node=1", ""),
	}
}

func asOf2205(text string) string {
	text = strings.NewReplacer("<", "", ">", "", `"name":""`, `"name":null`).Replace(text)
	return regexp.MustCompile(`\((?:\w+,)?(\w+)\)`).ReplaceAllString(text, `"$1"`)
}

func asOf2311(text string) string {
	return strings.NewReplacer(`"limit":<null>`, `"limit":{"set":false,"infinite":true,"number":0}`, "<null>", `{"set":false,"infinite":false,"number":0}`,
		"<", `{"set":true,"infinite":false,"number":`, ">", "}", "PENDING,", `PENDING","`, "(", `["`, ")", `"]`).Replace(text)
}

func document(jobs ...string) string {
	return `{"jobs":[` + strings.Join(jobs, ",") + `],"meta":{"command":["sacct","--json"]},"errors":[],"warnings":[]}`
}

func TestJSONGivesTheJobsThatTextDoes(t *testing.T) {
	jobs := jsonJobs()
	recent := asOf2311(document(jobs...))
	var indented bytes.Buffer
	if err := json.Indent(&indented, []byte(recent), "", "  "); err != nil {
		t.Fatal(err)
	}
	utf16 := func(text string) string {
		encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		return encoded
	}
	first, second := asOf2311(document(jobs[:2]...)), asOf2205(document(jobs[2:]...))
	forms := map[string]string{
		"23.11, on one line": recent,
		"22.05":              asOf2205(`{"meta":{"Slurm":{"release":"22.05.8"}},"errors":[],"jobs":[` + strings.Join(jobs, ",") + `]}`),
		"indented, CRLF":     "\ufeff" + strings.ReplaceAll(indented.String(), "\n", "\r\n"),
		"times in objects":   asOf2311(regexp.MustCompile(`("(?:start|end|eligible|submission|elapsed|CPUs)":)(\d+)`).ReplaceAllString(document(jobs...), "$1<$2>")),
		"a bare state":       asOf2311(regexp.MustCompile(`\{"current":(\(.*?\))\}`).ReplaceAllString(document(jobs...), "$1")),
		"+complex":           strings.ReplaceAll(asOf2205(document(jobs...)), `"limit":null`, `"limit":"Infinity"`),
		"gzip":               gzipped(recent),
		"two exports":        first + "\n" + document() + second,
		"two in UTF-16":      utf16(first) + utf16(second),
		"below a prompt":     "# March\n[al@head ~]$ sacct --json\nsacct: warning: something\n" + recent,
		"jq .jobs":           asOf2311("[" + strings.Join(jobs, ",") + "]"),
		"jq -c .jobs[]":      asOf2311(strings.Join(jobs, "\n")),
	}
	want := read(t, printedJobs, jobhistory.Options{})
	if len(want.Jobs) != 4 || want.Skipped.Total() != 3 || len(want.Waits[3].After) != 2 {
		t.Fatalf("the text gives %+v", want)
	}
	withoutPlace := cmp.Transformer("", func(s jobhistory.Skip) [2]any { return [2]any{s.Reason, s.Jobs} })
	for name, text := range forms {
		got, err := jobhistory.Read("jobs", iotest.OneByteReader(strings.NewReader(text)), jobhistory.Options{})
		if diff := cmp.Diff(want, got, withoutPlace); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestJSONWithFewFields(t *testing.T) {
	job := func(fields string) string {
		return `{"job_id":1,"partition":"sim","time":{"submission":1772614800,"elapsed":3600},` + fields + "}"
	}
	const at = "2026-03-04 09:00:00 1h0m0s sim "
	for text, want := range map[string]string{
		document(job(`"required":{"CPUs":8}`)):                                                      at + "cpus=8 nodes=1 mib=0 gpus=0",
		document(job(`"required":{"CPUs":8,"memory_per_cpu":<100>,"memory":-9223372036854775708}`)): at + "cpus=8 nodes=1 mib=800 gpus=0",
		document(job(`"required":{"CPUs":8,"memory_per_node":<100>},"allocation_nodes":2`)):         at + "cpus=8 nodes=2 mib=200 gpus=0",
		document(job(`"required":{"CPUs":8},"exclusive":"NODE"`)):                                   at + "cpus=8 nodes=1 mib=0 gpus=0 whole",
		document(job(`"exclusive":"USER"`)) + document(job(`"exclusive":"USER"`)):                   at + "cpus=1 nodes=1 mib=0 gpus=0; 1 listed twice",
		document(job(`"required":{"CPUs":[8]}`), job(`"name":"x"`)):                                 at + "cpus=1 nodes=1 mib=0 gpus=0; 1 unreadable",
	} {
		if got := strings.Join(describe(read(t, asOf2311(text), jobhistory.Options{})), "; "); got != want {
			t.Errorf("%s:\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestOtherDocumentsAreNamed(t *testing.T) {
	whole := asOf2205(document(jsonJobs()...))
	for text, want := range map[string]string{
		`{"jobs":[{"job_id":1,"job_state":["RUNNING"],"submit_time":1}]}`: "from squeue --json",
		`{"meta":{},"nodes":[{"name":"a"}]}`:                              `JSON with no list of "jobs"`,
		`{"partition":"sim","pools":["c7a.large"]}`:                       `JSON with no list of "jobs"`,
		`[{"id":1,"runtime":60}]`:                                         "not from sacct --json",
		`{"jobs":{"a":1}}`:                                                "not from sacct --json",
		`{"jobs":[]}`:                                                     "it has no jobs; export",
		`{"errors":[{"description":"Nothing found"}],"jobs":[]}`:          `sacct reported "Nothing found"`,
		`{"jobs":[{"job_id":7,"time":{"submission":"soon"}}]}`:            `job 7: time.submission "soon" is no date`,
		`{"jobs":[{"job_id":7,"time":{},"tres":"cpu=1"}]}`:                "job 7: tres has an unexpected string",
		"{\"jobs\":[\n{\"job_id\":7,\n\"name\":oops}]}\n\n":               "jobs:3: its JSON is damaged",
		whole + "\n}":                          "jobs:2: its JSON is damaged",
		whole[:len(whole)/2]:                   "cut off",
		whole[:len(whole)-1]:                   "cut off",
		gzipped(whole)[:len(gzipped(whole))-4]: "cut off",
		"%YAML 1.1\n--- !!map\n":               "sacct --yaml",
		"jobs:\n- account: a\n":                "sacct --yaml",
		"---\nmeta:\n  plugin:\n":              "sacct --yaml",
	} {
		wantRefusal(t, text, jobhistory.Options{}, want)
	}
}
