package standby_test

import (
	"testing"

	"github.com/nodewake/nodewake/internal/slurm"
)

// under gives a job of one CPU a limit, which it shares with the other jobs of a user unless that is empty.
func under(name, resource string, most int, user string) change {
	return func(j *slurm.ForecastJob) {
		j.TRES = "cpu=1,mem=1G,node=1,billing=1"
		j.Limits = append(j.Limits, slurm.Limit{Name: name, Resource: resource, Max: most, SharedBy: user})
	}
}

func TestAnArrayWakesOnlyWhatItsLimitsLetItUse(t *testing.T) {
	whole := func(j *slurm.ForecastJob) { j.WholeNodes = true }
	all := []string{"p-a-1", "p-a-2", "p-a-3", "p-a-4", "p-b-1", "p-b-2", "p-b-3", "p-b-4"}
	for name, c := range map[string]struct {
		job   []change
		nodes int
	}{
		"jobs":                      {[]change{under("MaxJobsPU", "jobs", 3, "ann")}, 2},
		"the tighter of two":        {[]change{under("MaxJobsPU", "jobs", 8, "ann"), under("GrpTRES", "cpu", 2, "lab")}, 1},
		"memory":                    {[]change{under("MaxTRESPU", "mem", 6144, "ann")}, 3},
		"nodes, which tasks share":  {[]change{under("MaxTRESPU", "node", 3, "ann")}, 3},
		"the CPUs of whole nodes":   {[]change{whole, under("MaxTRESPU", "cpu", 5, "ann")}, 2},
		"billing for whole nodes":   {[]change{whole, under("MaxTRESPU", "billing", 5, "ann")}, 2},
		"minutes":                   {[]change{limit(600), under("GrpTRESRunMins", "cpu", 45, "lab")}, 2},
		"an allowance that is used": {[]change{under("GrpTRESMins", "cpu", -3, "lab")}, 0},
		"what it doesn't ask for":   {[]change{under("MaxTRESPU", "gres/gpu", 0, "ann")}, 8},
		"within a job's limit":      {[]change{limit(600), under("MaxWallPJ", "jobs", 10, "")}, 8},
		"over a job's limit":        {[]change{limit(660), under("MaxWallPJ", "jobs", 10, "")}, 0},
		"over a node's limit":       {[]change{under("MaxTRESPN", "mem", 512, "")}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "", "")
			r.submit("1", append(c.job, r.begins(200), func(j *slurm.ForecastJob) { j.Tasks = 500 })...)
			var story []string
			for _, node := range all[:c.nodes] {
				story = append(story, "98 wake "+node+" begin-time 1")
			}
			r.want(199, story...)
		})
	}
}

func TestJobsShareALimitWithThoseOfTheSameUser(t *testing.T) {
	r := newRig(t, "", "")
	for _, job := range [][2]string{{"1", "ann"}, {"2", "ann"}, {"3", "bob"}} {
		r.submit(job[0], r.begins(200), cpus(2), under("MaxJobsPU", "jobs", 1, job[1]))
	}
	r.want(199, "98 wake p-a-1 begin-time 1", "98 wake p-a-2 begin-time 3")
}

func TestARunningJobHoldsItsPartOfALimitUntilItEnds(t *testing.T) {
	for name, c := range map[string]struct {
		seconds int
		backlog bool
		story   []string
	}{
		"it ends in time":            {150, false, []string{"98 wake p-a-1 begin-time 2"}},
		"it runs on":                 {250, false, nil},
		"another job takes its part": {150, true, nil},
	} {
		t.Run(name, func(t *testing.T) {
			r, one := newRig(t, "", ""), under("MaxJobsPU", "jobs", 1, "ann")
			r.submit("1", one, limit(c.seconds), r.runsOn("p-b-1"))
			r.submit("2", one, in("a"), r.begins(200))
			if c.backlog {
				r.submit("3", one, func(j *slurm.ForecastJob) { j.Upcoming, j.AtLimit = false, true })
			}
			r.want(149, c.story...)
		})
	}
}
