//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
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

// BenchmarkSubmissionsDuringPushes counts the submissions that 20 changes of nodes lose.
func BenchmarkSubmissionsDuringPushes(b *testing.B) {
	s := newCluster(b).up(twoNodes).pushUnderAStream(20, 4, 100*time.Millisecond)
	b.Log(s.errors)
	b.ReportMetric(float64(s.taken), "taken")
	b.ReportMetric(float64(len(s.errors)), "lost")
}

// BenchmarkWakeDuringALargePush times a wake and a spot warning that come as soon as
// the stack has accepted a push of 60 partitions, and the same two with no push.
func BenchmarkWakeDuringALargePush(b *testing.B) {
	c := newCluster(b).up(`{"partition": "p", "default": true, "exclusive": true, "purchase": "spot", "pools": [{"name": "n", "instance_type": "c7a.large"}]}`)
	measure := func(name string, node int, before func()) {
		c.sbatch(fmt.Sprintf("trap 'echo >%s.warned; exit 1' TERM; %s", name, held(name)), fmt.Sprint("-wp-n-", node))
		c.awaitBegun(name)
		before()
		began := time.Now()
		c.fault("interrupt", fmt.Sprint("p-n-", node), "--after", "10m")
		c.sbatch("echo >"+name+".woken", fmt.Sprint("-wp-n-", node+1))
		for _, event := range []string{".warned", ".woken"} {
			c.await(name+event, func() bool { return c.read(name+event) != "" })
			file, err := os.Stat(filepath.Join(c.work, name+event))
			must(b, err)
			b.ReportMetric(file.ModTime().Sub(began).Seconds(), name+event+"-s")
		}
	}
	measure("quiet", 1, func() {})
	var sent int
	measure("push", 3, func() {
		sent = c.messages()
		c.run("nodewake", "policy", "push", "--wait=0", c.write("many.json", partitions(1, 60)))
		c.await("the stack to accept the push", func() bool { return strings.Count(c.read("c/log/functions.log"), "policy accepted") > 60 })
	})
	c.awaitSettled()
	b.ReportMetric(float64(c.messages()-sent), "messages")
}
