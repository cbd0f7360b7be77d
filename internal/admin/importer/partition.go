package importer

import (
	"fmt"
	"strings"
)

// anyType is for a dummy pool: policy.Read checks a name only in a whole partition.
const anyType = "m5.large"

// partitionName keeps a queue's name, unless Slurm gives it another meaning.
func (im *importer) partitionName(n *value) (name string, ok bool) {
	if !n.isScalar() {
		im.expected(n, "a name")
		return "", false
	}
	name = n.text
	if strings.EqualFold(name, "all") || strings.EqualFold(name, "default") {
		name += "-queue"
		im.note(n, fmt.Sprintf("Slurm reserves the name %s, so the partition is %q", n, name))
	}
	if err := im.validPartition(Partition{Name: name, Pools: []Pool{{Name: "n", InstanceType: anyType, MaxNodes: 1}}}); err != nil {
		im.fail(n, "%v", err)
		return "", false
	}
	return name, true
}

// finish applies a partition's own settings. A partition with no pool is left out, with a
// note.
func (im *importer) finish(queue *value, p Partition, settings []setting[Partition]) []Partition {
	if len(p.Pools) == 0 {
		im.skip(queue, fmt.Sprintf("%q is left out, because it has no pool", p.Name))
		return nil
	}
	carry(p.source)
	return []Partition{applyValid(im, p, settings, im.validPartition)}
}

// keepLastDefault does as Slurm does with several default partitions.
func (im *importer) keepLastDefault(partitions []Partition) {
	var last *Partition
	for i := range partitions {
		if p := &partitions[i]; p.Default {
			if last != nil {
				last.Default = false
				im.note(last.source, fmt.Sprintf("not the default partition, because %q is one too, and Slurm takes the later", p.Name))
			}
			last = p
		}
	}
}

// partitionLine reads the keys of a PartitionName line. Those that nodewake
// writes itself become the fields that it writes them from.
func (im *importer) partitionLine(line *value) (own []setting[Partition], pools []setting[Pool]) {
	for _, n := range im.members(line) {
		if !n.isScalar() {
			continue
		}
		switch strings.ToLower(n.key) {
		case "default":
			own = append(own, set(n, func(p *Partition) { p.Default = im.boolean(n, false) }))
		case "defmempercpu":
			own = append(own, set(n, func(p *Partition) { p.DefaultMemPerCPU = n.text }))
		case "suspendtime":
			pools = append(pools, im.idleTimeout(n, "s"))
		case "resumetimeout":
			pools = append(pools, im.bootTimeout(n)...)
		default:
			own = append(own, set(n, func(p *Partition) { p.Slurm = with(p.Slurm, n.key, n.text) }))
		}
	}
	return own, pools
}

// nodeLine reads the keys of a NodeName line.
func (im *importer) nodeLine(line *value) (settings []setting[Pool]) {
	for _, n := range im.members(line) {
		if !n.isScalar() {
			continue
		}
		switch strings.ToLower(n.key) {
		case "feature", "features":
			for feature := range strings.SplitSeq(n.text, ",") {
				settings = append(settings, set(n, func(p *Pool) { p.addFeature(strings.TrimSpace(feature)) }))
			}
		case "realmemory":
			settings = append(settings, im.realMemory(n)...)
		case "cpus":
			settings = append(settings, im.cpus(n))
		case "weight":
			n.whyUnused = byPrice
		default:
			n.whyUnused = "nodewake writes the node's line from its instance type, GPUs included"
		}
	}
	return settings
}

// cpus converts CPUs=, which must be the type's number of threads or, with SMT off, of cores.
func (im *importer) cpus(n *value) setting[Pool] {
	want := im.wholeNumber(n, 1, 1)
	return setting[Pool]{from: n, apply: func(p *Pool) error {
		switch t, _ := im.catalog.Lookup(p.InstanceType); want {
		case t.Cores * t.ThreadsPerCore:
		case t.Cores:
			p.SMT = new(false)
		default:
			return fmt.Errorf("a node has the CPUs of its type, and %s has %d", t.Name, t.Cores*t.ThreadsPerCore)
		}
		return nil
	}}
}
