package reconfig

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/slurm"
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
		if err := ch.check(scene{site: site}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%+v: got %v, want %s", site, err, want)
		}
	}
}

func TestNoRestartBringsInAChangeThatEndsTheSitesJobs(t *testing.T) {
	ch, _ := changeOf(t, two, four)
	site := slurm.Site{IncludesOurs: true, Nodes: map[lifecycle.NodeName]bool{"kept": true}, Partitions: map[string]bool{"theirs": true}}
	busy := func(name lifecycle.NodeName, more ...slurm.Flag) slurm.Node {
		return slurm.Node{Name: name, Flags: append(more, slurm.Mixed)}
	}
	for want, sc := range map[string]scene{
		"no longer includes":            {},
		"no longer has node dropped":    {site: site, nodes: []slurm.Node{busy("dropped")}},
		"doesn't have partition urgent": {site: site, jobs: []slurm.Claim{{ID: "7", Partitions: []string{"p", "urgent"}}}},
		"<nil>": {
			site: site, nodes: []slurm.Node{busy("kept"), busy("p-n-1"), busy("joined", slurm.Dynamic), {Name: "idle"}},
			jobs: []slurm.Claim{{Partitions: []string{"p", "theirs"}}},
		},
	} {
		if err := ch.check(sc); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
