package install

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/head/failover"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/conffile"
	"github.com/nodewake/nodewake/internal/slurm/hostlist"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/internal/slurm/slurmctld"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// removal is what Uninstall works from.
type removal struct {
	Host
	Manifest
	// conf is the site's own lines, and ours those of the include file.
	conf, ours conffile.Config
	controller slurmctld.Controller
}

// Uninstall works out the changes that take out all that install put in.
func Uninstall(ctx context.Context, host Host, m Manifest) (*Changeset, error) {
	d, r := &draft{}, &removal{Host: host, Manifest: m, controller: host.controller(m.Settings)}
	var err error
	r.conf, _, err = d.withoutNodewake(m.Settings.SlurmConf, host.Root, m.SitePrograms)
	if err != nil {
		return nil, err
	}
	r.ours, err = conffile.Read(m.IncludeFile)
	if ignoreMissing(err) != nil {
		return nil, err
	}
	r.controller, err = r.controller.Among(r.conf, m.Settings.Controller)
	if err != nil {
		return nil, err
	}
	cs := &Changeset{host: host, controller: r.controller, lockDir: filepath.Dir(m.Settings.SlurmConf), includeFile: m.IncludeFile, leftovers: []string{host.Root.stateDir()}}
	up := (host.Live || host.Root == "") && r.controller.Up(ctx)
	cs.recheck = func(ctx context.Context) error { return errors.Join(r.inUse(ctx).refusals...) }

	found := r.inUse(ctx)
	r.checkSite(found, up)
	if up && len(found.refusals) == 0 {
		found.checkJobsSurvive(ctx, r.controller, r.conf)
		found.checkLookups(ctx, r.controller, r.conf, nil)
	}
	if err := errors.Join(found.err(), r.draftRemovals(d)); err != nil {
		return nil, err
	}
	if hosts := r.conf.Controllers(); len(hosts) > 1 {
		if host.Live {
			cs.leftovers = append(cs.leftovers, failover.SharedDir(r.conf))
		}
		found.note("Run this command on each of %s.", strings.Join(hosts, ", "))
	}
	found.note("The stack and its policies stay in AWS. `cdk destroy` removes them.")
	cs.changes, cs.Notes, cs.closing = d.changes(), found.notes, slices.Sorted(maps.Keys(r.partitions()))
	// Even if another controller has changed the files already, this one still runs our hooks.
	cs.restarts, cs.previous, cs.next = up, slices.Concat(r.conf, r.ours), r.conf
	return cs, nil
}

func (r *removal) draftRemovals(d *draft) error {
	if gres := d.file(gresConfOf(r.Settings.SlurmConf), siteFile); r.CreatedGresConf && gres.after.text == "" {
		gres.after = content{}
	}
	d.remove(includedFile, r.IncludeFile, gresFileOf(r.IncludeFile))
	d.draftUnguarded(r.Guards)
	for _, key := range hookKeys() {
		d.remove(ownFile, r.Root.hook(key))
	}
	d.remove(ownFile, r.Root.unitFile(), r.Root.dropIn(), r.Root.ManifestFile())
	return d.err()
}

func (r *removal) partitions() map[string]*conffile.Line {
	partitions := r.ours.Named("PartitionName")
	delete(partitions, slurmconf.Placeholder)
	return partitions
}

// inUse finds the jobs that would end, and the instances that nothing would release.
func (r *removal) inUse(ctx context.Context) *findings {
	found, ours := &findings{}, r.ours.Nodes()
	delete(ours, slurmconf.Placeholder)
	steps := "first run `nodewake policy delete " + strings.Join(slices.Sorted(maps.Keys(r.partitions())), "` and `nodewake policy delete ") +
		"`, which lets running and pending jobs finish, and wait until `nodewake status` lists no node"
	for _, p := range r.Policies {
		if slices.ContainsFunc(p.Pools, keepsInstances) {
			found.refuse("partition "+p.Name, "its policy keeps static or warm instances; first run `nodewake policy delete %s`, and wait until `nodewake status` lists no node", p.Name)
		}
	}
	if len(ours) == 0 {
		return found
	}
	client := r.controller.Slurm()
	nodes, err := client.Nodes(ctx)
	var jobs []slurm.Claim
	if err == nil {
		jobs, err = client.ClaimsOfJobs(ctx)
	}
	if err != nil {
		found.refuse("slurmctld", "it can't say whether nodewake's nodes are in use; start it, and try again (%v)", err)
	}
	var awake, waiting []string
	for _, n := range nodes {
		mayHaveInstance := n.Busy() || !n.Has(slurm.PoweredDown) || strings.Contains(n.Comment, "instance=i-")
		if ours[n.Name] != nil && mayHaveInstance {
			awake = append(awake, string(n.Name))
		}
	}
	partitions := r.partitions()
	for _, job := range jobs {
		if slices.ContainsFunc(job.Partitions, func(name string) bool { return partitions[name] != nil }) ||
			slices.ContainsFunc(slices.Concat(job.Nodes, job.Required), func(name lifecycle.NodeName) bool { return ours[name] != nil }) {
			waiting = append(waiting, string(job.ID))
		}
	}
	if len(awake)+len(waiting) > 0 {
		found.refuse("nodewake is in use", "nodes with instances: %s; jobs that need its nodes: %s; %s", cmp.Or(text.List(awake, 5), "none"), cmp.Or(text.List(waiting, 5), "none"), steps)
	}
	return found
}

func keepsInstances(pool policy.Pool) bool {
	return pool.MostStaticNodes()+pool.MostSpareNodes()+pool.MostWarmNodes() > 0
}

// checkSite finds what slurmctld wouldn't start with, once our nodes are gone.
func (r *removal) checkSite(found *findings, up bool) {
	nodes, sets := r.ours.Nodes(), r.ours.Named("NodeSet")
	for _, line := range r.conf {
		names, _ := hostlist.Expand(line.Get("Nodes"))
		if i := slices.IndexFunc(names, func(name lifecycle.NodeName) bool { return nodes[name] != nil || sets[string(name)] != nil }); i >= 0 {
			found.refuse(line.Place(), "this line names %s, which is nodewake's; take it out", names[i])
		}
	}
	if up && !r.Live {
		found.refuse("slurmctld", "it is running, and would start no job once nodewake's prolog is gone; let this command restart it, or delete the policies and stop it first")
	}
	if up && len(r.conf.Nodes()) == 0 {
		found.refuse(r.Settings.SlurmConf, "it has no node of its own, and slurmctld won't start without one; add one, or delete the policies and stop slurmctld first")
	}
}
