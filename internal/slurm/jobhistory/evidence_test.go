package jobhistory_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/slurm/jobhistory"
)

// numberedRows writes a row for each number from first, in steps.
func numberedRows(format string, first, step float64, n int) string {
	var out strings.Builder
	for i := range n {
		fmt.Fprintf(&out, format+"\n", first+step*float64(i))
	}
	return out.String()
}

func TestStepsAreToldFromJobsInAnyOrder(t *testing.T) {
	file := func(ids string) string {
		return "JobID,Submit,Elapsed\n" + strings.ReplaceAll(ids, " ", ",0,60\n") + ",0,60\n"
	}
	const raw, times = "JobID%12,JobIDRaw%12,Submit%6,Elapsed%7", "|0|60"
	for name, text := range map[string]string{
		"sorted by time":   file("101 102 101.batch 102.batch 101.0 102.0"),
		"newest first":     file("102.0 102 101.0 101"),
		"steps far ahead":  "JobID,Submit,Elapsed\n" + numberedRows("%.1f,0,60", 1, 1, 600) + "1,0,60\n2,0,60\n",
		"every step":       file("7+0 7+0.0+1 7+0.interactive 7+0.extern 7+0.TBD 8_1 8_1.12 8_1.ba+ 8_1.+"),
		"PBS":              file("101.pbs01 102.pbs01"),
		"PBS's full names": file("101[1].batch.example.org 102.10.0.0.1"),
		"raw ids":          fixedWidth(raw, "1234567_100|1234667"+times, "1234567_100.batch|1234667.batch"+times, "1234567_100.0|1234667.0"+times, "1234567_101|1234668"+times),
	} {
		if h := read(t, text, jobhistory.Options{}); len(h.Jobs) != 2 || len(h.Skipped) > 0 {
			t.Errorf("%s: got %d jobs and skipped %v, want two jobs", name, len(h.Jobs), h.Skipped)
		}
	}
	wantRefusal(t, file("7.0 7.1 8.0"), jobhistory.Options{}, "it has only job steps")
	bothCut := fixedWidth("JobID%12,JobIDRaw%8,Submit%6,Elapsed%7", "1234567_100|12346670"+times, "1234567_100.0|12346670.0"+times)
	wantRefusal(t, bothCut, jobhistory.Options{}, "may be a job or a step")
}

func TestTheFileShowsWhetherTimesAreDaysOrSeconds(t *testing.T) {
	const short, spans = "submit,runtime\n", "start,end,runtime\n"
	const noon, march = "1970-01-01 12:00:00", "2026-03-14 09:00:00"
	for name, c := range map[string]struct {
		text, arrival string
		length        time.Duration
	}{
		"a late time is no day":     {short + numberedRows("%.0f,60", 43200, 30, 1200), noon, time.Minute},
		"nor with fractions":        {short + numberedRows("%.1f,60", 43200.5, 30, 1200), noon, time.Minute},
		"years with no job":         {short + "43200.5,60\n45000.25,3600.1", noon, time.Minute},
		"spans in seconds":          {spans + "43200,43260,60\n43210,43330,120", noon, time.Minute},
		"with fractions":            {spans + "43200.5,43260.5,60\n43210.5,43330.5,120", noon, time.Minute},
		"short spans, named":        {"start,end,seconds\n43200.5,43205.5,5", noon, 5 * time.Second},
		"spans in days":             {spans + "46095.375,46095.5,10800", march, 3 * time.Hour},
		"a day's fractions":         {short + "46095.375,60\n46095.37501,60\n46095.41667,60", march, time.Minute},
		"a late fraction":           {short + numberedRows("%.3f,60", 46095.375, 0.125, 600) + "46200.000011574,60", march, time.Minute},
		"lengths in days":           {short + "46095.375,0.0625\n46096.375,0.125", march, 90 * time.Minute},
		"clocks":                    {short + "46095.375,01:30:00", march, 90 * time.Minute},
		"sacct's names":             {"Submit,ElapsedRaw\n46095.375,54", march, 54 * time.Second},
		"an unknown start":          {"submit,start,runtime\n46095.375,46095.37501,60\n46096.375,25569,60", march, time.Minute},
		"short jobs in Unix time":   {short + "1773478800.25,0.4\n1773478801.5,0.8", march, 400 * time.Millisecond},
		"short jobs from the start": {short + "0.1,0.5\n0.7,0.25", "1970-01-01 00:00:00", 500 * time.Millisecond},
		"a late long job":           {short + strings.Repeat(march+",0.5\n", 600) + march + ",3600", march, 500 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			first := read(t, c.text, jobhistory.Options{}).Jobs[0]
			if got := first.Arrival().Format(time.DateTime); got != c.arrival || first.Length != c.length {
				t.Errorf("got %s for %v, want %s for %v", got, first.Length, c.arrival, c.length)
			}
		})
	}
	for _, text := range []string{
		"Submit,Start,End\n40000.5,40010.5,40028.5\n40020.5,40021.5,40039.5", short + "43200.5,60\n43210.25,60", short + "43200.5,0.8\n43201.25,2.5",
		short + "43200.1234,60", short + "43200.123456,60\n43201.654321,60", spans + "43200.5,43202.5,2", "Submit,Elapsed\n43200.5,3600.2\n43201.5,60",
		short + "40000.37501,60\n46095.37501,60",
	} {
		wantRefusal(t, text, jobhistory.Options{}, "give --times-as days or --times-as seconds")
	}
	wantRefusal(t, short+"20000000,60\n20260304,60", jobhistory.Options{}, "may be a date or a number of seconds")
	wantRefusal(t, short+"1773478800,0.0625", jobhistory.Options{}, "name the column elapsed_days")
}

func TestOneHugeJobDoesNotCondemnTheUnitOfMemory(t *testing.T) {
	const swf = "1 0 0 60 1 -1 -1 1 -1 %d 1 1 1 -1 1 1 -1 -1\n"
	for _, text := range []string{
		"submit,runtime,mem\n0,60,3000000\n" + strings.Repeat("1,60,1000\n", 50),
		fmt.Sprintf(swf, 3000000*1024) + strings.Repeat(fmt.Sprintf(swf, 1000), 50),
	} {
		h := read(t, text, jobhistory.Options{})
		if len(h.Jobs) != 51 || h.Requests[0].MemoryMiB != 3000000 || !hasNote(h, "--memory-unit B") {
			t.Errorf("got %d jobs, %+v and the notes %q", len(h.Jobs), h.Requests, h.Notes)
		}
	}
}
