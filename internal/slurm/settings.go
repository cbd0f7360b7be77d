package slurm

import (
	"cmp"
	"context"
	"regexp"
	"strings"
	"time"
)

// ParseSettings reads the output of `scontrol show config`.
func ParseSettings(out string) map[string]string {
	settings := map[string]string{}
	for line := range strings.Lines(out) {
		key, value, _ := strings.Cut(line, "=")
		settings[strings.TrimSpace(key)] = strings.TrimSpace(value)
	}
	return settings
}

// PrologRules is how this Slurm treats a PrologSlurmctld.
type PrologRules struct {
	// Limit is how long a prolog may run, or 0 for no limit.
	Limit time.Duration
	// HelpsInteractive says that srun and salloc also wait for the 30 s tick
	// unless a prolog ends first. On 22.05 they poll their nodes themselves.
	HelpsInteractive bool
	// ResumesAtOnce says that Slurm resumes a sleeping node within a second of giving it a job.
	ResumesAtOnce bool
}

// PrologRules reads the rules from the running slurmctld.
func (c Client) PrologRules(ctx context.Context) (PrologRules, error) {
	out, err := c.run(ctx, "scontrol", "show", "config")
	is2205, _ := regexp.MatchString(`(?m)^SLURM_VERSION\s+= 22\.05`, out)
	return PrologRules{Limit: parsePrologLimit(out), HelpsInteractive: !is2205, ResumesAtOnce: resumesAtOnce(out, is2205)}, err
}

func resumesAtOnce(config string, is2205 bool) bool {
	has := func(pattern string) bool { return regexp.MustCompile(`(?mi)` + pattern).MatchString(config) }
	return has(`^ResumeRate\s+= 0 `) && !has(`power_save_min_interval=0*[1-9]`) && !has(`max_powered_nodes=`) &&
		(is2205 || has(`power_save_interval=0\b`))
}

func parsePrologLimit(out string) (limit time.Duration) {
	const unset = 65534 // How Slurm prints "no value" in 16 bits.
	settings := ParseSettings(out)
	// Slurm 25.05 splits PrologTimeout off the older setting.
	for _, key := range []string{"PrologEpilogTimeout", "PrologTimeout"} {
		value, _, _ := strings.Cut(settings[key], " ")
		if s := number(value); s > 0 && s < unset {
			timeout := time.Duration(s) * time.Second
			limit = min(cmp.Or(limit, timeout), timeout)
		}
	}
	return limit
}
