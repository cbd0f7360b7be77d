package status_test

import (
	"context"
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/admin/status"
	"github.com/nodewake/nodewake/internal/aws/alarm"
	"github.com/nodewake/nodewake/internal/schema/resources"
)

type listing struct {
	found []alarm.Found
	err   error
}

func (l listing) List(context.Context, string) ([]alarm.Found, error) { return l.found, l.err }

func TestAlarmsAreSummedUpAndThoseNotOKListed(t *testing.T) {
	in := func(state, name string) alarm.Found {
		return alarm.Found{Alarm: resources.Alarm{Name: "nodewake-eda/" + name, Description: "Too slow."}, State: state, Since: now()}
	}
	for _, c := range []struct {
		listing
		lines, partitions []string
	}{
		{listing{found: []alarm.Found{in("OK", "silent-agent"), in("OK", "startup/a")}}, []string{"Alarms: all 2 are OK."}, []string{"", "a"}},
		{listing{found: []alarm.Found{in("OK", "startup/a"), in("ALARM", "startup/b"), in("INSUFFICIENT_DATA", "startup/c")}}, []string{
			"Alarms: 1 of 3 raised.",
			"  ALARM nodewake-eda/startup/b since 2026-03-02T09:00:00Z: Too slow.",
			"  INSUFFICIENT_DATA nodewake-eda/startup/c since 2026-03-02T09:00:00Z: CloudWatch has yet to evaluate it.",
		}, []string{"a", "b", "c"}},
		{listing{}, []string{"Alarms: there are none; deploy the stack again."}, nil},
		{listing{err: errors.New("AccessDenied")}, []string{"Alarms: unknown: AccessDenied"}, nil},
	} {
		var s status.Status
		s.ReadAlarms(t.Context(), c.listing, "eda")
		var partitions []string
		for _, a := range s.Alarms {
			partitions = append(partitions, a.Partition)
		}
		if diff := cmp.Diff(c.lines, s.AlarmLines()) + cmp.Diff(c.partitions, partitions); diff != "" || s.Alarms == nil {
			t.Errorf("alarms %#v (-want +got):\n%s", s.Alarms, diff)
		}
	}
}
