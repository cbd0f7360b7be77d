package slurm_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
)

func TestDependenciesAreRead(t *testing.T) {
	for text, want := range map[string]slurm.Dependency{
		"": {},
		"afterok:7_*(unfulfilled),after:9+5(unfulfilled)": {Conditions: []slurm.Condition{
			{Kind: slurm.AfterEnd, Job: "7_*"}, {Kind: slurm.AfterStart, Job: "9", Delay: 5 * time.Minute},
		}},
		"afterok:7(failed)?afternotok:8(unfulfilled)?singleton(unfulfilled)": {Any: true, Conditions: []slurm.Condition{
			{Kind: slurm.AfterOther, Job: "7(failed)"}, {Kind: slurm.AfterOther, Job: "8"}, {Kind: slurm.AfterNamesakes},
		}},
	} {
		same(t, want, slurm.ParseDependency(text))
	}
}

func TestWhichReservationsAreForJobs(t *testing.T) {
	for fields, want := range map[string]bool{
		"Flags=SPEC_NODES Users=root":                       true,
		"Flags=SPEC_NODES,ALL_NODES Users=root,ann":         true,
		"Flags=PART_NODES Users=root Accounts=course":       true,
		"Flags=MAINT,IGNORE_JOBS Users=ann":                 false,
		"Flags=TIME_FLOAT Users=ann":                        false,
		"Flags=ALL_NODES Users=root Groups=(null)":          false,
		"Flags=DAILY,PART_NODES Users=root Accounts=(null)": false,
	} {
		c := answering(t, fmt.Sprintf(`echo 'ReservationName=r StartTime=1800000000 EndTime=1800000600 Nodes=a-[1-2] %s'`, fields))
		got, err := c.Bookings(t.Context())
		must(t, err)
		if len(got) != 1 || got[0].ForJobs != want || len(got[0].Nodes) != 2 || got[0].EndAt.Sub(got[0].StartAt) != 10*time.Minute {
			t.Errorf("%s gives %+v", fields, got)
		}
	}
}

func TestWhichPendingJobsAreUpcoming(t *testing.T) {
	for edit, want := range map[string]bool{
		"s/,Reason:/BeginTime/":                                     true,
		"s/,Reason:/Licenses/; s/,Licenses:/sim:2;view/":            true,
		"s/,Reason:/Licenses/; s/,Licenses:/sim|view/":              false,
		"s/,Reason:/JobHeldUser/":                                   false,
		"s/,Reason:/DependencyNeverSatisfied/":                      false,
		"s/,Reason:/BeginTime/; s/,admin_comment:/nodewake: never/": false,
	} {
		// The script fills each field that squeue is asked for.
		c := answering(t, `for format; do :; done; echo "${format#--Format=}" | sed -e 's/^JobID:/7/; s/,State:/PENDING/; s/,PriorityLong:/5/
			s/,ArrayTaskID:/1-9%3/; `+edit+`; s/,[A-Za-z_-]*://g'`)
		f, err := c.Forecast(t.Context())
		must(t, err)
		if len(f.Jobs) != 1 || f.Jobs[0].Upcoming != want || f.Jobs[0].Tasks != 9 || f.Jobs[0].TasksAtOnce != 3 {
			t.Errorf("%s gives %+v", edit, f.Jobs)
		}
	}
}
