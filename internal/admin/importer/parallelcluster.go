package importer

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/shared/policy"
)

// defaultMaxCount is ParallelCluster's.
const defaultMaxCount = 10

func (im *importer) parallelCluster(root *value) []Partition {
	scheduler := root.at("Scheduling", "Scheduler")
	if scheduler.given() && !strings.EqualFold(scheduler.text, "slurm") {
		im.fail(scheduler, "the scheduler is %s, and nodewake scales only Slurm; give a Slurm cluster's config", scheduler)
		return nil
	}
	carry(scheduler)
	return im.queues(root, im.clusterSettings(root), true)
}

// clusterSettings are those that all of a ParallelCluster's queues start from.
func (im *importer) clusterSettings(root *value) []setting[Pool] {
	return slices.Concat(
		[]setting[Pool]{im.idleTimeout(root.at("Scheduling", "SlurmSettings", "ScaledownIdletime"), "m"), im.gpuFeature()},
		im.bootTimeout(root.at("DevSettings", "Timeouts", "ComputeNodeBootstrapTimeout")),
		im.tags(root.at("Tags")),
	)
}

func (im *importer) queues(root *value, inherited []setting[Pool], firstIsDefault bool) (partitions []Partition) {
	for i, queue := range im.entries(root.at("Scheduling", "SlurmQueues")) {
		name, ok := im.partitionName(queue.at("Name"))
		if !ok || !im.spend(len(inherited)) {
			continue
		}
		own, forPools := im.partitionLine(queue.at("CustomSlurmSettings"))
		exclusive := queue.at("JobExclusiveAllocation")
		own = slices.Insert(own, 0, set(exclusive, func(p *Partition) { p.Exclusive = im.boolean(exclusive, false) }))
		forPools = slices.Concat(inherited, im.queueSettings(root, queue), forPools)

		p := Partition{Name: name, Default: firstIsDefault && i == 0, source: queue.at("Name")}
		p.Pools = im.computeResources(name, queue, forPools)
		if p.Default && len(p.Pools) == 0 {
			im.note(p.source, `this was the default queue; set "default" on another`)
		}
		for _, finished := range im.finish(queue, p, own) {
			im.noteBlocks(queue, finished)
			partitions = append(partitions, finished)
		}
	}
	return partitions
}

func (im *importer) computeResources(partition string, queue *value, inherited []setting[Pool]) (pools []Pool) {
	capacity, purchase := queue.at("CapacityType"), policy.OnDemand
	switch im.choice(capacity, "ONDEMAND", "ONDEMAND", "SPOT", "CAPACITY_BLOCK") {
	case "SPOT":
		purchase = policy.Spot
	case "CAPACITY_BLOCK":
		purchase = policy.CapacityBlock
	}
	for _, resource := range im.entries(queue.at("ComputeResources")) {
		if !im.spend(len(inherited)) {
			break
		}
		least, most := resource.at("MinCount"), resource.at("MaxCount")
		g := group{
			partition: partition, name: resource.at("Name"), types: im.resourceTypes(resource), purchase: purchase,
			sources: []*value{capacity, least, most},
		}
		g.settings = slices.Concat(inherited, im.resourceSettings(queue, resource, g))
		g.static, g.max = im.counts(least, most, defaultMaxCount)
		pools = append(pools, im.poolsOrSkip(resource, g)...)
	}
	return pools
}

func (im *importer) resourceTypes(resource *value) []*value {
	types := []*value{resource.at("InstanceType")}
	for _, item := range im.items(resource.at("Instances")) {
		if item.isScalar() {
			im.expected(item, `"InstanceType: " before the type`)
		}
		types = append(types, item.at("InstanceType"))
	}
	return slices.DeleteFunc(types, func(n *value) bool { return !n.given() })
}

