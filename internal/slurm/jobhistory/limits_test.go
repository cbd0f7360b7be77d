package jobhistory

import (
	"fmt"
	"io"
	"strings"
	"testing"
)

// endless repeats a pattern for ever, with a count in place of each #.
type endless struct {
	pattern, rest string
	count         int
}

func (e *endless) Read(p []byte) (int, error) {
	if e.rest == "" {
		e.count++
		e.rest = strings.ReplaceAll(e.pattern, "#", fmt.Sprint(e.count))
	}
	n := copy(p, e.rest)
	e.rest = e.rest[n:]
	return n, nil
}

func TestEndlessInputIsRefused(t *testing.T) {
	small := limits{bytes: 8 << 20, lines: 20_000, jobs: 2000, unreadable: 100, requests: 1000, undecided: 1000, kept: 256 << 10, value: 64 << 10, fields: 1000}
	const header, swf = "JobID|Submit|Elapsed|NCPUS|JobName\n", "# 0 0 60 1 -1 -1 1 -1 -1 1 -1 -1 -1 -1 -1 -1 -1\n"
	long := strings.Repeat("x", 4096)
	for name, c := range map[string]struct{ start, pattern, want string }{
		"jobs":               {header, "#|0|60|1|a\n", "limit of 2,000 jobs; export a shorter period"},
		"one job":            {header, "1|0|60|1|a\n", "limit of 2,000 jobs"},
		"SWF":                {"", strings.Replace(swf, "#", "1#", 1), "limit of 2,000 jobs"},
		"requests":           {header, "#|0|60|#|a\n", "limit of 1,000 different requests"},
		"names":              {header, "#|0|60|1|#" + long + "\n", "names, ids and dependencies are over the limit of 256 KiB"},
		"unreadable jobs":    {header, "#|soon|60|1|a\n", `limit of 100 unreadable jobs; the first is at line 2: Submit "soon"`},
		"undecided dates":    {header, "#|03/04/2026|60|1|a\n", "give --date-order"},
		"steps":              {header, "1.#|0|60|1|a\n", "limit of 20,000 lines"},
		"ids with a point":   {header, "#.0|0|60|1|a\n", "limit of 2,000 jobs"},
		"days or seconds":    {header, "#|46085|60|1|a\n", "give --times-as"},
		"a late plain id":    {header + strings.Repeat("1.0|0|60|1|a\n", 1000), "#|0|60|1|a\n", "all end in .0, so they may be jobs or steps"},
		"blank lines":        {"", "\n", "limit of 20,000 lines"},
		"long steps":         {header, "1.#|0|60|1|" + long + "\n", "limit of 8 MiB of text"},
		"zeros":              {"", strings.Repeat("\x00", 4096), "the line is over 4 MB"},
		"JSON jobs":          {`{"jobs":[`, `{"job_id":#,"time":{"submission":1,"elapsed":1}},`, "limit of 2,000 jobs"},
		"JSON steps":         {`{"jobs":[{"steps":[`, "{},", "limit of 1,000 steps and fields"},
		"JSON documents":     {"", "{}", "limit of 1,000 steps and fields"},
		"a JSON string":      {`{"jobs":[{"name":"`, long, "limit of 64 KiB for one value"},
		"space in JSON":      {`{"jobs":[`, " ", "limit of 64 KiB for one value"},
		"space after JSON":   {`{"jobs":[]}`, "\n", "limit of 64 KiB for one value"},
		"long steps in JSON": {`{"jobs":[{"steps":[`, `"` + long + long + long + `",`, "limit of 8 MiB of text"},
	} {
		_, err := small.read("jobs", io.MultiReader(strings.NewReader(c.start), &endless{pattern: c.pattern}), Options{})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestAnArrayThatWaitsForAnotherCountsTowardsTheLimit(t *testing.T) {
	most := statedLimits()
	most.kept = 1 << 20
	text := "JobID|Submit|Eligible|Elapsed|Dependency\n"
	for task := range 1000 {
		text += fmt.Sprintf("1_%d|0|0|60|\n2_%[1]d|0|60|60|afterok:1\n", task)
	}
	if _, err := most.read("jobs", strings.NewReader(text), Options{}); err == nil || !strings.Contains(err.Error(), "dependencies are over the limit") {
		t.Errorf("got %v", err)
	}
}

func TestAFileOfFarTooManyJobsIsRefusedBeforeTheyAreCollected(t *testing.T) {
	most := statedLimits()
	most.aheadAt, most.jobs, most.lines = 1000, 5000, 20_000
	c := newCollector(most)
	err := c.collect(strings.NewReader("Submit|Elapsed\n"+strings.Repeat("0|60\n", 20_000)), Options{})
	if err == nil || !strings.Contains(err.Error(), "limit of 20,000 lines") || len(c.Jobs) > 1000 {
		t.Errorf("got %v after %d jobs", err, len(c.Jobs))
	}
}

func TestJSONOfTooManyJobsIsRefusedBeforeTheyAreCollected(t *testing.T) {
	most := statedLimits()
	most.jsonAheadAt, most.jobs = 10, 100
	jobs := func(n int) io.Reader {
		return strings.NewReader(strings.Repeat(`{"job_id":1,"name":"submission","time":{"submission":1,"elapsed":1}}`, n))
	}
	c := newCollector(most)
	err := c.collect(jobs(101), Options{})
	if err == nil || !strings.Contains(err.Error(), "limit of 100 jobs") || c.Skipped.Total() > 10 {
		t.Errorf("got %v after %d jobs", err, c.Skipped.Total())
	}
	if _, err := most.read("jobs", jobs(100), Options{}); err != nil {
		t.Errorf("at the limit: %v", err)
	}
}

func TestAHistoryAtTheLimitsIsRead(t *testing.T) {
	const text = "Submit|Elapsed\n0|60\n1|60\n"
	most := statedLimits()
	most.bytes, most.lines, most.aheadAt, most.jobs, most.requests = int64(len(text)), 3, 2, 2, 1
	if h, err := most.read("jobs", strings.NewReader(text), Options{}); err != nil || len(h.Jobs) != 2 {
		t.Errorf("got %d jobs and %v", len(h.Jobs), err)
	}
}
