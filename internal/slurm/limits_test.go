package slurm_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/slurm"
)

// withLimits has the associations root > science > lab and root > spent. The partition gpu has the QOS shared.
func withLimits(t *testing.T) commands {
	return answering(t, `case "$*" in
		*assoc_mgr*) cat testdata/assoc_mgr.txt ;;
		*partitions) printf 'PartitionName=p QoS=N/A State=UP\nPartitionName=gpu QoS=shared State=UP\n' ;;
	esac`)
}

func upcomingIn(account, qos, partition string) slurm.Forecast {
	claim := slurm.Claim{Key: "1", Partitions: []string{partition}}
	return slurm.Forecast{Jobs: []slurm.ForecastJob{{Claim: claim, Upcoming: true, User: "0", Account: account, QOS: qos}}}
}

func TestWhichLimitsAJobIsUnder(t *testing.T) {
	const (
		ownJobs = "MaxJobs jobs=5 (association lab 0, user 0)"
		ownWall = "MaxWallPJ jobs=60 ()"
		science = "GrpTRES cpu=12 (association science)"
	)
	for job, want := range map[[3]string][]string{
		{"lab", "normal", "p"}:  {ownJobs, ownWall, science},
		{"lab", "nightly", "p"}: {"MaxJobsPU jobs=3 (QOS nightly, user 0)", "MaxTRESPA mem=16384 (QOS nightly, account lab)", ownWall, science},
		{"lab", "long", "p"}:    {"MaxTRESPJ node=2 ()", "MaxTRESPN gres/gpu=1 ()", "MaxWallPJ jobs=2880 ()", ownJobs, science},
		{"lab", "normal", "gpu"}: {
			"GrpJobs jobs=7 (QOS shared)", "MaxTRESPU gres/gpu=2 (QOS shared, user 0)", ownJobs, ownWall, science,
		},
		{"science", "normal", "p"}: {"MaxJobs jobs=2 (association science 0 p, user 0)", science},
		{"spent", "normal", "p"}:   {"GrpTRESMins cpu=0 (association spent)"},
		{"root", "normal", "p"}:    nil,
	} {
		t.Run(strings.Join(job[:], " "), func(t *testing.T) {
			f := upcomingIn(job[0], job[1], job[2])
			f.EnforcesLimits = true
			must(t, withLimits(t).DetailForecast(t.Context(), &f))
			var got []string
			for _, l := range f.Jobs[0].Limits {
				got = append(got, fmt.Sprintf("%s %s=%d (%s)", l.Name, l.Resource, l.Max, l.SharedBy))
			}
			same(t, want, got)
		})
	}
}

func TestLimitsAreReadOnlyWhereSlurmEnforcesThem(t *testing.T) {
	for setting, want := range map[string]bool{"none": false, "associations,qos": false, "associations,limits,safe": true} {
		rules, err := answering(t, "echo 'AccountingStorageEnforce = "+setting+"'").PrologRules(t.Context())
		must(t, err)
		c, f := withLimits(t), upcomingIn("lab", "normal", "p")
		f.EnforcesLimits = rules.EnforcesLimits
		must(t, c.DetailForecast(t.Context(), &f))
		if read := slices.Contains(slices.Concat(c.calls(t)...), "assoc_mgr"); read != want {
			t.Errorf("with %s the limits are read: %t", setting, read)
		}
	}
}

func TestWhichPendingJobsAreInLineForALimit(t *testing.T) {
	for reason, want := range map[string]bool{
		"QOSMaxJobsPerUserLimit": true, "AssocGrpCpuLimit": true, "AssocMaxJobsLimit": true, "MaxCpuPerAccount": true,
		"QOSMaxWallDurationPerJobLimit": false, "Resources": false,
	} {
		c := answering(t, `for format; do :; done; echo "${format#--Format=}" |
			sed 's/^JobID:/7/; s/,State:/PENDING/; s/,Reason:/`+reason+`/; s/,[A-Za-z_-]*://g'`)
		f, err := c.Forecast(t.Context())
		must(t, err)
		if f.Jobs[0].AtLimit != want {
			t.Errorf("%s gives %+v", reason, f.Jobs)
		}
	}
}
