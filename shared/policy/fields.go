package policy

import (
	"slices"
	"time"
)

// schemaField tells an editor where the JSON Schema is.
const schemaField = "$schema"

// spec is the fields of one partition or one pool, as they were written.
type spec struct {
	settings
	// partition has those of a partition's own fields that are read at once.
	partition Partition
	// These depend on other fields, so they are read after those. nil means absent.
	name, instanceType, alternatives, pools, exclude, memPerCPU, slurm *value
}

// format is the whole policy format. A new field starts in one of its tables.
type format struct {
	partition, pool table[spec]
	schedule        table[Schedule]
	disk            table[Disk]
	launchTemplate  table[LaunchTemplate]
	slo             table[SLO]
	slurm           []slurmKey
}

func newFormat() *format {
	inherited := slices.Concat(inheritedFields(), purchaseFields(), launchFields(), solePoolFields())
	return &format{
		partition:      slices.Concat(partitionFields(), inherited),
		pool:           slices.Concat(poolFields(), inherited),
		schedule:       scheduleFields(),
		disk:           diskFields(),
		launchTemplate: launchTemplateFields(),
		slo:            sloFields(),
		slurm:          slurmKeys(),
	}
}

func partitionFields() table[spec] {
	budget := form{noun: "US dollars an hour", example: "25.50", schemaKind: asPrice}
	monthly := form{noun: "US dollars a month", example: "5000", schemaKind: asPrice}
	slo := form{noun: "an object", example: `{"percentile": 90, "target": "4m"}`, schemaKind: asSLO}
	return table[spec]{
		{"partition", deferred(nameForm(), func(s *spec) **value { return &s.name }),
			required, "The Slurm partition's name."},
		{"pools", deferred(poolsForm(), func(s *spec) **value { return &s.pools }),
			required, "Instance types, globs and pool objects. A glob makes one pool per type."},
		{"exclude", deferred(excludeForm(), func(s *spec) **value { return &s.exclude }),
			"none", "Types to leave out of the globs in `pools` and `alternatives`."},
		{"default", into(booleanForm(), (*reader).boolean, func(s *spec) *bool { return &s.partition.Default }),
			"`false`", "Makes this Slurm's default partition. Only one can be."},
		{"exclusive", into(booleanForm(), (*reader).boolean, func(s *spec) *bool { return &s.partition.Exclusive }),
			"`false`", "One job per node. Otherwise jobs pack."},
		{"default_mem_per_cpu", deferred(sizeForm(), func(s *spec) **value { return &s.memPerCPU }),
			"the least among its pools", "Memory for jobs that name none. Some pool must be able to give it to one CPU, or with `exclusive` to all of its CPUs."},
		{"startup_slo", into(slo, (*reader).slo, func(s *spec) *SLO { return &s.partition.StartupSLO }),
			"p90 within 5m, over 15m, from 3 starts", "The start-up time that the partition's alarm guards."},
		{"max_hourly_usd", into(budget, (*reader).budget, func(s *spec) *float64 { return &s.maxHourlyUSD }),
			"none", "Jobs that would take the partition past this cost wait. Nothing that runs is ended. Every type needs a list price, or [one from the policy](cost.md#set-your-own-price)."},
		{"max_monthly_usd", into(monthly, (*reader).budget, func(s *spec) *float64 { return &s.maxMonthlyUSD }),
			"none", "Once the partition has [spent this in a calendar month](cost.md#a-monthly-budget), its jobs wait for the next. Nothing that runs is ended. It needs the same prices."},
		{"slurm", deferred(slurmForm(), func(s *spec) **value { return &s.slurm }),
			"none", "Further settings for the partition's line in slurm.conf."},
		{schemaField, rule[spec]{form{noun: "a path or URL", example: `"policy.schema.json"`}, func(*reader, value, form, *spec) {}},
			"none", "Where an editor finds the JSON Schema. nodewake ignores it."},
	}
}

func poolFields() table[spec] {
	return table[spec]{
		{"instance_type", deferred(typeForm(), func(s *spec) **value { return &s.instanceType }),
			required, "The type that backs the pool's nodes, or a glob for one pool per type."},
		{"name", deferred(nameForm(), func(s *spec) **value { return &s.name }),
			"the type, with `-` for `.`", "Part of each node's name, and a feature. Needed when a type appears twice. Not allowed with a glob."},
		{"alternatives", deferred(alternativesForm(), func(s *spec) **value { return &s.alternatives }),
			"none", "Stand-ins for a sold-out type, in the order to try. Each needs the same architecture, and at least the CPUs (after `smt`), memory and GPUs."},
		{"warm_mode", into(choiceForm(Stop, Hibernate), choice[WarmMode], func(s *spec) *WarmMode { return &s.WarmMode }),
			"`stop`", "How warm instances sleep."},
		{"schedules", into(schedulesForm(), (*reader).schedules, func(s *spec) *[]Schedule { return &s.Schedules }),
			"none", "Weekly windows with other settings. The first that covers a moment wins."},
	}
}

