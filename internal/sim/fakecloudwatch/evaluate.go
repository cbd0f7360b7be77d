package fakecloudwatch

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
)

// extraPeriods is how much further back than its own periods an alarm looks for
// data. CloudWatch doesn't publish the number; its documentation's examples use 2.
const extraPeriods = 2

// stateOf evaluates an alarm over the periods that end now. Real data from the
// wider range counts before missing data does, so a sparse metric's alarm lingers.
func (c *CloudWatch) stateOf(a *types.MetricAlarm, now time.Time) (types.StateValue, string) {
	periods := int(*a.EvaluationPeriods)
	var values []float64
	for age := 0; age < periods+extraPeriods && len(values) < periods; age++ {
		// The request was checked by evaluating it.
		if p, _ := c.watched(a.Metrics, now, age); p.present {
			values = append(values, p.value)
		}
	}
	breaching := 0
	for _, value := range values {
		if comparisons()[a.ComparisonOperator](value, *a.Threshold) {
			breaching++
		}
	}
	switch treat := aws.ToString(a.TreatMissingData); {
	case treat == "breaching":
		breaching += periods - len(values)
	case len(values) == 0 && treat == "ignore":
		return a.StateValue, ""
	case len(values) == 0 && treat != "notBreaching":
		return types.StateValueInsufficientData, "Insufficient Data: no datapoints were received."
	}
	reason := fmt.Sprintf("%d of the last %d datapoints %.4g breached the threshold (%s %g).",
		breaching, periods, values, a.ComparisonOperator, *a.Threshold)
	if needed := cmp.Or(int(aws.ToInt32(a.DatapointsToAlarm)), periods); breaching >= needed {
		return types.StateValueAlarm, reason
	}
	return types.StateValueOk, reason
}

// comparisons has the operators of a static threshold.
func comparisons() map[types.ComparisonOperator]func(value, threshold float64) bool {
	return map[types.ComparisonOperator]func(value, threshold float64) bool{
		types.ComparisonOperatorGreaterThanThreshold:          func(v, t float64) bool { return v > t },
		types.ComparisonOperatorGreaterThanOrEqualToThreshold: func(v, t float64) bool { return v >= t },
		types.ComparisonOperatorLessThanThreshold:             func(v, t float64) bool { return v < t },
		types.ComparisonOperatorLessThanOrEqualToThreshold:    func(v, t float64) bool { return v <= t },
	}
}

// watched is the value of the query that an alarm watches, age periods ago.
func (c *CloudWatch) watched(queries []types.MetricDataQuery, now time.Time, age int) (watched point, err error) {
	s := scope{metrics: map[string]point{}, expressions: map[string]string{}}
	for _, q := range queries {
		if q.MetricStat == nil {
			s.expressions[*q.Id] = *q.Expression
			continue
		}
		period := time.Duration(*q.MetricStat.Period) * time.Second
		end := now.Add(-time.Duration(age) * period)
		s.metrics[*q.Id] = aggregate(*q.MetricStat.Stat, c.between(q.MetricStat.Metric, end.Add(-period), end))
	}
	for _, q := range queries {
		p, err := s.lookUp(*q.Id)
		if err != nil {
			return point{}, fmt.Errorf("error in expression '%s': %w", *q.Id, err)
		}
		if returned(q) {
			watched = p
		}
	}
	return watched, nil
}

func returned(q types.MetricDataQuery) bool { return q.ReturnData == nil || *q.ReturnData }

func (c *CloudWatch) between(metric *types.Metric, after, upTo time.Time) (values []float64) {
	dimensions := map[string]string{}
	for _, d := range metric.Dimensions {
		dimensions[aws.ToString(d.Name)] = aws.ToString(d.Value)
	}
	for _, s := range c.samples[newMetricID(*metric.Namespace, *metric.MetricName, dimensions)] {
		if s.at.After(after) && !s.at.After(upTo) {
			values = append(values, s.value)
		}
	}
	return values
}

func aggregate(statistic string, values []float64) point {
	if len(values) == 0 {
		return point{}
	}
	sum, count := 0.0, float64(len(values))
	for _, value := range values {
		sum += value
	}
	return point{present: true, value: map[types.Statistic]float64{
		types.StatisticSum: sum, types.StatisticSampleCount: count, types.StatisticAverage: sum / count,
		types.StatisticMinimum: slices.Min(values), types.StatisticMaximum: slices.Max(values),
	}[types.Statistic(statistic)]}
}
