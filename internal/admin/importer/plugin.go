package importer

import (
	"slices"

	"github.com/nodewake/nodewake/shared/policy"
)

func (im *importer) plugin(root *value) (partitions []Partition) {
	im.note(root.at("Partitions"), `the plugin keeps SuspendTime and ResumeTimeout in config.json; set "idle_timeout" and "boot_timeout" from it, or both are 10m`)
	var region *value
	for _, entry := range im.entries(root.at("Partitions")) {
		name, ok := im.partitionName(entry.at("PartitionName"))
		if !ok {
			continue
		}
		own, forPools := im.partitionLine(entry.at("PartitionOptions"))
		p := Partition{Name: name, source: entry.at("PartitionName")}
		for _, nodes := range im.entries(entry.at("NodeGroups")) {
			p.Pools = append(p.Pools, im.poolsOrSkip(nodes, im.nodeGroup(name, nodes, forPools))...)
			switch at := nodes.at("Region"); {
			case !at.given():
			case at.placeholder != "":
				at.whyUnused = stacksRegion
			case region == nil:
				region = at
			case at.text != region.text:
				im.skip(at, "a cluster launches in one region, and this pool's subnets and template are in "+at.String()+", not "+region.String()+"; remove the pool, or move it")
			}
		}
		partitions = append(partitions, im.finish(entry, p, own)...)
	}
	return partitions
}

func (im *importer) nodeGroup(partition string, nodes *value, inherited []setting[Pool]) group {
	purchase, most := nodes.at("PurchasingOption"), nodes.at("MaxNodes")
	if !most.given() {
		im.expected(most, "a number of nodes")
	}
	g := group{
		partition: partition, name: nodes.at("NodeGroupName"), max: im.wholeNumber(most, 0, 1), sources: []*value{purchase, most},
		purchase: policy.Purchase(im.choice(purchase, "", string(policy.OnDemand), string(policy.Spot))),
		settings: slices.Concat(inherited,
			im.nodeLine(nodes.at("SlurmSpecifications")),
			im.launchTemplate(nodes.at("LaunchTemplateSpecification")),
			im.ids(nodes.at("SubnetIds"), putSubnet),
			im.tags(nodes.at("Tags")),
		),
	}
	for _, override := range im.items(nodes.at("LaunchTemplateOverrides")) {
		if t := override.at("InstanceType"); t.given() {
			g.types = append(g.types, t)
		}
	}
	options := nodes.at("OnDemandOptions")
	if g.purchase == policy.Spot {
		options = nodes.at("SpotOptions")
	}
	g.settings = append(g.settings, im.allocation(options.at("AllocationStrategy"), g)...)
	return g
}

func (im *importer) launchTemplate(spec *value) []setting[Pool] {
	id, version := spec.at("LaunchTemplateId"), spec.at("Version")
	settings := im.id(firstGiven(id, spec.at("LaunchTemplateName")), func(p *Pool, template string) {
		p.LaunchTemplate = policy.LaunchTemplate{Name: template, Version: im.text(version)}
		if id.given() {
			p.LaunchTemplate.ID, p.LaunchTemplate.Name = template, ""
		}
	})
	for i := range settings {
		settings[i].with = []*value{version}
		settings[i].caveat = "nodewake runs the template's user data too; take out of it whatever starts slurmd"
	}
	return settings
}
