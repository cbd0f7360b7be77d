//go:build e2e

package e2e

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/sim/local/proc"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Each benchmark is one experiment. `make bench` runs it once.

const (
	benchJobs     = 24
	benchBootTime = 2 * time.Second
	// benchWindow spans several of Slurm's 30 s ticks.
	benchWindow = 90 * time.Second
	benchPolicy = `{"partition": "p", "exclusive": true, "idle_timeout": "5s", "pools": [{"name": "n", "instance_type": "c7a.large", "max_nodes": 24}]}`
)

// BenchmarkWake measures the overhead of a wake: from sbatch to the job's first
// instruction, less the boot time. Both clusters get their jobs at the same moments.
func BenchmarkWake(b *testing.B) {
	ours := newCluster(b).up(benchPolicy, "--boot-time", benchBootTime.String())
	clusters := map[string]*cluster{"nodewake": ours, "stock": stockSlurm(ours)}

	moments := make([]time.Duration, benchJobs)
	for i := range moments {
		moments[i] = rand.N(benchWindow)
	}
	slices.Sort(moments)
	submitted := map[string]time.Time{}
	for began, i := time.Now(), 0; i < benchJobs; i++ {
		<-time.After(time.Until(began.Add(moments[i])))
		for name, c := range clusters {
			file := fmt.Sprint(name, i)
			submitted[file] = time.Now()
			c.sbatch("date +%s.%N >"+file, fmt.Sprintf("-wp-n-%d", i+1))
		}
	}

	for name, c := range clusters {
		overheads := make([]float64, benchJobs)
		for i := range overheads {
			file := fmt.Sprint(name, i)
			c.await(file, func() bool { return strings.HasSuffix(c.read(file), "\n") })
			ran, err := strconv.ParseFloat(strings.TrimSpace(c.read(file)), 64)
			must(b, err)
			overheads[i] = ran - float64(submitted[file].Add(benchBootTime).UnixMicro())/1e6
		}
		b.ReportMetric(median(overheads), name+"-median-s")
		b.ReportMetric(slices.Max(overheads), name+"-worst-s")
		if c == ours && median(overheads) > 1 {
			b.Errorf("the median overhead is %.2f s, want 1 s at most", median(overheads))
		}
	}
	ours.awaitQuiet()
	ours.wantLaunched(benchJobs)
	var late time.Duration
	for _, s := range ours.starts() {
		late = max(late, s.TerminatedAt.Sub(s.IdleAt)-5*time.Second)
	}
	b.ReportMetric(late.Seconds(), "worst-release-after-timeout-s")
	b.ReportMetric(0, "ns/op")
}

