package install

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/nodewake/nodewake/internal/head/failover"
	"github.com/nodewake/nodewake/internal/slurm/conffile"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/internal/slurm/slurmctld"
)

// PutIncludeBack is the fix for an include file that has lost its nodes. Install can't
// rebuild it from the policies, which lack --config-filter and the nodes that wait to be changed.
const PutIncludeBack = "put the file back: save each policy with `nodewake policy get`, " +
	"and write what `nodewake policy render` makes of them all to it, through your --config-filter if you have one"

// include is the include file as install leaves it.
type include struct {
	text string
	// written says that install has to write it, and made that no existing file or shared copy had the nodes.
	written, made bool
}

// nodeLists gives the value of each NodeName=.
func (i include) nodeLists() map[string]*conffile.Line {
	return conffile.Config(conffile.Parse("", i.text)).Named("NodeName")
}

// blank says that the file has no node but the placeholder.
func (i include) blank() bool {
	lists := i.nodeLists()
	delete(lists, slurmconf.Placeholder)
	return len(lists) == 0
}

// readInclude keeps the file that is there, or else takes the copy that the
// controllers share. With neither, it starts an empty one, to which the agent adds the policies.
func (s *installer) readInclude(c slurmctld.Controller) error {
	own, err := readContent(s.includeFile())
	s.include = include{text: own.text}
	lost := len(s.include.nodeLists()) == 0
	inCharge, _ := c.InCharge()
	blankOnStandby := !inCharge && s.include.blank()
	if c.HasBackup() && (lost || blankOnStandby) {
		text, _ := os.ReadFile(filepath.Join(failover.SharedDir(s.conf), filepath.Base(s.includeFile())))
		if shared := (include{text: string(text), written: true}); !shared.blank() {
			s.include, lost = shared, false
		}
	}
	if lost {
		s.include = include{text: string(slurmconf.Render(nil)), written: true, made: true}
	}
	return err
}

// next is the nodes and partitions that slurmctld will start with.
func (s *installer) next() conffile.Config {
	return slices.Concat(s.conf, conffile.Parse(s.includeFile(), s.include.text))
}

// checkLostInclude covers a lost include file where slurmctld can't be asked for its jobs.
func (s *installer) checkLostInclude() {
	const lost = "it is missing or empty, so slurmctld would end any jobs on nodewake's nodes when it next starts"
	switch {
	case !s.include.made || s.earlier.Format == 0:
	case len(s.Policies) > 0:
		s.refuse(s.includeFile(), "%s; %s", lost, PutIncludeBack)
	default:
		s.note("%s: %s. If the cluster has policies, %s.", s.includeFile(), lost, PutIncludeBack)
	}
}
