// Package install joins a head node's Slurm to nodewake, and takes it out again.
//
// Install and Uninstall only read, and return a Changeset. Its Apply does all of it or none.
package install

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/slurm/conffile"
	"github.com/nodewake/nodewake/internal/slurm/slurmctld"
	"github.com/nodewake/nodewake/shared/policy"
)

// Host is the machine, and what is known of the cluster.
type Host struct {
	Root Root
	// Env is that of the commands that are run.
	Env []string
	// Systemctl is the program that controls services. Empty leaves systemd alone.
	Systemctl string
	// Live allows starting and restarting daemons. Without it only files change.
	Live bool
	// Patience is how long slurmctld may take to come back.
	Patience time.Duration
	// Sleep waits, as time.Sleep does.
	Sleep func(time.Duration)
	// Program is the path of nodewake. The slim programs are looked for beside it.
	Program string
	// Policies are those in force or about to be, as far as they are known.
	Policies []policy.Partition
}

// installer is what Install works from.
type installer struct {
	Host
	Settings
	version slurmctld.Version
	draft   *draft
	// conf and gres are the site's own lines: all that nodewake did to them is undone.
	conf, gres conffile.Config
	include    include
	earlier    Manifest
	programs   SitePrograms
	guards     []string
	owner      owner
	findings
}

// findings are what the admin has to fix, and what they should know.
type findings struct {
	refusals []error
	notes    []string
}

func (f *findings) refuse(place, format string, args ...any) {
	f.refusals = append(f.refusals, fmt.Errorf("%s: %s", place, fmt.Sprintf(format, args...)))
}

func (f *findings) note(format string, args ...any) {
	f.notes = append(f.notes, fmt.Sprintf(format, args...))
}

func (f *findings) err() error {
	if len(f.refusals) == 0 {
		return nil
	}
	return errors.Join(append(f.refusals, errors.New("nothing was changed"))...)
}

// Install works out the changes of a first install, or those that bring an earlier one up to date.
func Install(ctx context.Context, host Host, settings Settings) (*Changeset, error) {
	s := &installer{Host: host, Settings: settings, draft: &draft{}}
	if err := s.read(ctx); err != nil {
		return nil, err
	}
	cs := &Changeset{host: host, lockDir: filepath.Dir(s.SlurmConf), includeFile: s.includeFile(), installs: true, first: s.earlier.Format == 0}
	var err error
	cs.controller, err = host.controller(s.Settings).Among(s.conf, s.Controller)
	if err != nil {
		return nil, err
	}
	if err := s.readInclude(cs.controller); err != nil {
		return nil, err
	}
	s.check()
	running := s.checkRunning(ctx, cs.controller)
	if running == nil {
		s.checkLostInclude()
	}
	if err := s.err(); err != nil {
		return nil, err
	}
	s.advise()
	if running != nil {
		s.notePolicyLookups(ctx, cs.controller)
	}
	s.draftOwnFiles()
	err = s.draftSlurmFiles()
	s.draftGuards()
	if err := errors.Join(err, s.draftManifest(), s.draft.err()); err != nil {
		return nil, err
	}
	s.checkWithinRoot()
	cs.changes, cs.folders, cs.Notes = s.draft.changes(), s.folders(), s.notes
	cs.next = s.next()
	cs.previous, _ = conffile.Read(s.SlurmConf) // Files that can't be read define no nodes.
	// slurmctld still has the old ResumeProgram after a run that was cut short, or that was told not to restart.
	cs.restarts = running != nil && (cs.changesAny(siteFile, includedFile) || running["ResumeProgram"] != host.Root.hook(resumeKey))
	if cs.restarts {
		s.checkLookups(ctx, cs.controller, s.conf, conffile.Parse(s.includeFile(), s.include.text))
	}
	if err := s.err(); err != nil {
		return nil, err
	}
	return cs, nil
}

func (s *installer) read(ctx context.Context) (err error) {
	s.earlier, _, err = ReadManifest(s.Root)
	if err != nil {
		return err
	}
	if err := s.validate(s.Root, s.earlier); err != nil {
		return err
	}
	s.version, err = s.controller(s.Settings).Version(ctx)
	if err != nil {
		return err
	}
	s.conf, s.gres, err = s.draft.withoutNodewake(s.SlurmConf, s.Root, s.knownPrograms())
	s.programs = programsOf(s.conf, s.version)
	return err
}

func (h Host) controller(s Settings) slurmctld.Controller {
	return slurmctld.Controller{
		Env:            append(slices.Clip(h.Env), "SLURM_CONF="+s.SlurmConf),
		RestartCommand: s.RestartCommand, SyncCommand: s.SyncCommand, Patience: h.Patience,
	}
}

func gresConfOf(slurmConf string) string { return filepath.Join(filepath.Dir(slurmConf), "gres.conf") }
