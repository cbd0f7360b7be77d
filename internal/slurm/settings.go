package slurm

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Settings returns the settings that the slurmctld in charge runs with.
func (c Client) Settings(ctx context.Context) (map[string]string, error) {
	out, err := c.run(ctx, "scontrol", "show", "config")
	settings := map[string]string{}
	for line := range strings.Lines(out) {
		key, value, _ := strings.Cut(line, "=")
		settings[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	return settings, err
}

// PrologRules is how this Slurm treats a PrologSlurmctld, and its nodes.
type PrologRules struct {
	// Limit is how long a prolog may run, or 0 for no limit.
	Limit time.Duration
	// HelpsInteractive says that srun and salloc also wait for the 30 s tick
	// unless a prolog ends first. On 22.05 they poll their nodes themselves.
	HelpsInteractive bool
	// ResumesAtOnce says that Slurm resumes a sleeping node within a second of giving it a job.
	ResumesAtOnce bool
	// IgnoresWeights says that Slurm may wake an expensive node though a cheap one sleeps, as 22.05 does.
	IgnoresWeights bool
	// LearnsAddresses says that a cloud node's registration sets its NodeAddr.
	LearnsAddresses bool
	// KillsOnBootingNodes says that a requeue may send its kill to the job's booting nodes too. That ended during 23.11.
	KillsOnBootingNodes bool
	// PollsNodes says that Slurm hears from every node at least every LongestPoll.
	PollsNodes bool
	// HidesSuspended says that Slurm tracks no memory, so a suspended job's node shows nothing in use.
	HidesSuspended bool
	// HidesSharing says that squeue shows nearly every job as one that takes whole nodes, as 26.05 does.
	HidesSharing bool
	// EnforcesLimits says that the limits of QOSes and associations hold jobs back.
	EnforcesLimits bool
	Exemptions     Exemptions
	// RebootLimit is the global ResumeTimeout, or 0 for no limit.
	RebootLimit time.Duration
	// SuspendTimeout is the global one, whatever a partition sets.
	SuspendTimeout time.Duration
	// RequeueDelay is how long Slurm keeps a requeued job from starting.
	RequeueDelay time.Duration
	// StateDir is StateSaveLocation. InfoLog is SlurmctldLogFile, unless there is none or it gets only errors.
	StateDir, InfoLog string
}

// LongestPoll is the longest AcctGatherNodeFreq that counts as polling.
const LongestPoll = 2 * time.Second

// PrologRules reads the rules from the running slurmctld.
func (c Client) PrologRules(ctx context.Context) (PrologRules, error) {
	settings, err := c.Settings(ctx)
	is2205 := strings.HasPrefix(settings["SLURM_VERSION"], "22.05")
	return PrologRules{
		Limit: prologLimit(settings), HelpsInteractive: !is2205, IgnoresWeights: is2205, ResumesAtOnce: resumesAtOnce(settings, is2205),
		PollsNodes:          slices.Contains([]string{"1 sec", "2 sec"}, settings["AcctGatherNodeFreq"]),
		HidesSuspended:      !strings.Contains(strings.ToUpper(settings["SelectTypeParameters"]), "MEMORY"),
		HidesSharing:        settings["SLURM_VERSION"] >= "26.05",
		EnforcesLimits:      strings.Contains(settings["AccountingStorageEnforce"], "limits"),
		LearnsAddresses:     learnsAddresses(settings),
		KillsOnBootingNodes: settings["SLURM_VERSION"] < "24.05",
		Exemptions:          readExemptions(settings),
		RebootLimit:         timeout(settings["ResumeTimeout"]),
		SuspendTimeout:      timeout(settings["SuspendTimeout"]),
		RequeueDelay:        requeueDelay(settings),
		StateDir:            settings["StateSaveLocation"],
		InfoLog:             infoLog(settings),
	}, err
}

func infoLog(settings map[string]string) string {
	file := settings["SlurmctldLogFile"]
	if !strings.HasPrefix(file, "/") || slices.Contains([]string{"quiet", "fatal", "error"}, settings["SlurmctldDebug"]) {
		return ""
	}
	return file
}

func resumesAtOnce(settings map[string]string, is2205 bool) bool {
	has := func(pattern string) bool {
		return regexp.MustCompile(`(?i)` + pattern).MatchString(settings["SlurmctldParameters"])
	}
	throttled := !strings.HasPrefix(settings["ResumeRate"], "0 ") || has(`power_save_min_interval=0*[1-9]`) || has(`max_powered_nodes=`)
	return !throttled && (is2205 || has(`power_save_interval=0\b`))
}

// learnsAddresses holds always from 23.11.
func learnsAddresses(settings map[string]string) bool {
	return settings["SLURM_VERSION"] >= "23.11" || strings.Contains(strings.ToLower(settings["SlurmctldParameters"]), "cloud_reg_addrs")
}

func prologLimit(settings map[string]string) (limit time.Duration) {
	// Slurm 25.05 splits PrologTimeout off the older setting.
	for _, key := range []string{"PrologEpilogTimeout", "PrologTimeout"} {
		if t := timeout(settings[key]); t > 0 {
			limit = min(cmp.Or(limit, t), t)
		}
	}
	return limit
}

// timeout reads a setting such as "60 sec". One that is unset or unlimited gives 0.
func timeout(setting string) time.Duration {
	const unset = 65534 // How Slurm prints "no value" in 16 bits.
	value, _, _ := strings.Cut(setting, " ")
	if s := number(value); s > 0 && s < unset {
		return time.Duration(s) * time.Second
	}
	return 0
}
