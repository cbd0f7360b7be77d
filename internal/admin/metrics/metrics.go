// Package metrics is `nodewake metrics`: a cluster's status in Prometheus's terms, printed once or served.
package metrics

import (
	"context"
	"errors"
	"io"
	"maps"
	"math"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/admin/status"
	"github.com/nodewake/nodewake/internal/schema/census"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Print reads the cluster once, and writes Prometheus's text format. If the reading fails, the text says so too.
func Print(ctx context.Context, out io.Writer, cluster resources.Cluster, store status.Store) error {
	r := read(ctx, store)
	families, err := gather(cluster, func() reading { return r }).Gather()
	for _, family := range families {
		if err == nil {
			_, err = expfmt.MetricFamilyToText(out, family)
		}
	}
	return errors.Join(r.failure, err)
}

// reading is one try at reading the cluster.
type reading struct {
	status.Status
	at      time.Time
	failure error
}

func read(ctx context.Context, store status.Store) reading {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	r := reading{at: time.Now()}
	r.Status, r.failure = status.Read(ctx, store, r.at)
	return r
}

func gather(cluster resources.Cluster, latest func() reading) prometheus.Gatherer {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{cluster, latest})
	return registry
}

type collector struct {
	cluster resources.Cluster
	latest  func() reading
}

// Describe says nothing, as the metrics that there are depend on the cluster. The library then takes any.
func (collector) Describe(chan<- *prometheus.Desc) {}

// Collect leaves out whatever is unknown, since a zero would pass for a measurement.
func (c collector) Collect(samples chan<- prometheus.Metric) {
	r, w := c.latest(), writer{samples, prometheus.Labels{"cluster": string(c.cluster)}}
	w.gauge("read_success", "1 if the cluster's tables could be read. No other metric is given if not.", oneIf(r.failure == nil))
	if r.failure != nil {
		return
	}
	w.gauge("read_timestamp_seconds", "When the tables were read for these metrics.", float64(r.at.Unix()))
	w.gauge("agent_in_touch", "1 if the agent reports and can read Slurm. If not, the nodes' states may be old.", oneIf(r.AgentInTouch))
	w.gauge("problems", "The number of problems that nodewake status lists.", float64(len(r.Problems)))
	for _, p := range r.Partitions {
		w.with("partition", p.Name).partition(p)
	}
	w.with("partition", "").rest(r.Status)
}

func (w writer) partition(p status.Partition) {
	for _, state := range census.States() {
		w.nodes(state, p.NodeCounts[state])
	}
	const standby = "Nodes with no job that are up, or on their way, for spare_nodes or wake_ahead."
	w.with("purpose", "spare").gauge("standby_nodes", standby, float64(p.StandbyNodes.Spare))
	w.with("purpose", "ahead").gauge("standby_nodes", standby, float64(p.StandbyNodes.Ahead))
	w.cost(p.Instances, p.CostHourlyUSD)
	if _, known := p.Waiting(); known {
		for _, cause := range events.WaitCauses() {
			w.with("cause", string(cause)).gauge("waiting_jobs", "Jobs that have yet to start, by what they wait for.", float64(p.WaitingJobs[cause]))
		}
	}
	if p.MaxHourlyUSD > 0 {
		w.budget("hour", p.HourlyUSD, p.MaxHourlyUSD)
	}
	if p.MaxMonthlyUSD > 0 {
		w.budget("month", p.MonthUSD, p.MaxMonthlyUSD)
		w.gauge("month_trend_usd", "What the month will have cost if the last week's spending goes on.", p.MonthTrendUSD)
	}
	w.counter("spot_reclaims_total", "Instances that EC2 has warned it would take back.", p.Reclaims)
	const fallbacks = "Launches that gave something other than the pool's first choice."
	w.with("to", "on-demand").counter("fallbacks_total", fallbacks, p.ToOnDemand)
	w.with("to", "alternative").counter("fallbacks_total", fallbacks, p.ToAlternative)
}

// rest gives what belongs to no partition, such as orphans, so that sums over the partitions are the cluster's.
func (w writer) rest(s status.Status) {
	instances, usd := s.Instances, s.CostHourlyUSD
	for _, p := range s.Partitions {
		instances, usd = instances-p.Instances, usd-p.CostHourlyUSD
	}
	if instances > 0 {
		w.cost(instances, math.Round(usd*1e6)/1e6)
	}
	for _, state := range census.States() {
		nodes := s.NodeCounts[state]
		for _, p := range s.Partitions {
			nodes -= p.NodeCounts[state]
		}
		if nodes > 0 {
			w.nodes(state, nodes)
		}
	}
}

func (w writer) nodes(state lifecycle.State, count int) {
	w.with("state", string(state)).gauge("nodes", "Nodes by state, sleeping ones included.", float64(count))
}

func (w writer) cost(instances int, hourlyUSD float64) {
	w.gauge("instances", "Instances that bill now.", float64(instances))
	w.gauge("hourly_usd", "What those instances cost an hour, at the prices kept at their launch.", hourlyUSD)
}

func (w writer) budget(period string, used, limit float64) {
	w = w.with("period", period)
	w.gauge("budget_used_usd", "What counts against max_hourly_usd now, or has counted against max_monthly_usd this month.", used)
	w.gauge("budget_limit_usd", "The partition's max_hourly_usd or max_monthly_usd.", limit)
}

// writer gives samples that share some labels.
type writer struct {
	samples chan<- prometheus.Metric
	labels  prometheus.Labels
}

// with quotes a value that isn't printable UTF-8. The library would refuse one, and replacing its bytes could merge two.
func (w writer) with(label, value string) writer {
	labels := maps.Clone(w.labels)
	labels[label] = text.Escaped(value)
	return writer{w.samples, labels}
}

func (w writer) gauge(name, help string, value float64) {
	w.give(prometheus.GaugeValue, name, help, value)
}

func (w writer) counter(name, help string, count int) {
	w.give(prometheus.CounterValue, name, help, float64(count))
}

func (w writer) give(kind prometheus.ValueType, name, help string, value float64) {
	w.samples <- prometheus.MustNewConstMetric(prometheus.NewDesc("nodewake_"+name, help, nil, w.labels), kind, value)
}

func oneIf(is bool) float64 {
	if is {
		return 1
	}
	return 0
}
