package alarm

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"github.com/nodewake/nodewake/internal/schema/resources"
)

func request(a resources.Alarm) *cloudwatch.PutMetricAlarmInput {
	in := &cloudwatch.PutMetricAlarmInput{
		AlarmName: &a.Name, AlarmDescription: &a.Description,
		ComparisonOperator: types.ComparisonOperator(a.Comparison), Threshold: &a.Threshold,
		EvaluationPeriods: aws.Int32(int32(a.Periods)), DatapointsToAlarm: aws.Int32(1),
		TreatMissingData: aws.String(resources.MissingData),
	}
	if a.Topic != "" {
		in.AlarmActions = []string{a.Topic}
	}
	for _, id := range slices.Sorted(maps.Keys(a.Queries)) {
		query := types.MetricDataQuery{Id: &id, ReturnData: aws.Bool(id == a.Watched)}
		if q := a.Queries[id]; q.Expression != "" {
			query.Expression = &q.Expression
		} else {
			query.MetricStat = metricStat(q, a.Period)
		}
		in.Metrics = append(in.Metrics, query)
	}
	return in
}

func metricStat(q resources.Query, period time.Duration) *types.MetricStat {
	metric := &types.Metric{Namespace: &q.Namespace, MetricName: aws.String(string(q.Metric))}
	for _, name := range slices.Sorted(maps.Keys(q.Dimensions)) {
		metric.Dimensions = append(metric.Dimensions, types.Dimension{Name: &name, Value: aws.String(q.Dimensions[name])})
	}
	return &types.MetricStat{Metric: metric, Stat: aws.String(string(q.Statistic)), Period: aws.Int32(int32(period.Seconds()))}
}

// definition is the inverse of request. An alarm that request can't have made
// comes back with no queries, so that it equals no alarm of ours. Whether its
// actions are enabled is left out: an admin may mute it.
func definition(m types.MetricAlarm) resources.Alarm {
	a := resources.Alarm{
		Name: aws.ToString(m.AlarmName), Description: aws.ToString(m.AlarmDescription),
		Comparison: resources.Comparison(m.ComparisonOperator), Threshold: aws.ToFloat64(m.Threshold),
		Periods: int(aws.ToInt32(m.EvaluationPeriods)), Topic: strings.Join(m.AlarmActions, " "),
		Queries: map[string]resources.Query{},
	}
	if aws.ToString(m.TreatMissingData) != resources.MissingData || aws.ToInt32(m.DatapointsToAlarm) != 1 {
		return a
	}
	for _, query := range m.Metrics {
		id, q := aws.ToString(query.Id), resources.Query{Expression: aws.ToString(query.Expression)}
		if stat := query.MetricStat; stat != nil && stat.Metric != nil {
			q, a.Period = metricQuery(stat), time.Duration(aws.ToInt32(stat.Period))*time.Second
		}
		a.Queries[id] = q
		if aws.ToBool(query.ReturnData) {
			a.Watched = id
		}
	}
	return a
}

func metricQuery(stat *types.MetricStat) resources.Query {
	q := resources.Query{
		Namespace: aws.ToString(stat.Metric.Namespace), Metric: resources.Metric(aws.ToString(stat.Metric.MetricName)),
		Statistic: resources.Statistic(aws.ToString(stat.Stat)), Dimensions: map[string]string{},
	}
	for _, d := range stat.Metric.Dimensions {
		q.Dimensions[aws.ToString(d.Name)] = aws.ToString(d.Value)
	}
	return q
}
