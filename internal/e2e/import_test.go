//go:build e2e

package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const (
	parallelClusterConfig = `
Scheduling:
  Scheduler: slurm
  SlurmQueues:
    - Name: sim
      JobExclusiveAllocation: true
      CustomSlurmSettings: {MaxTime: "4:00:00", Default: NO}
      ComputeResources:
        - Name: flex
          Instances: [{InstanceType: r6i.xlarge}, {InstanceType: m6i.xlarge}]
          MaxCount: 3
          SchedulableMemory: 15000
          DisableSimultaneousMultithreading: true
`
	edaConfig = `
slurm:
  InstanceConfig:
    UseSpot: false
    Include:
      InstanceTypes:
        - r7a.medium: {UseSpot: true}
    NodeCounts:
      DefaultMaxCount: 2
      ComputeResourceCounts:
        sp-8-gb-1-cores: {MaxCount: 4}
`
	pluginConfig = `{"Partitions": [{"PartitionName": "burst", "PartitionOptions": {"MaxTime": "30"}, "NodeGroups": [{
		"NodeGroupName": "node", "MaxNodes": 5, "PurchasingOption": "spot",
		"SlurmSpecifications": {"CPUs": "4", "RealMemory": "7000", "Features": "zone-a"},
		"LaunchTemplateOverrides": [{"InstanceType": "c5.xlarge"}]}]}]}`
)

func TestImportedConfigsLoad(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	var all []json.RawMessage
	for _, config := range []string{parallelClusterConfig, edaConfig, pluginConfig} {
		var policies []json.RawMessage
		must(t, json.Unmarshal([]byte(c.run("nodewake", "policy", "import", c.write("config", config))), &policies))
		all = append(all, policies...)
	}
	policies, err := json.Marshal(all)
	must(t, err)
	c.up(string(policies))

	got := strings.Split(c.run("sinfo", "--noheader", "--exact", "--format=%P %N %c %m %l %h %f"), "\n")
	slices.Sort(got)
	exclusive := "EXCLUSIVE"
	if c.slurmRelease() >= 2605 {
		// It shows that under a key of its own.
		exclusive = "NO"
		for partition, want := range map[string]string{"batch": "NO", "burst": "NO", "sim": "NODE"} {
			c.wantSays("partition "+partition, c.run("scontrol", "--oneliner", "show", "partition", partition), " Exclusive="+want+" ")
		}
	}
	want := []string{
		"batch* batch-od-r7a-m-[1-2] 1 7352 infinite NO od-r7a-m,x86_64,r7a.medium,r7a,on-demand,od-8-gb-1-cores",
		"batch* batch-sp-r7a-m-[1-4] 1 7352 infinite NO sp-r7a-m,x86_64,r7a.medium,r7a,spot,sp-8-gb-1-cores",
		"burst burst-node-[1-5] 4 7000 30:00 NO node,x86_64,c5.xlarge,c5,spot,zone-a",
		"sim sim-flex-[1-3] 2 15000 4:00:00 " + exclusive + " flex,x86_64,on-demand",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("sinfo (-want +got):\n%s", diff)
	}

	// A job that asks for a compute resource by its old name still gets it.
	c.wantCompleted(c.sbatch("true", "--constraint=sp-8-gb-1-cores"))
	if instances := c.instances(); len(instances) != 1 || instances[0].Type != "r7a.medium" || instances[0].Market != "spot" {
		t.Errorf("the instances are %+v, want one spot r7a.medium", instances)
	}
}
