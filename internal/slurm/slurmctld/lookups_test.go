package slurmctld_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/slurm/conffile"
	"github.com/nodewake/nodewake/internal/slurm/slurmctld"
)

// fakeCommands prints what Slurm's commands do. $SLURMDBD is up or down.
const fakeCommands = `#!/bin/sh
case "${0##*/} $*" in
"slurmctld -V") echo "slurm $RELEASE" ;;
"scontrol show config") echo "AccountingStorageTRES   = cpu,mem,energy,node,billing,fs/disk,vmem,pages,gres/gpu" ;;
sacctmgr*)
	[ $SLURMDBD = up ] || { echo "sacctmgr: error: Connection refused" >&2; exit 1; }
	printf 'normal|\nhigh|DenyOnLimit\nhalf|DenyOnLimit,Relative\n' ;;
*) exit 1 ;;
esac
`

func TestCheckLookups(t *testing.T) {
	bin := t.TempDir()
	for _, name := range []string{"slurmctld", "scontrol", "sacctmgr"} {
		if err := os.WriteFile(filepath.Join(bin, name), []byte(fakeCommands), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", bin)
	const (
		database = "AccountingStorageType=accounting_storage/slurmdbd\n"
		enforces = database + "AccountingStorageEnforce=limits,qos\n"
		starts   = "<nil>"
	)
	for name, c := range map[string]struct{ version, slurmdbd, site, running, next, want string }{
		"names that exist":             {"25.11", "up", database, "", "QOS=High AllowQos=normal,high TRESBillingWeights=CPU=1,GRES/gpu=8", starts},
		"ALL":                          {"25.11", "up", "", "", "AllowQos=all", starts},
		"a missing QOS":                {"22.05", "up", database, "", "QOS=low", "partition p: QOS names low, a QOS that the cluster lacks; run `sacctmgr add qos low`, or take it out of its policy"},
		"one of a list":                {"24.11", "up", database, "", "DenyQos=high,low", "DenyQos names low,"},
		"a long list":                  {"24.11", "up", database, "", "AllowQos=a,b,c,d,e,f,g", "policy. 2 more are missing"},
		"no accounting":                {"22.05", "up", "", "", "AllowQos=normal", "AllowQos names normal, and a cluster without accounting"},
		"no list":                      {"22.05", "down", database, "", "AllowQos=high", "can't be checked, so slurmctld isn't restarted"},
		"a missing TRES":               {"22.05", "up", database, "", "TRESBillingWeights=License/vcs=2", "names License/vcs, a TRES"},
		"a TRES that is new":           {"22.05", "up", database + "AccountingStorageTRES=license/vcs\n", "", "TRESBillingWeights=License/vcs=2", starts},
		"a new TRES, without slurmdbd": {"22.05", "down", database + "AccountingStorageTRES=license/vcs\n", "", "TRESBillingWeights=License/vcs=2", "see that slurmdbd runs"},

		"running already":               {"24.11", "up", database, "QOS=low DenyQos=low", "QOS=low DenyQos=low MaxTime=5", starts},
		"running, without slurmdbd":     {"24.11", "down", database, "AllowQos=low", "AllowQos=low", starts},
		"running, and another":          {"24.11", "up", database, "AllowQos=low", "AllowQos=low,lower", "AllowQos names lower,"},
		"running, after an upgrade":     {"25.11", "up", "", "AllowQos=low", "AllowQos=low", "AllowQos names low,"},
		"running, and enforced":         {"24.11", "up", enforces, "QOS=low", "QOS=low", "QOS names low,"},
		"a list running, and enforced":  {"24.11", "up", enforces, "AllowQos=low", "AllowQos=low", starts},
		"running, and being taken out":  {"26.05", "up", "", "QOS=low", "", starts},
		"the site's, which Slurm takes": {"24.11", "up", "PartitionName=q QOS=low\n", "", "", starts},
		"the site's, by default":        {"26.05", "up", database + "PartitionName=DEFAULT QOS=low\nPartitionName=q\n", "", "", "partition q: QOS names low, a QOS that the cluster lacks; run `sacctmgr add qos low`, or take it out of slurm.conf:2"},

		"a shared QOS":          {"24.11", "up", database + "PartitionName=q QOS=high\n", "", "QOS=high", starts},
		"a relative QOS":        {"24.11", "up", database, "", "QOS=half", starts},
		"a shared relative QOS": {"24.11", "up", database + "PartitionName=q QOS=half\n", "", "QOS=half", "a relative QOS, which partition q can't have too"},
		"one, without slurmdbd": {"24.11", "down", database, "QOS=half", "QOS=half", "see that slurmdbd runs"},
	} {
		t.Run(name, func(t *testing.T) {
			ours := func(settings string) conffile.Config {
				return conffile.Parse("nodewake.conf", "PartitionName=p "+settings)
			}
			slurmctld := slurmctld.Controller{Env: []string{"RELEASE=" + c.version + ".1", "SLURMDBD=" + c.slurmdbd}}
			err := slurmctld.CheckLookups(t.Context(), conffile.Parse("slurm.conf", c.site), ours(c.running), ours(c.next))
			if !strings.Contains(fmt.Sprint(err), c.want) {
				t.Errorf("got %v, want %s", err, c.want)
			}
		})
	}
}
