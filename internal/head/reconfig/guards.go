package reconfig

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
)

// check says why the wanted config can't be installed until an admin acts.
func (c change) check(sv survey) error {
	if c.want.HasGPUs() && !sv.site.HasGPUs {
		return errors.New(`the policies have GPUs, but slurmctld doesn't know them; add gpu to GresTypes in slurm.conf, ` +
			`put "Include ` + slurmconf.GresFile + `" in gres.conf, and restart slurmctld`)
	}
	if c.want.HasGPUs() && !slices.Contains(sv.site.GresFiles, slurmconf.GresFile) {
		return errors.New(`the policies have GPUs, and slurmd would find none of them; put "Include ` + slurmconf.GresFile + `" in gres.conf`)
	}
	if err := c.checkReplace(c.want, waits{}, sv); err != nil {
		return err
	}
	return c.checkSiteJobs(sv)
}

// checkSiteJobs refuses a restart that would end a job by bringing in someone
// else's edit of slurm.conf, or by undoing a change made with scontrol.
func (c change) checkSiteJobs(sv survey) error {
	const harm = "so a restart of slurmctld would end"
	if !sv.site.IncludesOurs {
		return errors.New("slurm.conf no longer includes nodewake's file, " + harm + " the jobs on its nodes; run nodewake install")
	}
	nodes, partitions := slurm.UsedButUndefined(slices.Concat(sv.site.Lines, c.have.Lines), sv.nodes, sv.jobs)
	if len(nodes) > 0 {
		return fmt.Errorf("slurm.conf no longer has node %s, %s its jobs; put it back, or wait for them", nodes[0], harm)
	}
	if len(partitions) > 0 {
		return fmt.Errorf("slurm.conf doesn't have partition %s, %s its jobs, such as %s; add it there, or wait for them", partitions[0].Name, harm, partitions[0].Job)
	}
	return nil
}

// checkReplace is the last guard before a restart. At its start slurmctld ends
// every job whose node is gone or reshaped, and it exits on a name that is
// defined twice. The cloud can't check this: it doesn't know the site's names,
// and an emptied table looks like no policy at all.
func (c change) checkReplace(next slurmconf.File, w waits, sv survey) error {
	for _, name := range c.have.Names {
		_, stale := c.stale[name]
		mayChange := stale && w.nodes[name] == nil
		if !mayChange && !keepsJobs(c.have.Nodes[name], next.Nodes[name]) {
			return fmt.Errorf("the policies drop or reshape node %s, and the stack has no record of an earlier policy for it; "+
				"push a policy that keeps it as it is, and then the change", name)
		}
	}
	for _, n := range sv.nodes {
		if next.HasNode(n.Name) && !c.have.HasNode(n.Name) {
			return fmt.Errorf("slurm.conf already has a node named %s; rename it there", n.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(next.Partitions)) {
		if _, exists := sv.states[name]; exists && !c.have.HasPartition(name) {
			return fmt.Errorf("slurm.conf already has a partition named %s; rename it there", name)
		}
	}
	return nil
}

// keepsJobs says whether a node's jobs and instance survive a change of its line.
func keepsJobs(old, next *slurmconf.Node) bool {
	if next == nil {
		return false
	}
	// A file that has lost its comments gets them back, if the nodes stay as they are.
	regainsOrigin := old.Origin == slurmconf.Origin{} && next.MemoryMiB == old.MemoryMiB
	sameGPUs := old.GPUs == 0 || next.GPUs == old.GPUs // No job can have a GPU that the old line lacked.
	return (next.Origin == old.Origin || regainsOrigin) && next.CPUSettings == old.CPUSettings && sameGPUs
}

// checkOrigins refuses a filter that drops the origin comments. Only they say which nodes are ours, and of which pool.
func checkOrigins(rendered []byte, filtered slurmconf.File) error {
	if bytes.Equal(rendered, filtered.Text) {
		return nil
	}
	ours, err := slurmconf.Read(rendered)
	for _, name := range ours.Names {
		if line := filtered.Nodes[name]; line != nil && line.Origin != ours.Nodes[name].Origin {
			return fmt.Errorf(`--config-filter removed or changed the "# partition=" comment directly above node %s; make it keep the comments`, name)
		}
	}
	return err
}
