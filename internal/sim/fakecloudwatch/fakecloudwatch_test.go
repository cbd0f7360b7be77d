package fakecloudwatch_test

import (
	"errors"
	"fmt"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"github.com/nodewake/nodewake/internal/sim/emulator"
	"github.com/nodewake/nodewake/internal/sim/fakecloudwatch"
)

type request = cloudwatch.PutMetricAlarmInput

type account struct {
	*fakecloudwatch.CloudWatch
	t      *testing.T
	sdk    *cloudwatch.Client
	minute atomic.Int64
}

func newAccount(t *testing.T) *account {
	a := &account{t: t}
	a.CloudWatch = fakecloudwatch.New(a.now, nil)
	server := httptest.NewServer(a)
	t.Cleanup(server.Close)
	a.sdk = cloudwatch.NewFromConfig(emulator.Config(server.URL))
	return a
}

func (a *account) now() time.Time { return time.Unix(1_800_000_000+60*a.minute.Load(), 0) }

func (a *account) record(metric, value string) string {
	return fmt.Sprintf(`{"_aws":{"Timestamp":%d,"CloudWatchMetrics":[{"Namespace":"n","Dimensions":[["d"]],"Metrics":[{"Name":%q,"Unit":"Count"}]}]},"d":"v",%[2]q:%s}`,
		a.now().UnixMilli(), metric, value)
}

func (a *account) emit(metric, value string) {
	if _, err := fmt.Fprintf(a, "a plain line\n%s\n", a.record(metric, value)); err != nil {
		a.t.Fatal(err)
	}
}

func (a *account) judge(in *request) types.MetricAlarm {
	a.t.Helper()
	_, errPut := a.sdk.PutMetricAlarm(a.t.Context(), in)
	out, errList := a.sdk.DescribeAlarms(a.t.Context(), &cloudwatch.DescribeAlarmsInput{})
	if err := errors.Join(errPut, errList); err != nil {
		a.t.Fatal(err)
	}
	return out.MetricAlarms[0]
}

// alarmOn watches an expression of the metrics a and b.
func alarmOn(expression string) *request {
	sum := func(id string) types.MetricDataQuery {
		return types.MetricDataQuery{Id: &id, ReturnData: aws.Bool(false), MetricStat: &types.MetricStat{
			Metric: &types.Metric{Namespace: aws.String("n"), MetricName: &id, Dimensions: []types.Dimension{{Name: aws.String("d"), Value: aws.String("v")}}},
			Period: aws.Int32(60), Stat: aws.String("Sum"),
		}}
	}
	return &request{
		AlarmName: aws.String("alarm"), ComparisonOperator: types.ComparisonOperatorGreaterThanThreshold, Threshold: aws.Float64(0),
		EvaluationPeriods: aws.Int32(1), Metrics: []types.MetricDataQuery{sum("a"), sum("b"), {Id: aws.String("e"), Expression: &expression}},
	}
}

func TestMetricMath(t *testing.T) {
	for expression, want := range map[string]string{
		"a":                  "[6]",
		"a + b":              "[6]",
		"2 * (a - 1) / 4":    "[2.5]",
		"a > b && a <= 6":    "[1]",
		"FILL(b, 7)":         "[7]",
		"IF(a > 9, 1, a)":    "[6]",
		"IF(a > 1, b, 5)":    "[0]",
		"b + 1":              "Unchecked",
		"a / FILL(b, 0)":     "Unchecked",
		"IF(a > 9, 1)":       "Unchecked",
		"IF(b >= 0, 1, 100)": "Unchecked",
	} {
		a := newAccount(t)
		a.emit("a", "1")
		a.emit("a", "[2, 3]")
		if got := *a.judge(alarmOn(expression)).StateReason; !strings.Contains(got, want) {
			t.Errorf("%s: %s, want %s", expression, got, want)
		}
	}
}

