//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/aws/store"
	"github.com/nodewake/nodewake/internal/node/boot"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/emulator"
	"github.com/nodewake/nodewake/internal/sim/local/proc"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func bootWarm(t *testing.T) {
	const script = `#!/bin/sh -eu
echo "[$NODEWAKE_NODE] first: $NODEWAKE_FIRST_START, warm-up: $NODEWAKE_WARM_UP" >>/var/log/setups
echo firewall >"$NODEWAKE_STEPS"
nft flush ruleset
`
	s := newSite(newCluster(t), fromAWS(t, script), script)
	stopped, hibernated := s.sbatch("true", "-wp-n-1"), s.sbatch(held("thawed"), "-wp-n-2")

	d, id := s.newDisk("stopped"), s.instanceOf("p-n-1")
	metadata := serveMetadata(t, "127.0.0.1", id)
	powerOff := d.warmUp(metadata)
	powerOff()
	s.gateway.warm.Store(false)
	d.powerOn(metadata)
	d.wantBooted()
	s.wantCompleted(stopped)
	wantText(t, "what the set-up script saw", d.get("var/log/setups"), "[] first: true, warm-up: true\n[p-n-1] first: false, warm-up: false\n")
	if r := s.bootReport(id); len(r.Steps) != 1 || r.Steps[0].Name != "firewall" || fmt.Sprint(r.Units) != "[{cloud-init.service 2.5}]" {
		t.Errorf("the report after a stop is %+v", r)
	}

	d, id = s.newDisk("hibernated"), s.instanceOf("p-n-2")
	// Slurm now accepts the node only if the boot program passes -b.
	d.put("etc/default/slurmd", "")
	d.warmUp(serveMetadata(t, "127.0.0.1", id))
	pid := s.bootProgramPID()
	must(t, syscall.Kill(pid, syscall.SIGSTOP))
	time.Sleep(boot.ShortestSleep + 100*time.Millisecond) // This sleep is what the test is about.
	s.gateway.warm.Store(false)
	thawedAt := time.Now().Truncate(time.Millisecond)
	must(t, syscall.Kill(pid, syscall.SIGCONT))
	d.wantBooted()
	if r := s.bootReport(id); r.KernelStartedAt.Before(thawedAt) || r.Units != nil {
		t.Errorf("the report after a thaw at %s is %+v", thawedAt, r)
	}
	s.awaitBegun("thawed")
	s.run("nodewake", "local", "restart-slurmctld")
	s.reconfigureUnder("p-n-2")
	s.let("thawed", hibernated)
	wantText(t, "what the set-up script saw", d.get("var/log/setups"), "[] first: true, warm-up: true\n[p-n-2] first: false, warm-up: false\n")
}

// warmUp boots the disk in the warm pool, which has the instance until the test says otherwise.
func (d disk) warmUp(metadata string) (powerOff func()) {
	d.put("usr/local/bin/nodewake-boot", string(bootProgram(d.t)))
	d.put("usr/local/bin/sync", "#!/bin/sh\n# The real one would wait for every disk of the test's machine.\n")
	d.gateway.warm.Store(true)
	before := d.gateway.warmedUp.Load()
	powerOff = d.powerOn(metadata)
	d.await("the warm-up's report", func() bool { return d.gateway.warmedUp.Load() > before })

	wantText(d.t, "what the warm-up started", d.get("var/log/units"), "munge.service\nnodewake-boot.service\n")
	if d.get("etc/munge/munge.key") == d.read("c/etc/munge.key") {
		d.t.Error("the warm disk has the cluster's munge key")
	}
	d.wantOnlyRootReaches(metadata)
	return powerOff
}

// bootProgramPID finds the one boot program that runs on this test's nodes.
func (s site) bootProgramPID() int {
	for _, pid := range proc.Descendants(os.Getpid()) {
		if command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); strings.HasPrefix(string(command), "/usr/local/bin/nodewake-boot\x00") {
			return pid
		}
	}
	s.t.Fatal("no boot program is running")
	return 0
}

func (s site) bootReport(id lifecycle.InstanceID) record.BootReport {
	tables := store.New(emulator.Config(s.run("printenv", "AWS_ENDPOINT_URL")), "local")
	reports, err := tables.Reports(emulator.InstanceARNPrefix).BootReports(s.t.Context(), []lifecycle.InstanceID{id})
	if err != nil || len(reports) != 1 {
		s.t.Fatalf("%s has the reports %+v, %v", id, reports, err)
	}
	return reports[0]
}
