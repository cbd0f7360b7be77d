//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

const fourCores = `{"partition": "p", "pools": [{"name": "n", "instance_type": "c7a.xlarge"}], "idle_timeout": "2s"}`

func TestThreeJobsShareOneInstance(t *testing.T) {
	c := startCluster(t, fourCores)
	short, middle, long := c.sbatch("sleep 1", "-n1"), c.sbatch(held("middle"), "-n1"), c.sbatch(held("long"), "-n1")
	c.wantCompleted(short)
	c.let("middle", middle)
	if n := c.node("p-n-1"); n.State != lifecycle.Busy || n.InstanceID != c.instances()[0].ID {
		t.Errorf("with one job left the node is %+v, want it busy on its instance", n)
	}
	c.let("long", long)
	c.awaitQuiet()
	c.wantLaunched(1)

	starts := c.starts()
	if len(starts) != 1 || starts[0].Outcome != lifecycle.Started || string(starts[0].Job) != string(short) || starts[0].Seconds == nil {
		t.Fatalf("starts = %+v, want one, started by job %s", starts, short)
	}
	moments := starts[0].Moments()
	for i, m := range moments {
		// EC2 stamps running_at in whole seconds.
		if m.At.IsZero() || i > 0 && m.At.Before(moments[i-1].At) && moments[i-1].Name != "running_at" {
			t.Errorf("%s is missing or out of order in %v", m.Name, moments)
		}
	}
}

func TestNineJobsFillThreeNodes(t *testing.T) {
	t.Parallel()
	for _, instanceType := range []string{"c7a.xlarge", "c5.xlarge"} { // 4 cores, and 2 cores of 2 threads.
		t.Run(instanceType, func(t *testing.T) {
			c := startCluster(t, strings.Replace(fourCores, "c7a.xlarge", instanceType, 1))
			if perNode := c.runTogether(9); !slices.Equal(perNode, []int{1, 4, 4}) {
				t.Errorf("jobs per node = %v, want 1, 4 and 4", perNode)
			}
			c.wantLaunched(3)
		})
	}
}

func TestExclusiveGivesEachJobAnInstance(t *testing.T) {
	c := startCluster(t, `{"partition": "p", "exclusive": true, "pools": ["c7a.xlarge"]}`)
	if perNode := c.runTogether(3); !slices.Equal(perNode, []int{1, 1, 1}) {
		t.Errorf("jobs per node = %v, want one each", perNode)
	}
	c.wantLaunched(3)
}

// runTogether has n one-core jobs running at once, and returns how many each node had, sorted.
func (c *cluster) runTogether(n int) (perNode []int) {
	var jobs []job
	for i := range n {
		jobs = append(jobs, c.sbatch(held(fmt.Sprint(i)), "-n1"))
	}
	for i := range n {
		c.awaitBegun(fmt.Sprint(i))
	}
	count := map[string]int{}
	for i, j := range jobs {
		count[c.let(fmt.Sprint(i), j).nodes]++
	}
	for _, jobs := range count {
		perNode = append(perNode, jobs)
	}
	slices.Sort(perNode)
	return perNode
}

func TestSnakemakeWorkflowPacks(t *testing.T) {
	c := startCluster(t, strings.Replace(fourCores, "2s", "10m", 1))
	c.write("Snakefile", `
rule merge:
    input: expand("{sample}.aligned", sample=["a", "b", "c"])
    output: "merged"
    shell: "(cat {input}; echo merge $SLURMD_NODENAME) > {output}"

rule align:
    output: "{sample}.aligned"
    shell: "echo {wildcards.sample} $SLURMD_NODENAME > {output}"
`)
	submit := []string{"--cluster", "sbatch -n1"}
	if help := c.run("snakemake", "--help"); strings.Contains(help, "--executor") {
		// From version 8 --cluster is a plug-in that Debian doesn't ship, so the rules submit for themselves.
		submit = []string{"--cores", "3"}
		c.write("Snakefile", strings.NewReplacer(`shell: "`, `shell: "sbatch -n1 --wait --wrap '`, `{output}"`, `{output}'"`).Replace(c.read("Snakefile")))
	}
	c.run("snakemake", append(submit, "--jobs", "3", "--latency-wait", "30")...)
	if got, want := c.read("merged"), "a p-n-1\nb p-n-1\nc p-n-1\nmerge p-n-1\n"; got != want {
		t.Errorf("the workflow made %q, want %q", got, want)
	}
	c.wantLaunched(1)
}
