package cli_test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/cli"
)

// The target is 200 ms for render, which validates first.
func BenchmarkPolicyOf1000FullPools(b *testing.B) {
	const pool = `{"name": "p%[1]d", "instance_type": "c7a.large", "alternatives": ["r7a.large", "m7a.?xlarge"],
		"purchase": "spot-then-on-demand", "max_nodes": 20, "static_nodes": 1, "warm_nodes": 2, "warm_mode": "hibernate",
		"schedules": [{"days": "mon-fri", "from": "08:00", "to": "19:00", "timezone": "America/Los_Angeles", "static_nodes": 4}],
		"image": "ami-%[1]d", "subnets": ["subnet-a", "subnet-b"], "disk": {"size_gib": 200, "iops": 4000},
		"features": ["f%[1]d"], "tags": {"project": "p%[1]d"}, "label": "build %[1]d"}`
	pools := make([]string, 1000)
	for i := range pools {
		pools[i] = fmt.Sprintf(pool, i)
	}
	text := `{"partition": "sim", "max_hourly_usd": 5000, "startup_slo": {"target": "4m"}, "slurm": {"MaxTime": "2-00:00:00"},
		"tags": {"team": "dv"}, "features": ["licensed"], "pools": [` + strings.Join(pools, ",") + "]}"
	for _, command := range []string{"validate", "render"} {
		b.Run(command, func(b *testing.B) {
			for b.Loop() {
				var stderr strings.Builder
				if cli.Run(b.Context(), []string{"policy", command, "-"}, strings.NewReader(text), io.Discard, &stderr) != 0 {
					b.Fatal(stderr.String())
				}
			}
		})
	}
}
