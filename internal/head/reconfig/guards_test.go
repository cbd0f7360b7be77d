package reconfig

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/conffile"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func TestGPUsAreRefusedUntilTheSiteIsReady(t *testing.T) {
	ch, _ := changeOf(t, two, two+","+gpuPool)
	for want, site := range map[string]slurm.Site{
		"add gpu to GresTypes":                           {GresFiles: []string{slurmconf.GresFile}},
		`none of them; put "Include nodewake-gres.conf"`: {HasGPUs: true, GresFiles: []string{"gres.conf"}},
		"<nil>": {HasGPUs: true, GresFiles: []string{"gres.conf", slurmconf.GresFile}, IncludesOurs: true},
	} {
		if err := ch.check(survey{site: site}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%+v: got %v, want %s", site, err, want)
		}
	}
}

func TestNoRestartBringsInAChangeThatEndsTheSitesJobs(t *testing.T) {
	ch, _ := changeOf(t, two, four)
	site := slurm.Site{IncludesOurs: true, Lines: conffile.Parse("", "NodeName=kept\nPartitionName=theirs\n")}
	busy := func(name lifecycle.NodeName, more ...slurm.Flag) slurm.Node {
		return slurm.Node{Name: name, Flags: append(more, slurm.Mixed)}
	}
	for want, sv := range map[string]survey{
		"no longer includes":            {},
		"no longer has node dropped":    {site: site, nodes: []slurm.Node{busy("dropped")}},
		"doesn't have partition urgent": {site: site, jobs: []slurm.Claim{{ID: "7", Partitions: []string{"p", "urgent"}}}},
		"<nil>": {
			site: site, nodes: []slurm.Node{busy("kept"), busy("p-n-1"), busy("joined", slurm.Dynamic), {Name: "idle"}},
			jobs: []slurm.Claim{{Partitions: []string{"p", "theirs"}}},
		},
	} {
		if err := ch.check(sv); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestIncludeFileGuards(t *testing.T) {
	read := func(text string) slurmconf.File {
		file, err := slurmconf.Read([]byte(text))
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
		err := change{have: old}.checkReplace(read(text), waits{}, survey{nodes: site, states: partitionStates{"a": "UP", "batch": "UP"}})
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
		file, err := slurmconf.Read(text)
		if err != nil {
			return
		}
		restarted, err := slurmconf.Read(withStates(file, partitionStates{"p": "DOWN"}))
		if err != nil || !slices.Equal(file.Names, restarted.Names) {
			t.Fatalf("with a partition's state it has the nodes %v, not %v: %v", restarted.Names, file.Names, err)
		}
		if err := (change{have: file}).checkReplace(restarted, waits{}, survey{}); err != nil {
			t.Fatal(err)
		}
		if len(file.Names) > 0 && (change{have: file}).checkReplace(slurmconf.File{}, waits{}, survey{}) == nil {
			t.Fatal("an empty file may replace it")
		}
	})
}
