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

// Changeset is all that an install or an uninstall would do.
type Changeset struct {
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

// Empty says that there is nothing to do.
func (cs *Changeset) Empty() bool { return len(cs.changes)+len(cs.folders) == 0 && !cs.restarts }

func (cs *Changeset) changesAny(kinds ...fileKind) bool {
	return slices.ContainsFunc(cs.changes, func(c *change) bool { return slices.Contains(kinds, c.kind) })
}

// Show prints a diff, and then the other steps.
func (cs *Changeset) Show(w io.Writer) {
	var steps []string
	for _, c := range cs.changes {
		switch {
		case c.stage() == stageRemovals:
			steps = append(steps, "remove "+c.path)
		case c.path == cs.host.Root.ManifestFile():
			steps = append(steps, "record this in "+c.path)
		case c.after.link != "":
			steps = append(steps, "make "+c.path+" a link to "+c.after.link)
		case c.before.text == c.after.text:
			steps = append(steps, fmt.Sprintf("give %s the mode %04o and its owner", c.path, c.after.mode))
		default:
			fmt.Fprint(w, text.PrintableLines(string(diff.Diff(c.before.name(c.path), []byte(c.before.text), c.after.name(c.path), []byte(c.after.text)))))
		}
	}
	for _, f := range cs.folders {
		steps = append(steps, "make "+f.path+" for SlurmUser")
	}
	for _, dir := range cs.leftovers {
		steps = append(steps, "remove "+dir)
	}
	if cs.syncs() {
		steps = append(steps, "run "+cs.controller.SyncCommand)
	}
	if cs.restarts {
		steps = append(steps, "keep jobs from starting for a moment", "run "+cs.controller.RestartCommand+", which harms no job", "have the running slurmds read the config")
	}
	switch {
	case cs.host.Systemctl == "":
	case !cs.installs:
		steps = append(steps, "stop and disable "+Unit)
	case cs.host.Live:
		steps = append(steps, "enable and start "+Unit)
	default:
		steps = append(steps, "enable "+Unit)
	}
	fmt.Fprint(w, text.PrintableLines("\nSteps:\n  "+strings.Join(steps, "\n  ")+"\n"))
}

func (cs *Changeset) syncs() bool {
	return cs.host.Live && cs.controller.SyncCommand != "" && (cs.changesAny(siteFile, includedFile, nodeScript) || cs.restarts)
}

func (c content) name(path string) string {
	if !c.exists {
		return "/dev/null"
	}
	return path
}
