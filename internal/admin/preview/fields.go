package preview

import (
	"time"

	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

// Effect is what changing a field does to a running cluster.
type Effect string

// The effects, mildest first.
const (
	Live         Effect = "live"
	NewInstances Effect = "new-instances"
	Replaces     Effect = "replaces-instances"
	Reshapes     Effect = "reshapes-nodes"
	Removes      Effect = "removes-nodes"
)

// Field is one setting that differs.
type Field struct {
	Name   string `json:"field"`
	Old    string `json:"old"`
	New    string `json:"new"`
	Effect Effect `json:"effect"`
}

// rule classifies one field of a T.
type rule[T any] struct {
	name   string
	effect Effect
	show   func(T) string
	// alone returns old with only this field changed, to find which fields reshape the nodes.
	alone func(old, next T) T
}

func classify[T, V any](name string, effect Effect, at func(*T) *V, show func(V) string) rule[T] {
	return rule[T]{
		name: name, effect: effect,
		show:  func(t T) string { return show(*at(&t)) },
		alone: func(old, next T) T { *at(&old) = *at(&next); return old },
	}
}

func partitionRules() []rule[policy.Partition] {
	type p = policy.Partition
	return []rule[p]{
		classify("default", Live, func(p *p) *bool { return &p.Default }, plain),
		classify("exclusive", Live, func(p *p) *bool { return &p.Exclusive }, plain),
		classify("default_mem_per_cpu", Live, func(p *p) *int { return &p.DefaultMemPerCPU }, mebibytes),
		classify("max_hourly_usd", Live, func(p *p) *float64 { return &p.MaxHourlyUSD }, unlessZero),
		classify("max_monthly_usd", Live, func(p *p) *float64 { return &p.MaxMonthlyUSD }, unlessZero),
		classify("slurm", Live, func(p *p) *map[string]string { return &p.Slurm }, pairs),
		classify("startup_slo", Live, func(p *p) *policy.SLO { return &p.StartupSLO }, slo),
	}
}

// poolRules give the effect that a field has as long as the pool keeps its shape.
func poolRules() []rule[policy.Pool] {
	type p = policy.Pool
	return []rule[p]{
		classify("instance_type", NewInstances, func(p *p) *catalog.InstanceType { return &p.Type }, typeName),
		classify("alternatives", NewInstances, func(p *p) *[]catalog.InstanceType { return &p.Alternatives }, typeNames),
		classify("purchase", NewInstances, func(p *p) *policy.Purchase { return &p.Purchase }, plain),
		classify("reservation_use", NewInstances, func(p *p) *policy.ReservationUse { return &p.ReservationUse }, reservationUse),
		classify("allocation", NewInstances, func(p *p) *policy.Allocation { return &p.Allocation }, allocation),
		classify("max_spot_usd", NewInstances, func(p *p) *float64 { return &p.MaxSpotUSD }, unlessZero),
		classify("hourly_usd", Live, func(p *p) *float64 { return &p.OwnHourlyUSD }, unlessZero),
		classify("on_demand_after", Live, func(p *p) *policy.Reclaims { return &p.Reclaims }, onDemandAfter),
		classify("spot_signal", Live, func(p *p) *policy.Reclaims { return &p.Reclaims }, policy.Reclaims.Signal),
		classify("smt", NewInstances, func(p *p) *bool { return &p.SMT }, plain),
		classify("real_memory", Reshapes, func(p *p) *int { return &p.RealMemory }, mebibytes),
		classify("max_nodes", Live, func(p *p) *int { return &p.MaxNodes }, plain),
		classify("static_nodes", Live, func(p *p) *int { return &p.StaticNodes }, plain),
		classify("spare_nodes", Live, func(p *p) *int { return &p.SpareNodes }, plain),
		classify("wake_ahead", Live, func(p *p) *policy.WakeAhead { return &p.WakeAhead }, wakeAhead),
		classify("warm_nodes", Live, func(p *p) *int { return &p.WarmNodes }, plain),
		classify("warm_mode", NewInstances, func(p *p) *policy.WarmMode { return &p.WarmMode }, plain),
		classify("idle_timeout", Live, func(p *p) *time.Duration { return &p.IdleTimeout }, timeout),
		classify("boot_timeout", Live, func(p *p) *time.Duration { return &p.BootTimeout }, timeout),
		classify("drained_timeout", Live, func(p *p) *policy.Drains { return &p.Drains }, drainedTimeout),
		classify("unhealthy_reasons", Live, func(p *p) *policy.Drains { return &p.Drains }, unhealthyReasons),
		classify("max_node_age", Live, func(p *p) *time.Duration { return &p.MaxNodeAge }, maxAge),
		classify("schedules", Live, func(p *p) *[]policy.Schedule { return &p.Schedules }, schedules),
		classify("features", Live, func(p *p) *[]string { return &p.Features }, list),

		classify("image", Replaces, func(p *p) *string { return &p.Launch.Image }, orStackDefault),
		classify("subnets", Replaces, func(p *p) *[]string { return &p.Launch.Subnets }, listOrStackDefault),
		classify("security_groups", Replaces, func(p *p) *[]string { return &p.Launch.SecurityGroups }, listOrStackDefault),
		classify("instance_profile", Replaces, func(p *p) *string { return &p.Launch.InstanceProfile }, orStackDefault),
		classify("setup_script", Replaces, func(p *p) *string { return &p.Launch.SetupScript }, orStackDefault),
		classify("disk", Replaces, func(p *p) *policy.Disk { return &p.Launch.Disk }, object),
		classify("launch_template", Replaces, func(p *p) *policy.LaunchTemplate { return &p.Launch.LaunchTemplate }, object),
		classify("capacity_reservation", Replaces, func(p *p) *string { return &p.Launch.CapacityReservation }, unlessZero),
		classify("placement_group", Replaces, func(p *p) *string { return &p.Launch.PlacementGroup }, unlessZero),
		classify("efa", Replaces, func(p *p) *bool { return &p.Launch.EFA }, plain),
		classify("tags", NewInstances, func(p *p) *map[string]string { return &p.Launch.Tags }, pairs),
		classify("label", NewInstances, func(p *p) *string { return &p.Launch.Label }, unlessZero),
	}
}

func partitionFields(old, next policy.Partition) []Field {
	old.StartupSLO, next.StartupSLO = old.SLO(), next.SLO()
	fields := []Field{}
	for _, r := range partitionRules() {
		if f := (Field{r.name, r.show(old), r.show(next), r.effect}); f.Old != f.New {
			fields = append(fields, f)
		}
	}
	return fields
}

func poolFields(rules []rule[policy.Pool], old, next policy.Pool) []Field {
	fields, unexplained := []Field{}, old.Shape() != next.Shape()
	reshaped := unexplained
	for _, r := range rules {
		f := Field{r.name, r.show(old), r.show(next), r.effect}
		if f.Old == f.New {
			continue
		}
		switch alone := r.alone(old, next); {
		case reshaped && alone.Shape() != old.Shape():
			f.Effect, unexplained = Reshapes, false
		case alone.MaxNodes < old.MaxNodes:
			f.Effect = Removes
		}
		fields = append(fields, f)
	}
	if unexplained { // As when the catalogue has corrected the type's figures.
		fields = append(fields, Field{"instance_type", figures(old), figures(next), Reshapes})
	}
	return fields
}
