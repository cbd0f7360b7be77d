package slurm_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// answeringClaims prints the test data with the mark that was asked for in place of each ¦.
const answeringClaims = `mark=$(echo "$*" | grep -oE '\|[A-Z2-7]{20,}\|' | head -1)
case "$*" in
*--Format=*) sed "s/¦/$mark/g" "$CLAIMS" ;;
*--format=*) echo "4${mark}a-n-4$mark" ;;
*jobs*) printf 'JobId=7 JobName=wrap\n   NumNodes=1 NumCPUs=6\n\nJobId=9 JobName=wrap\n   NumNodes=1-1 NumCPUs=2\n\n'
	printf 'JobId=12 JobName=x\nJobId=9 \n   NumNodes=1 \n   NumNodes=1-1 NumCPUs=1\n' ;;
esac`

func TestClaimsOfJobs(t *testing.T) {
	type nodes = []lifecycle.NodeName
	small := slurm.Needs{MinNodes: 1, MaxNodes: 1, CPUs: 1, CPUsPerNode: 1, CPUsPerTask: 1, MemoryPerNode: 3891, MemoryPerCPU: 3891}
	pending := func(id string, edit func(*slurm.Claim, *slurm.Needs)) slurm.Claim {
		c := slurm.Claim{Key: slurm.JobKey(id), ID: lifecycle.JobID(id), Pending: true, Partitions: []string{"a"}, Needs: small}
		edit(&c, &c.Needs)
		return c
	}
	want := []slurm.Claim{
		pending("2", func(c *slurm.Claim, n *slurm.Needs) {
			c.Pending, c.Nodes, n.GPUs, n.GPUsPerNode = false, nodes{"a-g-1"}, 1, 1
		}),
		pending("4", func(c *slurm.Claim, n *slurm.Needs) { c.Excluded, n.Constraint = nodes{"a-n-4"}, "r7i|g4dn" }),
		// -n6 --mem-per-cpu=1G --gpus-per-node=t4:2
		pending("7", func(_ *slurm.Claim, n *slurm.Needs) {
			n.MaxNodes, n.CPUs, n.MemoryPerNode, n.MemoryPerCPU, n.GPUs, n.GPUsPerNode, n.GPUModel = 0, 6, 0, 1024, 2, 2, "t4"
		}),
		// --gpus=3 --mem-per-gpu=1500 --cpus-per-gpu=2
		pending("8", func(_ *slurm.Claim, n *slurm.Needs) {
			n.MemoryPerNode, n.GPUs, n.GPUsPerNode, n.MemoryPerGPU, n.CPUsPerGPU = 0, 3, 1, 1500, 2
		}),
		// -N1 -n2 --gpus-per-task=1 --mem=3G --array=1-5, which job 12's name says has no limit on its nodes
		pending("9", func(_ *slurm.Claim, n *slurm.Needs) {
			n.CPUs, n.MemoryPerNode, n.MemoryPerCPU, n.GPUs, n.GPUsPerNode = 2, 3072, 0, 2, 1
		}),
		// -N2 --ntasks-per-node=2 --mem=0 -wa-n-1
		pending("10", func(c *slurm.Claim, n *slurm.Needs) {
			*n = slurm.Needs{MinNodes: 2, MaxNodes: 2, CPUs: 4, CPUsPerNode: 2, CPUsPerTask: 1, Constraint: "[r7i*1&g4dn*1]"}
			c.Required = nodes{"a-n-1"}
		}),
		// Its GRES holds a bar and a line break.
		pending("12", func(c *slurm.Claim, n *slurm.Needs) {
			c.Partitions, n.GPUs, n.GPUsPerNode, n.GPUModel = []string{"a", "b"}, 1, 1, "x|y\n"
		}),
	}
	got, err := answering(t, answeringClaims, "CLAIMS=testdata/claims.txt").ClaimsOfJobs(t.Context())
	must(t, err)
	same(t, want, got)
}

func TestACompletingJobClaimsTheNodesThatItHasLeft(t *testing.T) {
	const details = `case "$*" in *--details*)
	printf 'JobId=2 JobName=wrap\n   NodeList=a-g-1\n     Nodes=a-g-[1-2] CPU_IDs=0 Mem=1 GRES=\n     Nodes=a-n-3 CPU_IDs=0-1 Mem=1 GRES=\n\n'
	printf 'JobId=4 JobName=x\n     Nodes=a-n-9 CPU_IDs=0\nJobId=2 \n     Nodes=a-n-[ \n'
	exit ;;
esac
`
	running, err := os.ReadFile("testdata/claims.txt")
	must(t, err)
	path := filepath.Join(t.TempDir(), "claims")
	must(t, os.WriteFile(path, bytes.Replace(running, []byte("RUNNING"), []byte("COMPLETING"), 1), 0o600))
	claims, err := answering(t, details+answeringClaims, "CLAIMS="+path).ClaimsOfJobs(t.Context())
	must(t, err)
	same(t, []lifecycle.NodeName{"a-g-1", "a-g-2", "a-n-3"}, claims[0].Nodes)
	same(t, 0, len(claims[1].Nodes))
}

func TestClaimsThatAreCutShortAreAnError(t *testing.T) {
	path := filepath.Join(t.TempDir(), "claims")
	must(t, os.WriteFile(path, []byte("2¦2¦RUNNING¦a¦a-g-1¦\n"), 0o600))
	if claims, err := answering(t, answeringClaims, "CLAIMS="+path).ClaimsOfJobs(t.Context()); err == nil {
		t.Errorf("got %v, want an error", claims)
	}
}
