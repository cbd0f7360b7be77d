package headcheck

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/nodewake/nodewake/internal/admin/doctor"
	"github.com/nodewake/nodewake/internal/head/install"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/slurm/conffile"
	"github.com/nodewake/nodewake/internal/slurm/hostlist"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// rewrite is the fix for a damaged include file. The agent can't repair it, because it assumes that a node
// which Slurm has and the file lacks is the site's own.
const rewrite = "before slurmctld restarts, " + install.PutIncludeBack

// included gives the path of the file with a base name that a config includes, or "".
func included(conf conffile.Config, name string) string {
	for _, line := range conf {
		if filepath.Base(line.Include) != name {
			continue
		}
		if filepath.IsAbs(line.Include) {
			return line.Include
		}
		return filepath.Join(filepath.Dir(line.Path), line.Include)
	}
	return ""
}

func (x *exam) checkInclude(_ context.Context, f *doctor.Findings) error {
	path := included(x.conf, includeName)
	if path == "" {
		f.Fail(x.SlurmConf+" doesn't include "+includeName+", so a restart of slurmctld drops nodewake's nodes and ends their jobs", reinstall+" before slurmctld restarts")
		return nil
	}
	if want := x.Manifest.IncludeFile; want != "" && want != path {
		f.Fail(fmt.Sprintf("slurm.conf includes %s, and the agent writes %s", path, want), reinstall)
	}
	file, err := conffile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		f.Fail(path+" is missing, and slurmctld won't start without it", rewrite)
		return nil
	} else if err != nil {
		return err
	}
	reply, _ := x.cloud.Reply()
	if reply.Applying {
		f.Skip("the agent has yet to write the policies in force to " + path)
		return nil
	}
	x.judgeLoaded(f, path, file)
	switch records, err := x.cloud.Partitions(); {
	case err != nil:
		f.Skip(path + " wasn't compared with the policies, which can't be read")
	case reply.Lingering, slices.ContainsFunc(records, record.Partition.Changing):
		f.Skip(path + " wasn't compared with the policies, since some nodes wait to be changed")
	default:
		policies, _ := record.InForce(records)
		judgeText(f, path, file, conffile.Parse(path, string(slurmconf.Render(policies))))
		f.Pass(path + " is included, and agrees with the policies")
	}
	return nil
}

func (x *exam) judgeLoaded(f *doctor.Findings, path string, file conffile.Config) {
	partitions, err := x.partitions()
	if err != nil {
		return // The check of Slurm reports it.
	}
	absent := file.Nodes()
	delete(absent, slurmconf.Placeholder)
	for _, p := range partitions {
		members, _ := hostlist.Expand(p["Nodes"]) // nodewake's own lists always expand.
		for _, name := range members {
			delete(absent, name)
		}
	}
	if len(absent) > 0 {
		f.Fail(fmt.Sprintf("slurmctld has no partition with %s, which %s defines", doctor.Some(slices.Sorted(maps.Keys(absent))), path), "restart slurmctld")
	}
}

// judgeText compares the include file with the policies. It allows additions, since --config-filter may make any.
func judgeText(f *doctor.Findings, path string, file, want conffile.Config) {
	nodes, partitions := file.Nodes(), file.Named("PartitionName")
	var missing []lifecycle.NodeName
	for _, line := range want {
		if name := line.Get("PartitionName"); name != "" && partitions[name] == nil {
			f.Fail(path+" lacks partition "+name, rewrite)
		} else if name != "" {
			judgeLine(f, *partitions[name], line)
		}
		names, _ := hostlist.Expand(line.Get("NodeName")) // The list is our own.
		for _, name := range names {
			if nodes[name] == nil {
				missing = append(missing, name)
			} else if name == names[0] {
				judgeLine(f, *nodes[name], line)
			}
		}
	}
	if len(missing) > 0 {
		f.Fail(path+" lacks "+doctor.Some(missing), rewrite)
	}
}

func judgeLine(f *doctor.Findings, have, want conffile.Line) {
	for _, p := range want.Pairs[1:] {
		// A default partition and a state are the site's to choose.
		if got := have.Get(p.Key); got != p.Value && !p.Is("Default") && !p.Is("State") {
			f.Warn(fmt.Sprintf("%s has %s=%s, where the policy gives %s", have.Place(), p.Key, got, p.Value),
				"unless your --config-filter does that, put the value back and change the policy instead, since the agent overwrites edits")
		}
	}
}

func (x *exam) checkGres(_ context.Context, f *doctor.Findings) error {
	records, _ := x.cloud.Partitions() // Without them, what is missing is only a warning.
	policies, _ := record.InForce(records)
	report, effect := f.Warn, ", so a policy with GPUs would be refused"
	for _, p := range policies {
		if slices.ContainsFunc(p.Pools, func(pool policy.Pool) bool { return pool.Type.GPUs > 0 }) {
			report, effect = f.Fail, ", and partition "+p.Name+" has GPUs"
		}
	}
	s, err := x.running()
	if err != nil {
		s = settings{"GresTypes": x.conf.Get("GresTypes")}
	}
	if !s.has("GresTypes", "gpu") {
		report("GresTypes lacks gpu"+effect, edit("add gpu to GresTypes"))
	}
	path := filepath.Join(filepath.Dir(x.SlurmConf), "gres.conf")
	gres, err := conffile.ReadWithout(path, slurmconf.GresFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if included(gres, slurmconf.GresFile) == "" {
		report(path+" doesn't include "+slurmconf.GresFile+effect, reinstall)
	}
	f.Pass("Slurm is set up for pools with GPUs")
	return nil
}
