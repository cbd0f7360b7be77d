package fakecloudwatch

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
)

// The limits of an alarm.
const (
	maxName        = 255
	maxDescription = 1024
	maxActions     = 5
	maxQueries     = 10 // Of metrics, and again of expressions.
	hour, day      = 3600, 86400
)

func unless(ok bool, message string) error {
	if ok {
		return nil
	}
	return errors.New(message)
}

// validate refuses what PutMetricAlarm does.
func (c *CloudWatch) validate(a types.MetricAlarm) error {
	name, periods := aws.ToString(a.AlarmName), aws.ToInt32(a.EvaluationPeriods)
	_, static := comparisons()[a.ComparisonOperator]
	single := a.MetricName != nil || a.Namespace != nil || a.Dimensions != nil || a.Period != nil || a.Unit != "" || a.Statistic != "" || a.ExtendedStatistic != nil
	err := cmp.Or(
		unless(name != "" && len(name) <= maxName && !strings.ContainsFunc(name, unicode.IsControl), "AlarmName must have 1 to 255 characters, and no control character"),
		unless(len(aws.ToString(a.AlarmDescription)) <= maxDescription, "AlarmDescription must have at most 1024 characters"),
		unless(static && a.Threshold != nil, "an alarm needs a Threshold, and a ComparisonOperator for a static one"),
		unless(periods >= 1, "EvaluationPeriods must be at least 1"),
		unless(a.DatapointsToAlarm == nil || (*a.DatapointsToAlarm >= 1 && *a.DatapointsToAlarm <= periods), "DatapointsToAlarm must be from 1 to EvaluationPeriods"),
		unless(a.TreatMissingData == nil || slices.Contains([]string{"breaching", "notBreaching", "ignore", "missing"}, *a.TreatMissingData),
			"TreatMissingData must be breaching, notBreaching, ignore or missing"),
		validateActions(a.AlarmActions), validateActions(a.OKActions), validateActions(a.InsufficientDataActions),
		unless(len(a.Metrics) > 0, notSimulated("an alarm without Metrics").Error()),
		unless(!single, "Metrics can't go with MetricName, Namespace, Dimensions, Period, Unit or a statistic"),
		validateQueries(a.Metrics, periods),
	)
	if err == nil {
		_, err = c.watched(a.Metrics, time.Time{}, 0)
	}
	return err
}

func validateActions(targets []string) error {
	for _, target := range targets {
		if !regexp.MustCompile(`^arn:aws[a-z-]*:sns:[a-z0-9-]+:\d{12}:[\w-]{1,256}$`).MatchString(target) {
			return notSimulated(fmt.Sprintf("the action %q", target))
		}
	}
	return unless(len(targets) <= maxActions, "a state has at most 5 actions")
}

func validateQueries(queries []types.MetricDataQuery, periods int32) error {
	ids, lengths := map[string]bool{}, map[int32]bool{}
	var metrics, watched int
	for _, q := range queries {
		id := aws.ToString(q.Id)
		if err := cmp.Or(
			unless(regexp.MustCompile(`^[a-z]\w{0,254}$`).MatchString(id) && !ids[id], "each Id must be unique, and start with a lower-case letter"),
			unless((q.MetricStat == nil) != (q.Expression == nil), "a query needs either MetricStat or Expression"),
			validateStat(q.MetricStat, periods),
		); err != nil {
			return fmt.Errorf("query %q: %w", id, err)
		}
		ids[id] = true
		if q.MetricStat != nil {
			metrics, lengths[*q.MetricStat.Period] = metrics+1, true
		}
		if returned(q) {
			watched++
		}
	}
	return cmp.Or(
		unless(watched == 1, "exactly one element of the metrics list should return data"),
		unless(len(lengths) == 1, "all metrics in the list must have the same period"),
		unless(metrics <= maxQueries && len(queries)-metrics <= maxQueries, "an alarm has at most 10 metrics and 10 expressions"),
	)
}

func validateStat(stat *types.MetricStat, periods int32) error {
	if stat == nil {
		return nil
	}
	if stat.Metric == nil || aws.ToString(stat.Metric.Namespace) == "" || aws.ToString(stat.Metric.MetricName) == "" {
		return errors.New("a metric needs a Namespace and a MetricName")
	}
	period, statistic := int64(aws.ToInt32(stat.Period)), types.Statistic(aws.ToString(stat.Stat))
	span := period * int64(periods)
	blank := func(d types.Dimension) bool { return aws.ToString(d.Name) == "" || aws.ToString(d.Value) == "" }
	return cmp.Or(
		unless(period > 0 && period%60 == 0, "Period must be a multiple of 60, since no metric here has high resolution"),
		unless(span <= day || (period >= hour && span <= 7*day), "EvaluationPeriods * Period must be at most a day, or a week with periods of an hour or more"),
		unless(len(stat.Metric.Dimensions) <= maxDimensions && !slices.ContainsFunc(stat.Metric.Dimensions, blank), "a metric has at most 30 dimensions, each with a name and a value"),
		unless(slices.Contains(statistic.Values(), statistic), notSimulated("the statistic "+string(statistic)).Error()),
		unless(stat.Unit == "", notSimulated("a Unit").Error()),
	)
}
