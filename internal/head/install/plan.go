package install

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/nodewake/nodewake/internal/slurm/conffile"
	"github.com/nodewake/nodewake/internal/slurm/slurmctld"
	"github.com/nodewake/nodewake/internal/text"
)

// Plan is all that a run would do.
type Plan struct {
	// Notes are what the admin should know before agreeing.
	Notes []string

	host        Host
	controller  slurmctld.Controller
	lockDir     string
	includeFile string
	// first says that nothing was installed before.
	installs, first bool
	changes         []*change
	folders         []folder
	restarts        bool
	// previous and next have the nodes and partitions of the old files and of the new.
	previous, next conffile.Config
	// closing are the partitions that must take no more jobs, and recheck says whether one came meanwhile.
	closing []string
	recheck func(context.Context) error
	// leftovers are folders that only we wrote to.
	leftovers []string
}

// Empty says that everything is as it should be.
func (p *Plan) Empty() bool { return len(p.changes)+len(p.folders) == 0 && !p.restarts }

func (p *Plan) changesSlurm() bool { return p.changesAny(siteFile, includedFile) }

func (p *Plan) changesAny(kinds ...fileKind) bool {
	return slices.ContainsFunc(p.changes, func(c *change) bool { return slices.Contains(kinds, c.kind) })
}

// Show prints a diff, and then the other steps.
func (p *Plan) Show(w io.Writer) {
	var steps []string
	for _, c := range p.changes {
		switch {
		case c.stage() == stageRemovals:
			steps = append(steps, "remove "+c.path)
		case c.path == p.host.Root.ManifestFile():
			steps = append(steps, "record this in "+c.path)
		case c.after.link != "":
			steps = append(steps, "make "+c.path+" a link to "+c.after.link)
		case c.before.text == c.after.text:
			steps = append(steps, fmt.Sprintf("give %s the mode %04o and its owner", c.path, c.after.mode))
		default:
			fmt.Fprint(w, text.PrintableLines(string(diff.Diff(c.before.name(c.path), []byte(c.before.text), c.after.name(c.path), []byte(c.after.text)))))
		}
	}
	for _, f := range p.folders {
		steps = append(steps, "make "+f.path+" for SlurmUser")
	}
	for _, dir := range p.leftovers {
		steps = append(steps, "remove "+dir)
	}
	if p.syncs() {
		steps = append(steps, "run "+p.controller.SyncCommand)
	}
	if p.restarts {
		steps = append(steps, "keep jobs from starting for a moment", "run "+p.controller.RestartCommand+", which harms no job", "have the running slurmds read the config")
	}
	switch {
	case p.host.Systemctl == "":
	case !p.installs:
		steps = append(steps, "stop and disable "+Unit)
	case p.host.Live:
		steps = append(steps, "enable and start "+Unit)
	default:
		steps = append(steps, "enable "+Unit)
	}
	fmt.Fprint(w, text.PrintableLines("\nSteps:\n  "+strings.Join(steps, "\n  ")+"\n"))
}

func (p *Plan) syncs() bool {
	return p.host.Live && p.controller.SyncCommand != "" && (p.changesAny(siteFile, includedFile, nodeScript) || p.restarts)
}

func (c content) name(path string) string {
	if !c.exists {
		return "/dev/null"
	}
	return path
}
