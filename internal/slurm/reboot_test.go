package slurm_test

import (
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/slurm"
)

func TestARebootTimesOutAfterTheGlobalResumeTimeout(t *testing.T) {
	const issued, rebooting = "reboot requested : reboot issued", "DOWN+CLOUD+REBOOT_ISSUED"
	for _, c := range []struct {
		story, setting, state, reason string
		after                         time.Duration
		timesOut                      bool
	}{
		{"it has time left", "60 sec", rebooting, issued, 60900 * time.Millisecond, false},
		{"it is late", "60 sec", rebooting, issued, 61 * time.Second, true},
		{"there is no limit", "65535 sec", rebooting, issued, 24 * time.Hour, false},
		{"an admin has given a reason since", "60 sec", rebooting, "disk", time.Hour, false},
		{"the reason is left over", "60 sec", "DOWN+CLOUD", issued, time.Hour, false},
	} {
		t.Run(c.story, func(t *testing.T) {
			rules, err := answering(t, "echo 'ResumeTimeout           = "+c.setting+"'").PrologRules(t.Context())
			must(t, err)
			record := "NodeName=n-1 Arch=x86_64\n   CPUAlloc=0\n   State=" + c.state + "\n   Reason=" + c.reason + " [slurm@1800000000]"
			nodes, err := answering(t, `echo "$NODE"`, "NODE="+record).Nodes(t.Context())
			must(t, err)
			n, want := nodes[0], c.reason
			if c.timesOut {
				want += " : reboot timed out"
			}
			n.AllowReboot(rules.RebootLimit, time.Second, time.Unix(1_800_000_000, 0).Add(c.after))
			same(t, want, n.Reason)
			same(t, c.state == rebooting && !c.timesOut, n.Has(slurm.Rebooting))
		})
	}
}

func TestARebootIsAllowedTheBootTimeout(t *testing.T) {
	const issued, timedOut = "reboot requested : reboot issued", "reboot requested : reboot issued : reboot timed out"
	for _, c := range []struct {
		story, state, reason string
		after                time.Duration
		awaited              bool
	}{
		{"26.05 still waits", "DOWN+REBOOT_ISSUED", issued, 10 * time.Minute, true},
		{"26.05 would wait on", "DOWN+REBOOT_ISSUED", issued, 11 * time.Minute, false},
		{"24.11 has given up", "DOWN", timedOut, 8 * time.Minute, true},
		{"that was a minute after the reboot began", "DOWN", timedOut, 9 * time.Minute, false},
		{"the reason is left over", "IDLE", timedOut, 0, false},
	} {
		record := "NodeName=n-1 Arch=x86_64\n   CPUAlloc=0\n   State=" + c.state + "\n   NextState=DOWN\n   Reason=" + c.reason + " [slurm@1800000000]"
		nodes, err := answering(t, `echo "$NODE"`, "NODE="+record).Nodes(t.Context())
		must(t, err)
		n := nodes[0]
		n.AllowReboot(time.Minute, 10*time.Minute, time.Unix(1_800_000_000, 0).Add(c.after))
		if awaited := n.RebootAwaited || n.Has(slurm.Rebooting); awaited != c.awaited || !n.DownAfterReboot {
			t.Errorf("%s: got %+v", c.story, n)
		}
	}
}
