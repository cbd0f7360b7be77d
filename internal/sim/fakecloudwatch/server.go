package fakecloudwatch

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"
	"github.com/fxamacker/cbor/v2"
)

const (
	protocol      = "rpc-v2-cbor"
	operationPath = "/service/GraniteServiceVersion20100801/operation/"
	// maxPerCall is the most alarms that one call lists or deletes.
	maxPerCall = 100
)

// notFound is the one error that has a code of its own.
type notFound struct{ error }

type reply struct {
	MetricAlarms []types.MetricAlarm `cbor:",omitempty"`
	NextToken    string              `cbor:",omitempty"`
	Code         string              `cbor:"__type,omitempty"`
	Message      string              `cbor:"message,omitempty"`
}

// ServeHTTP speaks the protocol that the SDK for Go does: Smithy's RPC v2, in CBOR.
func (c *CloudWatch) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	operation, ok := strings.CutPrefix(r.URL.Path, operationPath)
	if !ok || r.Header.Get("Smithy-Protocol") != protocol {
		http.Error(w, "local mode's CloudWatch speaks only "+protocol+"; `nodewake status` shows the alarms", http.StatusNotImplemented)
		return
	}
	status := http.StatusOK
	out, err := c.serve(operation, r.Body)
	if errors.As(err, new(notFound)) {
		status, out = http.StatusNotFound, reply{Code: "ResourceNotFound", Message: err.Error()}
	} else if err != nil {
		status, out = http.StatusBadRequest, reply{Code: "ValidationError", Message: err.Error()}
	}
	encoding, _ := cbor.EncOptions{Time: cbor.TimeUnixDynamic, TimeTag: cbor.EncTagRequired}.EncMode() // The options are valid.
	w.Header().Set("Smithy-Protocol", protocol)
	w.Header().Set("Content-Type", "application/cbor")
	w.WriteHeader(status)
	_ = encoding.NewEncoder(w).Encode(out) // It fails only when the client has gone.
}

func (c *CloudWatch) serve(operation string, body io.Reader) (reply, error) {
	request, err := io.ReadAll(body)
	if err != nil {
		return reply{}, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch operation {
	case "PutMetricAlarm":
		return decodeFor(c.put, request)
	case "DescribeAlarms":
		return decodeFor(c.describe, request)
	case "DeleteAlarms":
		return decodeFor(c.delete, request)
	}
	return reply{}, notSimulated(operation)
}

// decodeFor refuses a parameter that the handler would ignore.
func decodeFor[In any](handle func(In) (reply, error), request []byte) (reply, error) {
	var in In
	decoding, _ := cbor.DecOptions{ExtraReturnErrors: cbor.ExtraDecErrorUnknownField}.DecMode() // The options are valid.
	if err := decoding.Unmarshal(request, &in); err != nil {
		return reply{}, notSimulated(fmt.Sprintf("a parameter (%v)", err))
	}
	return handle(in)
}

// put takes the request as an alarm, since their members have the same names.
func (c *CloudWatch) put(a types.MetricAlarm) (reply, error) {
	if err := c.validate(a); err != nil {
		return reply{}, err
	}
	a.ActionsEnabled = cmp.Or(a.ActionsEnabled, aws.Bool(true))
	a.StateValue, a.StateReason, a.StateUpdatedTimestamp = types.StateValueInsufficientData, aws.String("Unchecked: Initial alarm creation"), aws.Time(c.now())
	if old, ok := c.alarms[*a.AlarmName]; ok {
		a.StateValue, a.StateReason, a.StateUpdatedTimestamp = old.StateValue, old.StateReason, old.StateUpdatedTimestamp
	}
	c.alarms[*a.AlarmName] = &a
	return reply{}, nil
}

type describeRequest struct {
	AlarmNamePrefix, NextToken string
	MaxRecords                 int
}

func (c *CloudWatch) describe(in describeRequest) (out reply, err error) {
	if in.MaxRecords < 0 || in.MaxRecords > maxPerCall {
		return out, errors.New("MaxRecords must be from 1 to 100")
	}
	c.evaluateAll()
	for _, name := range slices.Sorted(maps.Keys(c.alarms)) {
		if !strings.HasPrefix(name, in.AlarmNamePrefix) || name < in.NextToken {
			continue
		}
		if len(out.MetricAlarms) == cmp.Or(in.MaxRecords, maxPerCall/2) {
			out.NextToken = name
			break
		}
		out.MetricAlarms = append(out.MetricAlarms, *c.alarms[name])
	}
	return out, nil
}

// delete removes the alarms that exist, even if one doesn't.
func (c *CloudWatch) delete(in struct{ AlarmNames []string }) (out reply, err error) {
	if len(in.AlarmNames) == 0 || len(in.AlarmNames) > maxPerCall {
		return out, errors.New("AlarmNames must have 1 to 100 members")
	}
	for _, name := range in.AlarmNames {
		if c.alarms[name] == nil {
			err = notFound{fmt.Errorf("no alarm is named %q", name)}
		}
		delete(c.alarms, name)
	}
	return out, err
}