func (im *importer) queueSettings(root, queue *value) []setting[Pool] {
	network := queue.at("Networking")
	profile := im.id(queue.at("Iam", "InstanceProfile"), func(p *Pool, id string) { p.InstanceProfile = id })
	for i := range profile {
		profile[i].caveat = "its role needs the rights of nodewake's node role too, and the stack must be allowed to pass it"
	}
	return slices.Concat(
		im.id(firstGiven(queue.at("Image", "CustomAmi"), root.at("Image", "CustomAmi")), putImage),
		im.ids(network.at("SubnetIds"), putSubnet), im.securityGroups(network), profile,
		im.rootVolume(queue.at("ComputeSettings", "LocalStorage", "RootVolume")),
		im.tags(queue.at("Tags")),
	)
}

// securityGroups never gives only some of a queue's own groups, or only the additional ones. A
// policy's list replaces the stack's, and could lack the group that reaches the head node.
func (im *importer) securityGroups(network *value) []setting[Pool] {
	own := network.at("SecurityGroups")
	if own.firstUnfilled() != nil {
		return []setting[Pool]{leftOut(own)}
	}
	groups := im.ids(own, putSecurityGroup)
	if len(groups) == 0 {
		return nil
	}
	return append(groups, im.ids(network.at("AdditionalSecurityGroups"), putSecurityGroup)...)
}

func (im *importer) rootVolume(volume *value) []setting[Pool] {
	settings := im.number(volume.at("Size"), func(p *Pool, n int) { p.Disk.SizeGiB = n })
	if encrypted := volume.at("Encrypted"); im.boolean(encrypted, true) {
		settings = append(settings, set(encrypted, func(*Pool) {}))
	}
	volumeType := volume.at("VolumeType")
	volumeType.whyUnused = diskType
	if volumeType.given() && volumeType.text != "gp3" {
		reason := fmt.Sprintf("nodewake sets this only on a gp3 volume, and this one is %s", volumeType)
		volume.at("Iops").whyUnused, volume.at("Throughput").whyUnused = reason, reason
		return settings
	}
	return slices.Concat(settings,
		im.number(volume.at("Iops"), func(p *Pool, n int) { p.Disk.IOPS = n }),
		im.number(volume.at("Throughput"), func(p *Pool, n int) { p.Disk.Throughput = n }),
	)
}

func (im *importer) resourceSettings(queue, resource *value, g group) []setting[Pool] {
	target := ownOrInherited(resource.at("CapacityReservationTarget"), queue.at("CapacityReservationTarget"))
	return slices.Concat(
		[]setting[Pool]{im.smtOff(resource.at("DisableSimultaneousMultithreading"), false), im.efa(resource.at("Efa", "Enabled"))},
		im.reservation(target, g.purchase),
		im.allocation(queue.at("AllocationStrategy"), g),
		im.spotPrice(resource.at("SpotPrice"), g.purchase),
		im.placementGroup(ownOrInherited(resource.at("Networking", "PlacementGroup"), queue.at("Networking", "PlacementGroup"))),
		im.realMemory(resource.at("SchedulableMemory")),
		im.nodeLine(resource.at("CustomSlurmSettings")),
		im.tags(resource.at("Tags")),
	)
}

// ownOrInherited picks a resource's section over its queue's, unless it has only the
// nulls that pcluster writes when it exports a config.
func ownOrInherited(own, inherited *value) *value {
	if !slices.ContainsFunc(own.children, (*value).given) {
		return inherited
	}
	for _, c := range inherited.children {
		c.whyUnused = overridden
	}
	return own
}

func (im *importer) placementGroup(section *value) []setting[Pool] {
	enabled, name := section.at("Enabled"), firstGiven(section.at("Name"), section.at("Id"))
	switch {
	case !im.boolean(enabled, name.text != ""):
		name.whyUnused = "the placement group isn't enabled"
		return []setting[Pool]{set(enabled, func(*Pool) {})}
	case name.text == "":
		return []setting[Pool]{{from: enabled, apply: func(*Pool) error { return errors.New(noPlacementGroup) }}}
	}
	settings := im.id(name, putPlacementGroup)
	settings[0].with = []*value{enabled}
	return settings
}
