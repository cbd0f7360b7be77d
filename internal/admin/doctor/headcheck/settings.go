package headcheck

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/nodewake/nodewake/internal/admin/doctor"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/internal/slurm/slurmctld"
)

// The versions of Slurm at which something changes.
const (
	oldest             slurmctld.Version = 2205
	showsSleepersFrom  slurmctld.Version = 2302
	weighsSleepersFrom slurmctld.Version = 2302
	takesAddressesFrom slurmctld.Version = 2311
	newest             slurmctld.Version = 2605
)

const (
	controllerParameters = "SlurmctldParameters"
	noSlurmctld          = "slurmctld doesn't answer"
)

// settings are the running slurmctld's, as `scontrol show config` prints them.
type settings map[string]string

// item finds name or name=value in a list.
func (s settings) item(key, name string) (value string, found bool) {
	for item := range strings.SplitSeq(s[key], ",") {
		if itemName, value, _ := strings.Cut(item, "="); strings.EqualFold(itemName, name) {
			return value, true
		}
	}
	return "", false
}

func (s settings) has(key, name string) bool {
	_, found := s.item(key, name)
	return found
}

// all lists a key's programs. From 24.05 some keys take several, which show as Prolog[0] and so on.
func (s settings) all(key string) (values []string) {
	if value := strings.TrimPrefix(s[key], "(null)"); value != "" {
		values = append(values, value)
	}
	for i := 0; s[fmt.Sprintf("%s[%d]", key, i)] != ""; i++ {
		values = append(values, s[fmt.Sprintf("%s[%d]", key, i)])
	}
	return values
}

// number reads a value such as "300 nodes/min".
func (s settings) number(key string) int {
	digits, _, _ := strings.Cut(s[key], " ")
	n, _ := strconv.Atoi(digits)
	return n
}

// version is that of the running slurmctld, which an upgrade of the packages doesn't change.
func (s settings) version() slurmctld.Version {
	var year, month int
	_, _ = fmt.Sscanf(s["SLURM_VERSION"], "%d.%d", &year, &month)
	return slurmctld.Version(100*year + month)
}

// bindsToFirstThreadsOnly detects the Slurm versions that misbind jobs if a node line has only a CPU count.
func (s settings) bindsToFirstThreadsOnly() bool {
	var patch int
	_, err := fmt.Sscanf(s["SLURM_VERSION"], "23.11.%d", &patch)
	return err == nil && patch < 7 && strings.Contains(s["TaskPlugin"], "affinity")
}

func edit(change string) string { return change + " in slurm.conf, and restart slurmctld" }

func (x *exam) checkSlurm(_ context.Context, f *doctor.Findings) error {
	s, err := x.running()
	version := s.version()
	if err != nil {
		f.Fail(noSlurmctld+": "+err.Error(), "start munge and slurmctld, and put Slurm's commands on PATH; `journalctl -u slurmctld` says why it stopped")
		version, _ = x.version() // If that fails too, it is for the same reason.
	}
	switch {
	case version != 0 && version < oldest:
		f.Fail(fmt.Sprintf("Slurm %s is older than nodewake supports", version), fmt.Sprintf("upgrade to %s or later", oldest))
	case version > newest:
		f.Warn(fmt.Sprintf("Slurm %s is newer than %s, the last that this nodewake knows", version, newest), "upgrade nodewake, or try a wake and a release first")
	}
	if s.bindsToFirstThreadsOnly() {
		f.Warn("Slurm "+s["SLURM_VERSION"]+" binds jobs to only half the vCPUs of an instance with SMT", `upgrade to 23.11.7 or later, or set "smt" to false`)
	}
	f.Pass("slurmctld " + s["SLURM_VERSION"] + " answers")
	return nil
}

func checkSettings(f *doctor.Findings, s settings) error {
	s.judgeReach(f)
	s.judgeDelays(f)
	if have, want := s.number("SuspendTimeout"), int(slurmconf.SuspendTimeout.Seconds()); have < want {
		f.Warn(fmt.Sprintf("SuspendTimeout is %d s, so only the agent's drain keeps jobs off a released node whose instance boots late", have),
			edit(fmt.Sprintf("unless another autoscaler's nodes rely on it, set SuspendTimeout=%d", want)))
	}
	if have, want := s.number("KillWait"), int(slurmconf.KillWait.Seconds()); have < want {
		f.Warn(fmt.Sprintf("KillWait is %d s, which is all the time that a job on a reclaimed spot instance gets to save its work", have),
			fmt.Sprintf("run `nodewake install` again, which sets KillWait=%d", want))
	}
	if s.has(controllerParameters, "max_powered_nodes") {
		f.Warn("max_powered_nodes can delay wakes, unknown to nodewake", edit("limit nodes by max_nodes instead; take it out of "+controllerParameters))
	}
	f.Pass(fmt.Sprintf("slurmctld has all that nodewake needs of %s", s.version()))
	return nil
}

// judgeReach checks that Slurm can see and reach a cloud node.
func (s settings) judgeReach(f *doctor.Findings) {
	const flatTree = 1000
	byName := s.has(controllerParameters, "cloud_dns")
	if s.version() < showsSleepersFrom && !s.has("PrivateData", "cloud") {
		f.Fail("this version of Slurm hides sleeping nodes from the agent", edit("add cloud to PrivateData"))
	}
	if s.version() >= takesAddressesFrom || byName {
		return
	}
	if !s.has(controllerParameters, "cloud_reg_addrs") {
		f.Fail("slurmctld won't learn a node's address from its registration", edit("add cloud_reg_addrs to "+controllerParameters))
	}
	if width := s.number("TreeWidth"); width < flatTree {
		f.Warn(fmt.Sprintf("with TreeWidth=%d, a message to more nodes than that is passed on by nodes that don't know each other's addresses", width),
			edit("set TreeWidth=65533"))
	}
}

func (s settings) judgeDelays(f *doctor.Findings) {
	for _, key := range []string{"ResumeRate", "SuspendRate"} {
		if rate := s.number(key); rate != 0 {
			f.Warn(fmt.Sprintf("%s delays the nodes past %d a minute", key, rate), edit("set "+key+"=0"))
		}
	}
	for _, delay := range []struct {
		key, name, unset string
		from             slurmctld.Version
	}{
		{"SchedulerParameters", "batch_sched_delay", "3", oldest},
		{controllerParameters, "power_save_min_interval", "0", oldest},
		{controllerParameters, "power_save_interval", "10", showsSleepersFrom},
	} {
		seconds, set := s.item(delay.key, delay.name)
		if !set {
			seconds = delay.unset
		}
		if seconds != "0" && s.version() >= delay.from {
			f.Warn(fmt.Sprintf("%s adds up to %s s to each wake", delay.name, seconds), edit(fmt.Sprintf("put %s=0 among the %s", delay.name, delay.key)))
		}
	}
}
