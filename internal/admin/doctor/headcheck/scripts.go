package headcheck

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/nodewake/nodewake/internal/admin/doctor"
	"github.com/nodewake/nodewake/internal/head/install"
	"github.com/nodewake/nodewake/internal/slurm/conffile"
)

// scriptKey is a key of slurm.conf whose program runs on compute nodes.
type scriptKey struct {
	key string
	// harm is what happens to jobs if the program can't run. It is empty if jobs are unaffected.
	harm string
}

// checkScripts names the site's programs that a node must have.
func (x *exam) checkScripts(f *doctor.Findings, s settings) error {
	const drains = "every job drains its node"
	var needed []string
	for _, k := range []scriptKey{
		{"Prolog", drains}, {"Epilog", drains}, {"TaskProlog", "every job fails"}, {"TaskEpilog", ""},
		{"SrunProlog", ""}, {"SrunEpilog", ""}, {"HealthCheckProgram", ""}, {"UnkillableStepProgram", ""}, {"RebootProgram", ""},
	} {
		for _, value := range s.all(k.key) {
			needed = append(needed, k.key+" "+strings.Join(x.judgeScripts(f, k, value), ", "))
		}
	}
	if len(needed) == 0 {
		f.Pass("Slurm runs no script of the site's on nodes")
		return nil
	}
	f.Pass("a node's image or set-up script must provide " + strings.Join(needed, "; "))
	return nil
}

// judgeScripts checks and returns the programs that one value names, as far as this host can see them.
func (x *exam) judgeScripts(f *doctor.Findings, k scriptKey, value string) []string {
	report, effect := f.Warn, ""
	if k.harm != "" {
		report, effect = f.Fail, ", so "+k.harm
	}
	path, _, _ := strings.Cut(value, " ") // Some keys take arguments.
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(x.SlurmConf), path)
	}
	paths, sameOnNodes := []string{path}, x.isShared(filepath.Dir(path))
	if conffile.IsPerJob(k.key) {
		paths = conffile.Matches(path)
	}
	if len(paths) == 0 {
		if sameOnNodes {
			report(fmt.Sprintf("%s %s matches no file in the folder that nodes share%s", k.key, path, effect), "put a script there, even one that does nothing")
		}
		return []string{path}
	}
	for _, path := range paths {
		switch {
		case install.IsParallelClusters(path):
			report(fmt.Sprintf("%s %s is ParallelCluster's own, and on another image its scripts drain the node", k.key, path), reinstall+", which keeps it off nodewake's nodes")
		case sameOnNodes && !isProgram(path):
			report(fmt.Sprintf("%s %s, which nodes share, is missing or not an executable file%s", k.key, path, effect), "make it one, or take it out of the folder or of slurm.conf")
		}
	}
	return paths
}

// isShared says whether nodes mount this folder. Any other folder may differ in their image.
func (x *exam) isShared(dir string) bool {
	within := func(parent string) bool { return parent != "" && strings.HasPrefix(dir+"/", parent+"/") }
	confDir := filepath.Dir(x.SlurmConf)
	if within(confDir) && x.Root.IsShared(confDir) {
		return true // The folder itself may be missing.
	}
	return within(x.Manifest.Settings.SharedDir) || x.Root.IsShared(dir)
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}
