package slurm_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func TestSite(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"slurm.conf": "ClusterName=eda\nNodeName=n[1-2]\nInclude nodewake.conf\ninclude %c.conf\nPartitionName=all Nodes=ALL\n# PartitionName=old Nodes=sim-old\n" +
			"partitionname = batch MaxNodes=4 \\\n  nodes = \"sim-a,sim-b-[1-2]\" # sim-c\n",
		"eda.conf":      "NodeSet=fast Nodes=sim-d\nNodeSet=gpus Feature=g5\n",
		"gres.conf":     "Include more.conf\n",
		"more.conf":     "NodeName=x Name=gpu File=/dev/nvidia0\n",
		"nodewake.conf": "PartitionName=sim Nodes=sim-e\n",
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	for gresTypes, hasGPUs := range map[string]bool{"(null)": false, "mps,gpu": true} {
		config := "ClusterName = eda\nGresTypes   = " + gresTypes + "\nSLURM_CONF  = " + filepath.Join(dir, "slurm.conf")
		got, err := answering(t, `echo "$CONFIG"`, "CONFIG="+config).Site(t.Context(), filepath.Join(dir, "nodewake.conf"))
		must(t, err)
		same(t, "eda", got.Lines.Get("ClusterName"))
		same(t, []lifecycle.NodeName{"n1", "n2"}, slices.Sorted(maps.Keys(got.Lines.Nodes())))
		same(t, []string{"all", "batch"}, slices.Sorted(maps.Keys(got.Lines.Named("PartitionName"))))
		got.Lines = nil
		same(t, slurm.Site{HasGPUs: hasGPUs, GresFiles: []string{"gres.conf", "more.conf"}, Names: map[string]string{
			"ALL": "partition all", "sim-a": "partition batch", "sim-b-1": "partition batch", "sim-b-2": "partition batch", "sim-d": "NodeSet fast",
		}, IncludesOurs: true}, got)
	}
}

func TestReservations(t *testing.T) {
	got, err := answering(t, `echo "$SHOWN"`, "SHOWN="+
		"ReservationName=r1 Duration=00:10:00 Nodes=a-n-[3-4] NodeCnt=2 PartitionName=(null) Flags=SPEC_NODES TRES=cpu=4\n"+
		"ReservationName=r3 Duration=00:10:00 Nodes=b-n-[1-2] NodeCnt=2 PartitionName=b Flags=SPEC_NODES,PART_NODES TRES=cpu=4").Reservations(t.Context())
	must(t, err)
	same(t, []slurm.Reservation{{Name: "r1", Nodes: []lifecycle.NodeName{"a-n-3", "a-n-4"}}, {Name: "r3", Partition: "b"}}, got)
}
