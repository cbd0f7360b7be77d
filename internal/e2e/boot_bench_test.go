//go:build e2e

package e2e

import (
	"regexp"
	"slices"
	"strconv"
	"testing"
)

// BenchmarkBoot measures what a node's boot gains from nodewake: the boot
// program from exec to exit, and the user data before it. The node takes all
// that it can from AWS, and its set-up script does nothing. Starting munged is
// included; systemd and the network are not, being stand-ins on loopback.
func BenchmarkBoot(b *testing.B) {
	if !isolated(b) {
		out := rerunIsolated(b, "-test.run=^$", "-test.bench=^BenchmarkBoot$", "-test.benchtime=1x")
		figures := regexp.MustCompile(`([\d.]+) (\S+-ms)`).FindAllStringSubmatch(out, -1)
		if figures == nil {
			b.Fatalf("no figures in:\n%s", out)
		}
		for _, figure := range figures {
			value, err := strconv.ParseFloat(figure[1], 64)
			must(b, err)
			b.ReportMetric(value, figure[2])
		}
		b.ReportMetric(0, "ns/op")
		return
	}

	const script, boots = "#!/bin/sh\n", 20
	s := newSite(newCluster(b), fromAWS(b, script), script)
	d := s.newDisk("disk")
	// Without -b, Slurm goes on waiting for the node, so one instance serves for every boot.
	d.put("etc/default/slurmd", "")
	s.sbatch("true", "-wp-n-1")
	metadata := serveMetadata(b, "127.0.0.1", s.instanceOf("p-n-1"))
	times := map[string][]float64{}
	for i := range 2 * boots {
		userDataName := "user-data-ms"
		if i%2 == 0 {
			d.put("usr/local/bin/nodewake-boot", "")
			userDataName = "user-data-downloading-ms"
		}
		powerOff := d.powerOn(metadata)
		userData, program := d.wantBooted()
		powerOff()
		times[userDataName] = append(times[userDataName], 1000*userData.Seconds())
		times["boot-program-ms"] = append(times["boot-program-ms"], 1000*program.Seconds())
	}
	for name, values := range times {
		b.ReportMetric(median(values), name)
	}
	b.ReportMetric(slices.Max(times["boot-program-ms"]), "boot-program-worst-ms")
}