// Each history ends now, with a minute to a character: X breaches, 0 doesn't, and - is missing.
func TestMissingData(t *testing.T) {
	for _, c := range []struct {
		history, treat string
		m, n           int32
		want           types.StateValue
	}{
		{"---", "missing", 1, 1, "INSUFFICIENT_DATA"},
		{"---", "breaching", 1, 1, "ALARM"},
		{"X--", "notBreaching", 1, 1, "ALARM"},
		{"X---", "notBreaching", 1, 1, "OK"},
		{"X0", "notBreaching", 1, 1, "OK"},
		{"0XX-X", "notBreaching", 3, 3, "ALARM"},
		{"0-X-X", "breaching", 3, 3, "OK"},
		{"0-X--", "breaching", 2, 3, "ALARM"},
		{"0-X--", "notBreaching", 2, 3, "OK"},
	} {
		a := newAccount(t)
		for _, point := range c.history {
			if a.minute.Add(1); point != '-' {
				a.emit("a", strings.ReplaceAll(string(point), "X", "1"))
			}
		}
		in := alarmOn("a")
		in.TreatMissingData, in.DatapointsToAlarm, in.EvaluationPeriods = &c.treat, &c.m, &c.n
		if got := a.judge(in); got.StateValue != c.want || !got.StateUpdatedTimestamp.Equal(a.now()) {
			t.Errorf("%+v: %s since %s", c, got.StateValue, got.StateUpdatedTimestamp)
		}
	}
}

func TestDimensionsMatchOnlyAsAWholeSet(t *testing.T) {
	a, in := newAccount(t), alarmOn("a")
	a.emit("a", "1")
	in.Metrics[0].MetricStat.Metric.Dimensions = nil
	if got := a.judge(in).StateValue; got != types.StateValueInsufficientData {
		t.Errorf("the alarm is %s", got)
	}
}

func TestBadAlarmsAreRefused(t *testing.T) {
	a := newAccount(t)
	expression := func(text string) func(*request) { return func(in *request) { *in = *alarmOn(text) } }
	for want, spoil := range map[string]func(*request){
		"1 to 255":              func(in *request) { in.AlarmName = aws.String(strings.Repeat("x", 256)) },
		"at most 1024":          func(in *request) { in.AlarmDescription = aws.String(strings.Repeat("x", 1025)) },
		"needs a Threshold":     func(in *request) { in.Threshold = nil },
		"DatapointsToAlarm":     func(in *request) { in.DatapointsToAlarm = aws.Int32(2) },
		"at most a day":         func(in *request) { in.EvaluationPeriods = aws.Int32(1441) },
		"TreatMissingData":      func(in *request) { in.TreatMissingData = aws.String("ok") },
		`the action ""`:         func(in *request) { in.AlarmActions = []string{""} },
		"can't go with":         func(in *request) { in.Period = aws.Int32(60) },
		"a parameter":           func(in *request) { in.Tags = []types.Tag{{Key: aws.String("k"), Value: aws.String("v")}} },
		"lower-case":            func(in *request) { in.Metrics[0].Id = aws.String("A") },
		"exactly one":           func(in *request) { in.Metrics[0].ReturnData = nil },
		"multiple of 60":        func(in *request) { in.Metrics[0].MetricStat.Period = aws.Int32(90) },
		"the same period":       func(in *request) { in.Metrics[0].MetricStat.Period = aws.Int32(120) },
		"the statistic p90":     func(in *request) { in.Metrics[0].MetricStat.Stat = aws.String("p90") },
		"ID c is unknown":       expression("a + c"),
		"refers to itself":      expression("e + 1"),
		"invalid syntax":        expression("a +"),
		"must be a time series": expression("1 + 1"),
		"fill with these":       expression("fill(a, 0)"),
	} {
		in := alarmOn("a")
		spoil(in)
		if _, err := a.sdk.PutMetricAlarm(t.Context(), in); err == nil || !strings.Contains(err.Error(), "ValidationError") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a ValidationError with %q", err, want)
		}
	}
	if _, err := a.sdk.DeleteAlarms(t.Context(), &cloudwatch.DeleteAlarmsInput{AlarmNames: []string{"alarm"}}); !errors.As(err, new(*types.ResourceNotFound)) {
		t.Errorf("deleting an alarm that was always refused gave %v", err)
	}
}

func TestBadMetricsAreRefused(t *testing.T) {
	a := newAccount(t)
	good := a.record("a", "1")
	for want, record := range map[string]string{
		"must be a number": a.record("a", `"1"`),
		"up to 100":        a.record("a", "["+strings.Repeat("1,", 100)+"1]"),
		"must be a string": strings.Replace(good, `"d":"v"`, `"d":7`, 1),
		"in milliseconds":  strings.Replace(good, "000,", ",", 1),
		"is no unit":       strings.Replace(good, "Count", "Nodes", 1),
		"needs a Name":     strings.Replace(good, `"n"`, `""`, 1),
	} {
		if _, err := fmt.Fprintln(a, record); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", record, err, want)
		}
	}
}
