package preview

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

// What an absent value is shown as.
const (
	none         = "none"
	stackDefault = "the stack's"
)

func plain[V any](value V) string { return fmt.Sprint(value) }

func unlessZero[V comparable](value V) string {
	if value == *new(V) {
		return none
	}
	return fmt.Sprint(value)
}

func orStackDefault(value string) string { return cmp.Or(value, stackDefault) }

func mebibytes(n int) string { return fmt.Sprint(n, " MiB") }

func list(values []string) string { return cmp.Or(strings.Join(values, ", "), none) }

func listOrStackDefault(values []string) string {
	return orStackDefault(strings.Join(values, ", "))
}

func pairs(values map[string]string) string {
	var shown []string
	for _, key := range slices.Sorted(maps.Keys(values)) {
		shown = append(shown, fmt.Sprintf("%s=%q", key, values[key]))
	}
	return list(shown)
}

func object[V policy.Disk | policy.LaunchTemplate](value V) string {
	if value == *new(V) {
		return none
	}
	data, _ := json.Marshal(value) // Numbers and strings always have a JSON form.
	return string(data)
}

func typeName(t catalog.InstanceType) string { return t.Name }

func typeNames(types []catalog.InstanceType) string {
	names := make([]string, len(types))
	for i, t := range types {
		names[i] = t.Name
	}
	return list(names)
}

func figures(p policy.Pool) string {
	return fmt.Sprintf("%s (%s, %d CPUs, %d GPUs)", p.Type.Name, p.Type.Arch, p.CPUs(), p.Type.GPUs)
}

func timeout(d time.Duration) string {
	if d == policy.Never {
		return "never"
	}
	return text.Duration(d)
}

func slo(s policy.SLO) string {
	return fmt.Sprintf("p%v within %s, over %s, from %d starts", s.Percentile, timeout(s.Target), timeout(s.Window), s.MinStarts)
}

func schedules(all []policy.Schedule) string {
	var shown []string
	for _, s := range all {
		var days []string
		for _, day := range s.Days {
			days = append(days, strings.ToLower(day.String()[:3]))
		}
		text := fmt.Sprintf("%s %02d:%02d-%02d:%02d %s", strings.Join(days, ","), s.From/60, s.From%60, s.To/60, s.To%60, s.Timezone)
		text += override("static_nodes", s.StaticNodes, plain) + override("spare_nodes", s.SpareNodes, plain)
		shown = append(shown, text+override("warm_nodes", s.WarmNodes, plain)+override("idle_timeout", s.IdleTimeout, timeout))
	}
	return cmp.Or(strings.Join(shown, "; "), none)
}

func override[V any](name string, value *V, show func(V) string) string {
	if value == nil {
		return ""
	}
	return " " + name + "=" + show(*value)
}

func drainedTimeout(d policy.Drains) string { return timeout(d.Timeout()) }

func unhealthyReasons(d policy.Drains) string { return list(d.UnhealthyReasons()) }

func allocation(a policy.Allocation) string { return string(cmp.Or(a, policy.InOrder)) }

func reservationUse(u policy.ReservationUse) string { return string(cmp.Or(u, policy.ReservationOnly)) }

func onDemandAfter(r policy.Reclaims) string {
	if r.OnDemandAfter() == policy.NeverOnDemand {
		return "never"
	}
	return plain(r.OnDemandAfter())
}

func maxAge(age time.Duration) string { return timeout(cmp.Or(age, policy.Never)) }

func wakeAhead(w policy.WakeAhead) string { return string(cmp.Or(w, policy.AheadScheduled)) }
