package reconfig

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/slurm"
)

func TestIncludeFileGuards(t *testing.T) {
	read := func(text string) includeFile {
		file, err := readIncludeFile([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		return file
	}
	old := read("NodeName=a-[1-2] CPUs=4 Weight=1\nPartitionName=a Nodes=a-[1-2]\n")
	site := []slurm.Node{{Name: "a-1"}, {Name: "a-2"}, {Name: "onprem-1"}}
	for text, want := range map[string]string{
		"NodeName=a-[1-3] CPUs=4 Weight=2\nPartitionName=a\n": "<nil>",
		"":                          "drop or reshape node a-1",
		"NodeName=a-1 CPUs=4\n":     "drop or reshape node a-2",
		"NodeName=a-[1-2] CPUs=2\n": "drop or reshape node a-1",
		"NodeName=a-[1-2] CPUs=4\nNodeName=onprem-1\n":   "already has a node named onprem-1",
		"NodeName=a-[1-2] CPUs=4\nPartitionName=batch\n": "already has a partition named batch",
	} {
		err := read(text).canReplace(old, site, map[string]slurm.PartitionState{"a": "UP", "batch": "UP"})
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

// An edited file is refused or understood: it can replace itself, keeps its
// nodes when partition states go in, and can't give way to a file without them.
func FuzzIncludeFile(f *testing.F) {
	f.Add([]byte("# partition=p pool=n shape=s\nNodeName=p-n-[1-3] CPUs=2 RealMemory=9 Gres=gpu:t4:1 Features=a,b\nPartitionName=p Nodes=p-n DefMemPerCPU=4 State=UP\n"))
	f.Add([]byte("NodeName=nodewake-placeholder State=FUTURE\nNodeName=\"a\" Gres=gpu\nNodeName=b["))
	f.Fuzz(func(t *testing.T, text []byte) {
		file, err := readIncludeFile(text)
		if err != nil {
			return
		}
		restarted, err := readIncludeFile(file.withStates(map[string]slurm.PartitionState{"p": "DOWN"}))
		if err != nil || !slices.Equal(file.names, restarted.names) {
			t.Fatalf("with a partition's state it has the nodes %v, not %v: %v", restarted.names, file.names, err)
		}
		if err := restarted.canReplace(file, nil, nil); err != nil {
			t.Fatal(err)
		}
		if len(file.names) > 0 && (includeFile{}).canReplace(file, nil, nil) == nil {
			t.Fatal("an empty file may replace it")
		}
	})
}
