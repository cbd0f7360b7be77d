package jobhistory_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/slurm/jobhistory"
)

func TestWhatAJobWaitedFor(t *testing.T) {
	// Job 7 is al's, and runs from 1010 to 2000. So does task 8_1, and 8_2 ends later.
	const before = "JobID|User|Submit|Eligible|Start|Elapsed|Dependency|SubmitLine\n" +
		"7|al|1000|1000|1010|990||\n8_1|cy|1000|1000|1010|990||\n8_2|cy|1000|1000|1010|1990||\n"
	const swf = "1 1000 0 990 1 -1 -1 1 -1 -1 1 -1 -1 -1 -1 -1 -1 -1\n2 2000 0 10 1 -1 -1 1 -1 -1 1 -1 -1 -1 -1 -1 "
	for name, c := range map[string]struct{ text, want string }{
		"nothing":                       {before + "9|al|1500|1500|1500|10||", ""},
		"Slurm's own lag":               {before + "9|al|1500|1501|1501|10||", ""},
		"a begin time":                  {before + "9|al|1500|2500|2500|10||", "from 1500 for []"},
		"a requeue":                     {before + "9|al|1500|1621|1621|10||", ""},
		"the end of its user's job":     {before + "9|al|1500|2002|2002|10||", "from 1500 for [0]"},
		"not that of another's":         {before + "9|bo|1500|2002|2002|10||", "from 1500 for []"},
		"nor one submitted after it":    {before + "9|al|900|2002|2002|10||", "from 900 for []"},
		"an end, with no users to tell": {strings.Replace(before, "User", "Other", 1) + "9|al|1500|2002|2002|10||", ""},
		"a named job":                   {before + "9|bo|1500|2030|2030|10|afterok:7(unfulfilled)|", "from 1500 for [0]"},
		"an array, on the command line": {before + "9|bo|1500|3000|3000|10||sbatch --dependency=afterany:8:7 run.sh", "from 1500 for [0 1 2]"},
		"a task, with no Eligible":      {before + "9|bo|1500||3000|10||sbatch -d afterok:8_2 run.sh", "from 1500 for [2]"},
		"one that had ended":            {before + "9|bo|2500|2500|2500|10|afterok:7|", ""},
		"one that the file lacks":       {before + "9|bo|1500|2500|2500|10|afterok:3|", ""},
		"itself":                        {before + "9|bo|1500|2500|2500|10|afterok:9|", ""},
		"a failure":                     {before + "9|al|1500|2002|2002|10|afternotok:7|", ""},
		"either of two":                 {before + "9|al|1500|2002|2002|10|afterok:7?afterok:8|", ""},
		"a begin time that is stated":   {before + "9|al|1500|2002|2002|10||sbatch --begin 00:33 run.sh", "from 1500 for []"},
		"not its command's option":      {before + "9|al|1500|2500|2500|10||sbatch --wrap cut -d 7", "from 1500 for []"},
		"a command with a bar":          {before + "9|bo|1500|2500|2500|10||sbatch -d 7 --wrap ls | wc", "from 1500 for [0]"},
		"SWF's preceding job":           {swf + "1 0", "from 1000 for [0]"},
		"but not after a think time":    {swf + "1 30", ""},
	} {
		var got string
		for _, wait := range read(t, c.text+"\n", jobhistory.Options{}).Waits {
			got += fmt.Sprintf("from %d for %v", wait.SubmittedMilli/1000, wait.After)
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAJobsKind(t *testing.T) {
	for text, want := range map[string]jobhistory.Kind{
		"Submit|Elapsed|User|JobName|Timelimit\n1|1|al|sim|1-02:00:00": {User: "al", Name: "sim", TimeLimit: 26 * time.Hour},
		"Submit|Elapsed|TimelimitRaw\n1|1|90":                          {TimeLimit: 90 * time.Minute},
		"Submit|Elapsed|Timelimit\n1|1|Partition_Limit":                {},
		"1 0 0 10 1 -1 -1 1 600 -1 1 4 -1 5 -1 -1 -1 -1":               {User: "4", Name: "f", TimeLimit: 10 * time.Minute},
	} {
		if h := read(t, text+"\n", jobhistory.Options{}); h.Kinds[h.Jobs[0].Kind] != want {
			t.Errorf("%q: got %+v, want %+v", text, h.Kinds, want)
		}
	}
}
