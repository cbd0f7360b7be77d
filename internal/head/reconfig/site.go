package reconfig

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/conffile"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
)

// check says why the wanted config can't be installed until an admin acts.
func (c change) check(sc scene) error {
	if c.want.hasGPUs() && !sc.site.HasGPUs {
		return errors.New(`the policies have GPUs, but slurmctld doesn't know them; add gpu to GresTypes in slurm.conf, ` +
			`put "Include ` + slurmconf.GresFile + `" in gres.conf, and restart slurmctld`)
	}
	if c.want.hasGPUs() && !slices.Contains(sc.site.GresFiles, slurmconf.GresFile) {
		return errors.New(`the policies have GPUs, and slurmd would find none of them; put "Include ` + slurmconf.GresFile + `" in gres.conf`)
	}
	if err := c.want.canReplace(c.freeing(stays{}), sc.nodes, sc.states); err != nil {
		return err
	}
	return c.sparesSite(sc)
}

// checkLookups refuses a file that names what the cluster's accounting lacks.
func (a *Changer) checkLookups(ctx context.Context, ch change, next includeFile, site slurm.Site) error {
	running := conffile.Parse(a.IncludeFile, string(ch.have.text))
	return a.CheckLookups(ctx, site.Lines, running, conffile.Parse(a.IncludeFile, string(next.text)))
}

// sparesSite refuses a restart that would bring in someone else's change to
// slurm.conf, or undo one made with scontrol, at the cost of a job.
func (c change) sparesSite(sc scene) error {
	const harm = "so a restart of slurmctld would end"
	if !sc.site.IncludesOurs {
		return errors.New("slurm.conf no longer includes nodewake's file, " + harm + " the jobs on its nodes; run nodewake install")
	}
	for _, n := range sc.nodes {
		defined := c.have.defines(n.Name) || sc.site.Nodes[n.Name] || sc.site.Nodes["localhost"] || n.Has(slurm.Dynamic)
		if n.Busy() && !defined {
			return fmt.Errorf("slurm.conf no longer has node %s, %s its jobs; put it back, or wait for them", n.Name, harm)
		}
	}
	for _, job := range sc.jobs {
		for _, name := range job.Partitions {
			if c.undefined(name, sc) {
				return fmt.Errorf("slurm.conf doesn't have partition %s, %s its jobs, such as %s; add it there, or wait for them", name, harm, job.ID)
			}
		}
	}
	return nil
}

func (c change) undefined(partition string, sc scene) bool {
	return !c.have.hasPartition(partition) && !sc.site.Partitions[partition]
}
