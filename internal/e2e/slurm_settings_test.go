//go:build e2e

package e2e

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// A key or a value that slurmctld doesn't take stops it from starting.
func TestSlurmTakesEverySettingThatAPolicyMayPass(t *testing.T) {
	everyKey, err := os.ReadFile("../../shared/policy/testdata/every-slurm-key.yaml")
	must(t, err)
	c := startCluster(t, `{"partition": "plain", "pools": ["c7a.large"]}`)
	userExclusive := "ExclusiveUser=YES"
	if c.slurmRelease() >= 2605 {
		// It won't start with a QOS that accounting lacks, and a local cluster has no accounting.
		_, stderr, exit := c.try("nodewake", "policy", "push", c.write("every-key.yaml", string(everyKey)))
		if exit != 1 || !strings.Contains(stderr, "the old one was put back") {
			t.Errorf("the push of a missing QOS gave exit status %d and %s", exit, stderr)
		}
		everyKey, userExclusive = regexp.MustCompile(`(?im)^ *\w*qos:.*\n`).ReplaceAll(everyKey, nil), "Exclusive=USER"
	}
	c.run("nodewake", "policy", "push", c.write("every-key.yaml", string(everyKey)))

	for partition, settings := range map[string][]string{
		"allow": {
			"AllocNodes=localhost,login[1-2,07]", "AllowAccounts=dv,pd", "DefaultTime=01:30:00", userExclusive, "LLN=YES",
			"JobDefaults=DefCpuPerGPU=4,DefMemPerGPU=16384", "DefMemPerCPU=1024", "MaxMemPerCPU=1024", "MaxTime=2-00:00:00",
			"OverSubscribe=FORCE:2", "PriorityJobFactor=65533", "TRESBillingWeights=CPU=1.0,Mem=0.25G,Node=2,Energy=0",
		},
		"deny": {"DenyAccounts=guests", "MaxMemPerNode=4096", "MaxNodes=UNLIMITED", "OverTimeLimit=UNLIMITED", "PriorityTier=3"},
	} {
		shown := strings.Fields(c.run("scontrol", "show", "partition", partition))
		for _, setting := range settings {
			if !slices.Contains(shown, setting) {
				t.Errorf("partition %s lacks %s: %s", partition, setting, shown)
			}
		}
	}
}
