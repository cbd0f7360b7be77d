//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// BenchmarkPush measures a push of a new static count or idle timeout, from the
// command's start until the agent runs with it. The target is 3 s.
func BenchmarkPush(b *testing.B) {
	const pushes = 10
	policy := func(static, idleMinutes int) string {
		return fmt.Sprintf(`{"partition": "p", "pools": ["c7a.large"], "static_nodes": %d, "idle_timeout": "%dm"}`, static, idleMinutes)
	}
	c := newCluster(b).up(policy(0, 1))
	seconds := map[string][]float64{}
	push := func(kind, text string) {
		file, began := c.write("p.json", text), time.Now()
		if result := c.run("nodewake", "policy", "push", file); !strings.Contains(result, "in force") {
			b.Fatalf("the push says %q", result)
		}
		seconds[kind] = append(seconds[kind], time.Since(began).Seconds())
	}
	for i := 1; i <= pushes; i++ {
		push("count", policy(i%3, i))
		push("timeout", policy(i%3, i+1))
	}
	if revisions := len(c.revisions("p")); revisions != 2*pushes+1 {
		b.Fatalf("%d pushes made %d revisions", 2*pushes, revisions-1)
	}
	for kind, all := range seconds {
		b.ReportMetric(median(all), kind+"-median-s")
		b.ReportMetric(slices.Max(all), kind+"-worst-s")
	}
}