// solePoolFields belong to a pool, but may be written on a partition that has only one.
func solePoolFields() table[spec] {
	return table[spec]{
		{"static_nodes", into(countForm(), (*reader).wholeNumber, func(s *spec) *int { return &s.StaticNodes }),
			"0", "How many of the pool's first nodes are kept up."},
		{"spare_nodes", into(countForm(), (*reader).wholeNumber, func(s *spec) *int { return &s.SpareNodes }),
			"0", "How many [idle nodes are kept up](ready-nodes.md#spare-nodes) beyond those in use. Idle static nodes count."},
		{"warm_nodes", into(countForm(), (*reader).wholeNumber, func(s *spec) *int { return &s.WarmNodes }),
			"0", "On-demand instances kept booted and asleep, for faster wakes. Not in a `spot` pool."},
		{"hourly_usd", into(priceForm(), (*reader).price, func(s *spec) *float64 { return &s.OwnHourlyUSD }),
			"the list price", "What an on-demand instance of the pool's own type [costs your site](cost.md#set-your-own-price) an hour, as under a Savings Plan. Not with a glob, or in a `spot` pool."},
	}
}

func inheritedFields() table[spec] {
	headroom := form{noun: "a percentage or a size", example: `"5%" or "512M"`, schemaKind: asHeadroom}
	return table[spec]{
		{"idle_timeout", into(durationOrNeverForm(), (*reader).durationOrNever, func(s *spec) *time.Duration { return &s.IdleTimeout }),
			"`10m`", "How long a node idles before its release, or is underused before it is closed to small jobs."},
		{"boot_timeout", into(durationForm(), (*reader).bootTimeout, func(s *spec) *time.Duration { return &s.BootTimeout }),
			"`10m`", "How long a wake may take before it fails: `1s` to `18h`. Also how long a job waits before it may launch a pool at over 4 times the price."},
		{"wake_ahead", into(choiceForm(AheadOff, AheadScheduled, AheadPredicted), choice[WakeAhead], func(s *spec) *WakeAhead { return &s.WakeAhead }),
			"`scheduled`", "Has [nodes ready](ready-nodes.md) for a job's `--begin`, a reservation and a schedule's window. `predicted` adds jobs that wait for another's end."},
		{"drained_timeout", into(durationOrNeverForm(), (*reader).limit, func(s *spec) *time.Duration { return &s.Drains.GivenTimeout }),
			"`1h`", "How long a node keeps its instance once it is drained and empty, or has only jobs that are stuck in COMPLETING. An admin's drain stays."},
		{"unhealthy_reasons", into(unhealthyReasonsForm(), (*reader).unhealthyReasons, func(s *spec) *[]string { return &s.Drains.GivenReasons }),
			"`NHC:*`", "A node that is drained with such a reason has its instance replaced once it is empty, and returns to service. `[]` means none."},
		{"max_node_age", into(durationOrNeverForm(), (*reader).maxNodeAge, func(s *spec) *time.Duration { return &s.MaxNodeAge }),
			"`never`", "An older node is replaced once its jobs end."},
		{"max_nodes", into(wholeForm("a number of nodes", "10", 1, maxNodes), (*reader).nodeCount, func(s *spec) *int { return &s.MaxNodes }),
			"10, or the largest `static_nodes` or `spare_nodes` if that is more", "Nodes in each pool. It can't be below any `static_nodes` or `spare_nodes` of the pool or its schedules."},
		{"smt", into(booleanForm(), (*reader).boolean, func(s *spec) *bool { return &s.SMT }),
			"`true`", "`false` gives one thread per core."},
		{"memory_headroom", rule[spec]{headroom, readHeadroom},
			"512 MiB and 4% (5.5% with GPUs), but from 5% to 40% in all", "Memory kept back from `RealMemory`, for the system and for what the kernel never gets."},
		{"features", rule[spec]{featuresForm(), readFeatures},
			"none", "Further node features, for `--constraint`. A pool's are added to its partition's. Markets and architectures are nodewake's to set, and another instance type's name is refused."},
	}
}

// readFields reads a partition's or a pool's fields on top of the inherited settings.
func (r *reader) readFields(object value, own table[spec], inherited settings) spec {
	s := spec{settings: inherited}
	for _, m := range object.Members {
		switch {
		case own.readMember(r, m, &s):
		case m.Key == "name":
			r.fail(m.KeyAt, `"name" is a field of a pool; a partition's name goes in "partition"`)
		case r.format.pool.index(m.Key) >= 0:
			r.fail(m.KeyAt, `%q is a field of a pool, not of the partition; move it into an entry of "pools"`, m.Key)
		case r.format.partition.index(m.Key) >= 0:
			r.fail(m.KeyAt, `%q is a field of the partition, not of a pool; move it up beside "pools"`, m.Key)
		default:
			r.unknownField(m, own.names())
		}
	}
	return s
}
