package policy

import "github.com/nodewake/nodewake/internal/text/document"

const examplePolicy = `{"partition": "sim", "pools": ["c7a.xlarge"]}`

// draft is as much of a partition as could be read, with the places that later checks report
// problems at. Name is empty if it was missing or invalid.
type draft struct {
	Partition
	reader *reader
	source value
	poolAt []place
}

func (r *reader) readPartition(v value) (draft, bool) {
	if r.stopped {
		return draft{}, false
	}
	if v.Kind != document.Object {
		r.expected(v, "a policy", examplePolicy)
		return draft{}, false
	}
	s := r.readFields(v, r.format.partition, defaultSettings())
	d := draft{reader: r, source: v, Partition: s.partition}
	d.MaxHourlyUSD, d.MaxMonthlyUSD = s.maxHourlyUSD, s.maxMonthlyUSD
	d.Slurm = r.readSlurm(s.slurm, d.Exclusive)
	if s.name == nil {
		r.fail(v.At, `the policy has no "partition"; add its name, as in "partition": "sim"`)
	} else {
		d.Name = r.partitionName(*s.name)
	}
	d.Pools, d.poolAt = r.readPools(v, s)
	r.checkNodeNames(d)
	r.checkSolePool(d)

	d.DefaultMemPerCPU = min(leastMemPerCPU(d.Pools), slurmMemoryLimit(d.Slurm))
	if s.memPerCPU != nil {
		d.DefaultMemPerCPU = r.readMemPerCPU(*s.memPerCPU, d.Partition)
	}
	return d, true
}

// checkSolePool refuses static_nodes, spare_nodes, warm_nodes or hourly_usd on a partition with several pools,
// where the figure could be for each pool or for all together.
func (r *reader) checkSolePool(d draft) {
	if len(d.Pools) < 2 {
		return
	}
	fields := solePoolFields()
	for _, m := range d.source.Members {
		if fields.index(m.Key) >= 0 {
			r.fail(m.KeyAt, `%q can stand on a partition only if it has one pool, and this has %d; move it into an entry of "pools"`, m.Key, len(d.Pools))
		}
	}
}
