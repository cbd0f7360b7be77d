package install

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/slurm/conffile"
	"github.com/nodewake/nodewake/internal/text"
)

// ParallelCluster links its own scripts into the folders of Prolog and Epilog, which
// slurmd runs on every node. Its prolog needs ParallelCluster's image, and drains any
// other node. So each gets a guard in its place, and moves to a name that the pattern
// doesn't match. slurm.conf stays as it is, and with it the site's own scripts.

const guardHeader = "#!/bin/sh\n" + ownHeader + "# ParallelCluster's script needs its own image, so nodewake's nodes skip it.\n"

// IsParallelClusters says whether a prolog or an epilog is ParallelCluster's own, with no guard in its place.
func IsParallelClusters(path string) bool {
	target, _ := filepath.EvalSymlinks(path)
	isCopy := filepath.Base(path) == "90_pcluster_health_check_manager"
	return (isCopy || strings.Contains(target, "/pcluster/.slurm_plugin/")) && !IsGuard(path)
}

// IsGuard says whether a prolog or an epilog is one that install put in the place of ParallelCluster's.
func IsGuard(path string) bool {
	script, _ := readContent(path) // What can't be read is no guard.
	return strings.HasPrefix(script.text, guardHeader)
}

// guardedPath is where the script goes whose place a guard takes.
func guardedPath(guard string) string {
	return filepath.Join(filepath.Dir(guard), "."+filepath.Base(guard))
}

// guardScript recognizes our nodes by the include file, as the hooks do. If it can't
// read that, it skips the script: a missed health check costs less than a drain.
// If the file's folder is there without it, nodewake was uninstalled.
func (s *installer) guardScript(path string) string {
	include, folder := text.ShellQuote(s.includeFile()), text.ShellQuote(filepath.Dir(s.includeFile()))
	return guardHeader +
		"if [ -e " + include + " ] || [ ! -x " + folder + " ]; then\n" +
		`	grep -q "^NodeName=${SLURMD_NODENAME%-*}-\[" ` + include + "\n" +
		"	[ $? = 1 ] || exit 0\n" +
		"fi\n" +
		"exec " + text.ShellQuote(guardedPath(path)) + " \"$@\"\n"
}

// perJobScripts lists the files that Prolog and Epilog match.
func (s *installer) perJobScripts() (paths []string) {
	for _, setting := range slices.Concat(s.conf.All("Prolog"), s.conf.All("Epilog")) {
		pattern := setting.Value
		if !filepath.IsAbs(pattern) {
			pattern = filepath.Join(filepath.Dir(s.SlurmConf), pattern)
		}
		// A trial on a copy of slurm.conf must leave the real scripts alone.
		if s.Root.contains(s.SlurmConf) && !s.Root.contains(pattern) {
			pattern = s.Root.path(pattern)
		}
		paths = append(paths, conffile.Matches(pattern)...)
	}
	return paths
}

// draftGuards also keeps the guards that slurm.conf no longer names, so that uninstall finds them.
func (s *installer) draftGuards() {
	paths := slices.Concat(s.perJobScripts(), s.earlier.Guards)
	for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		if IsParallelClusters(path) {
			s.draft.copyScript(path, guardedPath(path))
			s.note("%s needs ParallelCluster's image, so a guard takes its place that runs it on all nodes but nodewake's.", path)
		} else if !IsGuard(path) {
			continue
		}
		s.draft.put(path, nodeScript, s.guardScript(path), 0o755)
		s.guards = append(s.guards, path)
	}
}

// draftUnguarded puts each script back, unless something else has taken the guard's place since.
func (d *draft) draftUnguarded(guards []string) {
	for _, path := range guards {
		if IsGuard(path) {
			d.copyScript(guardedPath(path), path)
		}
		d.remove(nodeScript, guardedPath(path))
	}
}

// copyScript copies a link as a link. The copy is drafted first, so that it is written before the original changes.
func (d *draft) copyScript(from, to string) {
	c := d.file(to, nodeScript)
	c.after = d.file(from, nodeScript).before
}
