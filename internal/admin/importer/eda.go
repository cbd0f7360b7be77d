package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/shared/policy"
)

// edaPartition is the default partition of aws-eda-slurm-cluster, which spans
// all of its queues. The config names no queue: there is one per type and market.
const edaPartition = "batch"

// edaConfig is the parts of the file that decide on nodes.
type edaConfig struct {
	*importer
	// instances is InstanceConfig, and cluster is ParallelClusterConfig.
	instances, cluster *value
	// legacy is the layout from before the tool was built on ParallelCluster.
	legacy bool
}

func (im *importer) eda(root *value) []Partition {
	e := edaConfig{importer: im, instances: root.at("slurm", "InstanceConfig"), cluster: root.at("slurm", "ParallelClusterConfig")}
	if !e.instances.isMapping() {
		im.expected(e.instances, "a mapping")
		return nil
	}
	e.legacy = e.instances.at("BaseOsArchitecture").given() && !e.cluster.given()
	extra := e.cluster.at("ClusterConfig")
	inherited := im.clusterSettings(extra)
	shared := slices.Concat(inherited,
		im.id(firstGiven(e.cluster.at("ComputeNodeAmi"), e.cluster.at("Image", "CustomAmi")), putImage),
		im.id(root.at("SubnetId"), putSubnet),
	)

	var partitions []Partition
	if pools := e.allPools(shared); len(pools) > 0 {
		partitions = []Partition{{Name: edaPartition, Default: true, Pools: pools, source: e.instances}}
		im.note(e.instances, fmt.Sprintf("each queue of one type and market is a pool of the default partition %q, named as in %s; "+
			"for other partitions over them, name their NodeSets in your slurm.conf", edaPartition, pools[0].Name))
	}
	if len(extra.at("Scheduling", "SlurmQueues").children) > 0 {
		partitions = append(partitions, im.queues(extra, inherited, false)...)
	}
	return partitions
}

func (e edaConfig) allPools(shared []setting[Pool]) (pools []Pool) {
	for _, counts := range e.members(e.instances.at("NodeCounts", "ComputeResourceCounts")) {
		counts.whyUnused = "no selected type has this market, memory and number of cores"
	}
	chosen := e.selectTypes()
	for _, purchase := range []policy.Purchase{policy.OnDemand, policy.Spot} {
		for _, c := range chosen {
			pools = append(pools, e.queue(c, purchase, shared)...)
		}
	}
	return pools
}

// option finds the value for one type: its own, its family's or the cluster's.
func (e edaConfig) option(c choice, key string) *value {
	return firstGiven(c.byType.options.at(key), c.byFamily.options.at(key), e.cluster.at(key), e.instances.at(key))
}

// queue gives the pool for one type in one market, if the config asks for it.
func (e edaConfig) queue(c choice, purchase policy.Purchase, shared []setting[Pool]) []Pool {
	prefix, use, other := "od", e.option(c, "UseOnDemand"), e.option(c, "UseSpot")
	if purchase == policy.Spot {
		prefix, use, other = "sp", other, use
	}
	carry(use)
	if !e.boolean(use, true) {
		if !e.boolean(other, true) {
			e.note(c.source(), "left out, because both UseOnDemand and UseSpot are false", c.Name)
		}
		return nil
	}
	smt := e.option(c, "DisableSimultaneousMultithreading")
	cpus := c.Cores
	if !e.boolean(smt, true) {
		cpus *= c.ThreadsPerCore
	}
	resource := fmt.Sprintf("%s-%d-gb-%d-cores", prefix, c.MemoryMiB/1024, cpus)
	name := prefix + "-" + strings.NewReplacer(".", "-", "large", "l", "medium", "m").Replace(c.Name)

	// The file doesn't spell these out, so notes on them go to the pattern that chose the type.
	derived := func(text string) *value { return &value{path: c.source().path, line: c.source().line, text: text} }
	least, most := e.nodeCounts(resource)
	g := group{
		partition: edaPartition, name: derived(name), types: []*value{derived(c.Name)}, purchase: purchase,
		sources: []*value{least, most, c.byType.source, c.byFamily.source},
		settings: slices.Concat(shared, e.network(c),
			[]setting[Pool]{e.smtOff(smt, true), set(derived(resource), func(p *Pool) { p.addFeature(resource) })}),
	}
	g.static, g.max = e.counts(least, most, defaultMaxCount)
	return e.pools(g)
}

func (e edaConfig) nodeCounts(resource string) (least, most *value) {
	all := e.instances.at("NodeCounts")
	least, most = all.at("DefaultMinCount"), firstGiven(all.at("DefaultMaxCount"), e.instances.at("NodesPerInstanceType"))
	// The tool's own samples write 16gb where its compute resources have 16-gb.
	each := all.at("ComputeResourceCounts")
	if own := firstGiven(each.at(resource), each.at(strings.Replace(resource, "-gb", "gb", 1))); own.given() {
		own.whyUnused, least.whyUnused, most.whyUnused = "", overridden, overridden
		least, most = own.at("MinCount"), firstGiven(own.at("MaxCount"), most)
	}
	if !most.given() {
		e.note(all.at("DefaultMaxCount"), fmt.Sprintf("the config gives no count, so pools have %d nodes", defaultMaxCount))
	}
	return least, most
}

// network gives a placement group only together with an EFA, as the tool does.
func (e edaConfig) network(c choice) []setting[Pool] {
	efa, placement := e.option(c, "EnableEfa"), e.option(c, "PlacementGroupName")
	settings := []setting[Pool]{e.efa(efa)}
	if !e.boolean(efa, false) || !c.EFA {
		placement.whyUnused = cmp.Or(placement.whyUnused, "the tool uses it only for types that have an EFA enabled")
		return settings
	}
	if !placement.given() {
		e.note(efa, noPlacementGroup)
	}
	return append(settings, e.id(placement, putPlacementGroup)...)
}
