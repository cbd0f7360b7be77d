package fakecloudwatch

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
)

// The limits of the embedded metric format.
const (
	maxDimensions = 30
	maxMetrics    = 100
	maxValues     = 100
	maxAge        = 14 * 24 * time.Hour
	maxAhead      = 2 * time.Hour
)

// metricID is what CloudWatch bills as one metric. Dimensions match only as a whole set.
type metricID struct{ namespace, name, dimensions string }

func newMetricID(namespace, name string, dimensions map[string]string) metricID {
	return metricID{namespace, name, fmt.Sprintf("%q", dimensions)}
}

type sample struct {
	at    time.Time
	value float64
}

type directive struct {
	Namespace  string
	Dimensions [][]string
	Metrics    []struct {
		Name string
		Unit types.StandardUnit
	}
}

// Write takes whole lines of a function's output, and skips those that are
// plain logs. A malformed record, which CloudWatch would drop unseen, is an error.
func (c *CloudWatch) Write(lines []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for line := range bytes.Lines(lines) {
		var root map[string]json.RawMessage
		if json.Unmarshal(line, &root) != nil || root["_aws"] == nil {
			continue
		}
		found, err := extract(root, c.now())
		if err != nil {
			return 0, fmt.Errorf("embedded metrics in %s: %w", bytes.TrimSpace(line), err)
		}
		for id, samples := range found {
			c.samples[id] = append(c.samples[id], samples...)
		}
	}
	return len(lines), nil
}

func extract(root map[string]json.RawMessage, now time.Time) (map[metricID][]sample, error) {
	var metadata struct {
		Timestamp         int64
		CloudWatchMetrics []directive
	}
	if err := json.Unmarshal(root["_aws"], &metadata); err != nil {
		return nil, err
	}
	at := time.UnixMilli(metadata.Timestamp)
	if now.Sub(at) > maxAge || at.Sub(now) > maxAhead {
		return nil, errors.New("the Timestamp must be in milliseconds, from 2 weeks ago to 2 hours ahead")
	}
	found := map[metricID][]sample{}
	for _, d := range metadata.CloudWatchMetrics {
		if d.Namespace == "" || len(d.Dimensions) == 0 || len(d.Metrics) > maxMetrics {
			return nil, fmt.Errorf("a directive needs a Namespace, Dimensions and at most %d Metrics", maxMetrics)
		}
		if err := d.extract(root, at, found); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func (d directive) extract(root map[string]json.RawMessage, at time.Time, into map[metricID][]sample) error {
	for _, metric := range d.Metrics {
		if metric.Unit != "" && !slices.Contains(metric.Unit.Values(), metric.Unit) {
			return fmt.Errorf("%q is no unit", metric.Unit)
		}
		values, ok := numbers(root[metric.Name])
		if !ok {
			return fmt.Errorf("member %q must be a number, or up to %d of them", metric.Name, maxValues)
		}
		for _, keys := range d.Dimensions {
			dimensions, err := dimensionsOf(root, keys)
			if err != nil {
				return err
			}
			id := newMetricID(d.Namespace, metric.Name, dimensions)
			for _, value := range values {
				into[id] = append(into[id], sample{at, value})
			}
		}
	}
	return nil
}

func numbers(member json.RawMessage) (values []float64, ok bool) {
	if json.Unmarshal(member, &values) == nil {
		return values, len(values) > 0 && len(values) <= maxValues
	}
	var one float64
	err := json.Unmarshal(member, &one)
	return []float64{one}, err == nil
}

func dimensionsOf(root map[string]json.RawMessage, keys []string) (map[string]string, error) {
	if len(keys) > maxDimensions {
		return nil, fmt.Errorf("a metric has at most %d dimensions", maxDimensions)
	}
	dimensions := map[string]string{}
	for _, key := range keys {
		var value string
		if json.Unmarshal(root[key], &value) != nil || value == "" {
			return nil, fmt.Errorf("member %q must be a string that isn't empty", key)
		}
		dimensions[key] = value
	}
	return dimensions, nil
}