// stockSlurm starts a second slurmctld with the same settings, but with no
// prolog, and a resume script that starts slurmd after the boot time.
func stockSlurm(ours *cluster) *cluster {
	c := &cluster{t: ours.t, work: ours.work, dir: ours.dir}
	home := filepath.Join(c.work, "stock")
	conf := filepath.Join(home, "slurm.conf")
	c.env = append(slices.Clone(ours.env), "SLURM_CONF="+conf, "RES_OPTIONS=attempts:0")

	slurmd, err := exec.LookPath("slurmd")
	must(c.t, err)
	resume := c.write("stock/resume", fmt.Sprintf(`#!/bin/sh
exec </dev/null >>%[2]s/resume.log 2>&1
for node in $(scontrol show hostnames "$1"); do
	(sleep %[1]g; mkdir -p %[2]s/$node; exec %[3]s -b -N $node) &
done
# Later releases of Slurm kill the script's process group as it exits. By then each slurmd has left it.
wait
sleep 1
`, benchBootTime.Seconds(), home, slurmd))
	text := strings.Replace(ours.read("c/etc/slurm.conf"), "Include ", "# ", 1) + ours.read("c/etc/nodewake.conf")
	for key, value := range map[string]string{
		"ResumeProgram": resume, "SuspendProgram": "/bin/true", "ResumeFailProgram": "/bin/true", "StateSaveLocation": home,
		"SlurmctldPidFile": home + "/slurmctld.pid", "SlurmctldLogFile": home + "/slurmctld.log",
	} {
		text = regexp.MustCompile(`(?m)^`+key+`=.*$`).ReplaceAllString(text, key+"="+value)
	}
	text = regexp.MustCompile(`(?m)^PrologSlurmctld=.*$`).ReplaceAllString(text, "SlurmdSpoolDir="+home+"/%n\nSlurmdPidFile="+home+"/%n/pid")
	var reserved []net.Listener
	freePort := func(string) string {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		must(c.t, err)
		reserved = append(reserved, l)
		return strings.TrimPrefix(l.Addr().String(), "127.0.0.1:")
	}
	text = regexp.MustCompile(`Port=[\d,]+`).ReplaceAllStringFunc(text, func(ports string) string {
		return regexp.MustCompile(`\d+`).ReplaceAllStringFunc(ports, freePort)
	})
	for _, l := range reserved {
		must(c.t, l.Close())
	}
	c.write("stock/slurm.conf", text)
	c.write("stock/cgroup.conf", ours.read("c/etc/cgroup.conf"))

	c.t.Cleanup(func() {
		files, _ := filepath.Glob(home + "/*/pid")
		for _, file := range append(files, home+"/slurmctld.pid") {
			data, _ := os.ReadFile(file)
			if pid, _ := strconv.Atoi(strings.TrimSpace(string(data))); pid > 0 && syscall.Kill(pid, syscall.SIGTERM) == nil {
				c.await("a daemon of stock Slurm to end", func() bool { return !proc.Alive(pid) })
			}
		}
	})
	c.t.Cleanup(func() {
		if c.t.Failed() {
			c.t.Log(c.read("stock/resume.log"), c.read("stock/slurmctld.log"))
		}
	})
	c.run("slurmctld")
	c.await("stock Slurm", func() bool {
		_, _, exit := c.try("scontrol", "update", "PartitionName=p", "State=UP")
		return exit == 0 && strings.Contains(c.read("stock/slurmctld.log"), "SchedulerParameters=")
	})
	return c
}

// BenchmarkProlog measures the time that the prolog takes for a job whose node
// is up, and the memory of one that waits.
func BenchmarkProlog(b *testing.B) {
	c := newCluster(b).up(strings.Replace(fourCores, "2s", "never", 1))
	c.wantCompleted(c.sbatch("true", "-wp-n-1"))
	c.awaitState("p-n-1", lifecycle.Idle)

	// The agent asks Slurm whether a job that takes whole nodes wants a reboot.
	held := c.sbatch("true", "--hold")
	for prefix, sharing := range map[string]string{"": "OK", "whole-node-": "NO"} {
		times := make([]float64, 200)
		for i := range times {
			prolog := exec.Command(filepath.Join(c.dir, "etc", "prolog"))
			prolog.Env = []string{"SLURM_JOB_ID=" + string(held), "SLURM_JOB_NODELIST=p-n-1", "SLURM_JOB_OVERSUBSCRIBE=" + sharing}
			began := time.Now()
			must(b, prolog.Run())
			times[i] = float64(time.Since(began).Microseconds()) / 1000
		}
		b.ReportMetric(median(times), prefix+"median-ms")
		b.ReportMetric(times[len(times)*99/100-1], prefix+"p99-ms")
	}

	c.fault("boot-hang")
	c.sbatch("true", "-wp-n-2")
	c.awaitState("p-n-2", lifecycle.Booting)
	memory, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.prologs()[0]))
	must(b, err)
	for field, unit := range map[string]string{"RssAnon": "waiting-own-MB", "VmRSS": "waiting-with-shared-MB"} {
		kB, err := strconv.ParseFloat(string(regexp.MustCompile(field + `:\s+(\d+)`).FindSubmatch(memory)[1]), 64)
		must(b, err)
		b.ReportMetric(kB/1024, unit)
	}
	b.ReportMetric(0, "ns/op")
}

// median sorts values.
func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
