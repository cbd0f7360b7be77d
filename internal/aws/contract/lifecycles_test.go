package contract_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/sim/emulator"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func resumed(wake lifecycle.WakeID) lifecycle.Lifecycle {
	return lifecycle.Lifecycle{Node: "sim-p-1", Wake: wake, Timestamps: lifecycle.Timestamps{ResumedAt: noon()}}
}

func lifecyclesArePlainAttributes(t *testing.T, s stack) {
	whole, sparse := filled[lifecycle.Lifecycle](), resumed("sparse")
	must(t, s.store.PutLifecycle(s.ctx, whole, noon()))
	reads(t, []lifecycle.Lifecycle{whole})(s.store.Lifecycles(s.ctx, noon().Add(-time.Hour)))
	must(t, s.store.PutLifecycle(s.ctx, sparse, noon()))

	stored := map[lifecycle.WakeID]map[string]string{}
	for _, it := range s.firstPage(t, resources.Lifecycles()) {
		texts := map[string]string{}
		for name, value := range it {
			texts[name] = "not text"
			if value, ok := value.(*types.AttributeValueMemberS); ok {
				texts[name] = value.Value
			}
		}
		stored[lifecycle.WakeID(texts["wake"])] = texts
	}
	for _, l := range []lifecycle.Lifecycle{whole, sparse} {
		same(t, "day", "2100-03-02", stored[l.Wake]["day"])
		for _, m := range l.Moments() {
			got, present := stored[l.Wake][m.Name]
			if present == m.At.IsZero() || present && got != m.At.Format(time.RFC3339Nano) {
				t.Errorf("wake %q: %s is stored as %q (present: %t), and was %v", l.Wake, m.Name, got, present, m.At)
			}
		}
	}
}

func lifecyclesAreWrittenOnceAndExpire(t *testing.T, s stack) {
	kept, again := resumed("kept"), resumed("kept")
	again.Reason = "a second run archived it too"
	must(t, errors.Join(
		s.store.PutLifecycle(s.ctx, kept, noon().Add(time.Second)),
		s.store.PutLifecycle(s.ctx, again, noon().Add(time.Second)),
		s.store.PutLifecycle(s.ctx, resumed("expired"), noon()),
	))
	reads(t, []lifecycle.Lifecycle{kept})(s.store.Lifecycles(s.ctx, noon()))
	reads(t, []lifecycle.Lifecycle{kept})(s.store.LifecyclesOfDays(s.ctx, noon(), time.Time{}, noon()))
	t.Run("and are read by day", func(t *testing.T) { lifecyclesAreReadByDay(t, s) })
}

func lifecyclesAreReadByDay(t *testing.T, s stack) {
	day := func(n int) time.Time { return noon().AddDate(0, 0, n) }
	put := func(wake string, n int, reason string) {
		l := resumed(lifecycle.WakeID(wake))
		l.ResumedAt, l.Reason = day(n), reason
		must(t, s.store.PutLifecycle(s.ctx, l, day(99)))
	}
	for n, wake := range []string{"a", "b", "c", "d"} {
		put(wake, n+1, "")
	}
	for _, wake := range []string{"w", "x", "y", "z"} {
		put(wake, 5, strings.Repeat("More than one page. ", 18_000))
	}
	var open time.Time
	for want, period := range map[string][2]time.Time{
		"bc":       {day(2).Add(time.Hour), day(3).Add(-time.Hour)},
		"b":        {day(2).In(time.FixedZone("east", 13*3600)), day(3).Add(-12 * time.Hour)},
		"dwxyz":    {day(4), open},
		"abcdwxyz": {open, open},
		"":         {day(7), day(9999)},
	} {
		got, err := s.store.LifecyclesOfDays(s.ctx, period[0], period[1], day(6))
		must(t, err)
		var wakes []string
		for _, l := range got {
			wakes = append(wakes, string(l.Wake))
		}
		slices.Sort(wakes)
		same(t, fmt.Sprint("the wakes of ", period), want, strings.Join(wakes, ""))
	}
}

func bootReportsAreUntrusted(t *testing.T, s stack) {
	reports := s.store.Reports(emulator.InstanceARNPrefix)
	good := filled[record.BootReport]()
	good.ProgramVersion = "v1.2.3"
	good.Hardware = record.Hardware{CPUs: 96, ThreadsPerCore: 2, Sockets: 3, NUMANodes: 6, MemoryMiB: 378_000}
	good.Instance, good.Steps, good.Units = "i-good", []lifecycle.Step{{Name: "mount", StartedAt: noon(), Seconds: 1.5}}, []lifecycle.Unit{{Name: "a.service", Seconds: 2}}
	must(t, reports.PutBootReport(s.ctx, record.BootReport{Instance: good.Instance}, noon()))
	must(t, reports.PutBootReport(s.ctx, good, noon()))
	for id, it := range map[string]item{
		"i-no-time":    {"kernel_started_at": text("yesterday")},
		"i-wrong-type": {"error": number("7")},
		"i-newer":      {"format": number("99")},
		"i-odd": {
			"kernel_started_at": text("9999-12-31T23:59:59-12:00"),
			"setup_started_at":  text("1970-01-01T00:00:09Z"),
			"slurmd_started_at": text("2100-03-02T14:00:00+02:00"),
			"extra":             &types.AttributeValueMemberB{Value: []byte{0xff}},
		},
	} {
		it["instance"] = text(emulator.InstanceARNPrefix + id)
		must(t, s.putItem(resources.Reports(), it))
	}
	reads(t, []record.BootReport{good})(
		reports.BootReports(s.ctx, []lifecycle.InstanceID{"i-no-time", "i-wrong-type", "i-newer", "i-silent", good.Instance}))
	reads(t, []record.BootReport{{Instance: "i-odd", SlurmdStartedAt: noon()}})(
		reports.BootReports(s.ctx, []lifecycle.InstanceID{"i-odd"}))
}
