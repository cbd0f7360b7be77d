package jobhistory_test

import (
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/slurm/jobhistory"
)

// The amounts for threads and memory are as Slurm 22.05 recorded them, on nodes of 8 cores, 16 threads and 32000 MiB.
func TestWhichJobsTakeWholeNodes(t *testing.T) {
	const exclusive = "cpu=1,mem=500M,node=1|cpu=16,mem=8000M,node=1|"
	for name, c := range map[string]struct {
		// others are jobs of the same partition.
		job, others string
		whole       bool
	}{
		"#SBATCH --exclusive":           {job: exclusive, whole: true},
		"on two nodes":                  {job: "cpu=2,mem=1000M,node=2|cpu=32,mem=16000M,node=2|", whole: true},
		"with much memory for each CPU": {job: "cpu=1,mem=16G,node=1|cpu=16,mem=256G,node=1|", whole: true},
		"with the node's other GPUs":    {job: "cpu=1,gres/gpu=1,node=1|cpu=16,gres/gpu=4,node=1|", whole: true},
		"a core's two threads":          {job: "cpu=1,node=1|cpu=2,node=1|"},
		"a core on each node":           {job: "cpu=4,node=4|cpu=8,node=4|"},
		"--hint=nomultithread":          {job: "cpu=4,node=1|cpu=8,node=1|", others: exclusive},
		"MaxMemPerCPU":                  {job: "cpu=1,mem=16G,node=1|cpu=10,mem=18210M,node=1|", others: exclusive},
		"DefCpuPerGPU":                  {job: "cpu=1,gres/gpu=1,node=1|cpu=12,gres/gpu=1,node=1|"},
		"one that fills a node":         {job: "cpu=16,node=1|cpu=16,node=1|", others: exclusive},
		"one rounded up to a node":      {job: "cpu=15,node=1|cpu=16,node=1|", others: exclusive},
		"most of a node of known size":  {job: "cpu=10,node=1|cpu=16,node=1|", others: exclusive, whole: true},
		"memory that needs fewer CPUs":  {job: "cpu=1,mem=16G,node=1|cpu=16,mem=16G,node=1|", others: "cpu=2,mem=16G|cpu=2,mem=16G|", whole: true},
		"on the command line":           {job: "cpu=16|cpu=16|sbatch -J a -N1 --exclusive run.sh", whole: true},
		"abbreviated":                   {job: "cpu=16||srun --exclus a.out", whole: true},
		"only for its user":             {job: "cpu=1|cpu=2|sbatch --exclusive=user run.sh"},
		"the script's argument":         {job: "cpu=1|cpu=2|sbatch -N1 run.sh --exclusive"},
		"a step's option":               {job: "cpu=1|cpu=2|sbatch --wrap srun --exclusive a.out"},
		"another part's option":         {job: "cpu=1|cpu=2|sbatch -n1 : --exclusive run.sh"},
	} {
		text := "Submit|Elapsed|ReqTRES|AllocTRES|SubmitLine\n0|60|" + c.job + "\n"
		if c.others != "" {
			text += "1|60|" + c.others + "\n"
		}
		h := read(t, text, jobhistory.Options{})
		if got := h.Requests[h.Jobs[0].Request].WholeNodes; got != c.whole {
			t.Errorf("%s: whole nodes is %v", name, got)
		}
	}
}

func TestMemoryThatWasNeverAllocatedDoesNotFillANode(t *testing.T) {
	for allocated, want := range map[string]int{"cpu=1,node=1": 0, "cpu=1,mem=15564M,node=1": 15564, "billing=1,cpu=1,+": 15564, "": 15564} {
		h := read(t, "Submit|Elapsed|ReqMem|ReqTRES|AllocTRES\n0|60|15564M|cpu=1,mem=15564M,node=1|"+allocated+"\n", jobhistory.Options{})
		if got := h.Requests[0].MemoryMiB; got != want || hasNote(h, "allocated no memory") != (want == 0) {
			t.Errorf("%q: got %d MiB and the notes %q, want %d", allocated, got, h.Notes, want)
		}
	}
}

func TestWholeNodesInOtherColumns(t *testing.T) {
	for _, text := range []string{
		"Submit|Elapsed|ReqCPUS|AllocCPUS|NNodes\n0|60|1|8|1\n",
		"Submit|Elapsed|ReqTRES|NCPUS\n0|60|cpu=1,mem=1G|8\n",
		"Submit|Elapsed|Exclusive\n0|60|NODE\n",
		"JobID|Submit|Elapsed|SubmitLine\n7+1|0|60|sbatch -n1 : --exclusive run.sh\n",
		"1 0 0 60 8 -1 -1 1 -1 -1 1 -1 -1 -1 -1 -1 -1 -1\n",
	} {
		h := read(t, text, jobhistory.Options{})
		if got := describe(h)[0]; !strings.HasSuffix(got, "whole") || !strings.Contains(got, "cpus=1 ") || !hasNote(h, "(1), take whole nodes") {
			t.Errorf("%q: got %q with the notes %q", text, got, h.Notes)
		}
		if shared := read(t, text, jobhistory.Options{ShareNodes: true}); shared.Requests[0].WholeNodes {
			t.Errorf("%q: it doesn't share when told to", text)
		}
	}
	if h := read(t, "Submit|Elapsed|ReqCPUS|AllocCPUS\n0|60|4|8\n0|60|1|2\n", jobhistory.Options{}); !hasNote(h, "can explain (1), share nodes") {
		t.Errorf("a doubtful job has the notes %q", h.Notes)
	}
}
