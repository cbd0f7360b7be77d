package policy

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/internal/text/document"
)

func slurmForm() form {
	return form{noun: "an object", example: `{"MaxTime": "2-00:00:00"}`, schemaKind: asSlurm}
}

// ownedSlurmKeys are the keys that a policy may not set, each with the message for it.
func ownedSlurmKeys() map[string]string {
	return map[string]string{
		"PartitionName":   `nodewake writes this key; use the policy's "partition"`,
		"Nodes":           `nodewake writes this key; use the policy's "pools"`,
		"Default":         `nodewake writes this key; use the policy's "default"`,
		"DefMemPerCPU":    `nodewake writes this key; use the policy's "default_mem_per_cpu"`,
		"DefMemPerNode":   `this key clashes with DefMemPerCPU, which nodewake writes; use the policy's "default_mem_per_cpu"`,
		"ResumeTimeout":   `nodewake writes this key; use the policy's "boot_timeout"`,
		"SuspendTime":     `nodewake decides when to release a node; use the policy's "idle_timeout"`,
		"PowerDownOnIdle": `nodewake decides when to release a node; use the policy's "idle_timeout"`,
		"SuspendTimeout":  `nodewake relies on this key to keep jobs off an instance that is going; remove it, or use the policy's "idle_timeout"`,
		"State":           "a partition keeps the state that it has in Slurm; use `scontrol update`, or `nodewake pause`",
		"Shared":          `this is an old name; use "OverSubscribe", or the policy's "exclusive"`,
	}
}

// readSlurm gives the settings in Slurm's spelling.
func (r *reader) readSlurm(v *value, exclusive bool) map[string]string {
	if v == nil {
		return nil
	}
	if f := slurmForm(); v.Kind != document.Object {
		r.expected(*v, f.noun, f.example)
		return nil
	}
	settings, places := map[string]string{}, map[string]place{}
	for _, m := range v.Members {
		key, known := r.slurmKey(m)
		if !known {
			continue
		}
		if first, given := places[key.name]; given {
			r.fail(m.KeyAt, "duplicate key, first given on line %d in another spelling; keep one of the two", first.Line)
			continue
		}
		places[key.name] = m.KeyAt
		if text, ok := key.read(r, m.Value, key.form); ok {
			settings[key.name] = text
		}
	}
	r.checkSlurmClashes(settings, places, exclusive)
	if len(settings) == 0 {
		return nil
	}
	return settings
}

func (r *reader) slurmKey(m member) (slurmKey, bool) {
	if r.stopped {
		return slurmKey{}, false
	}
	keys, written := r.format.slurm, text.Fold(m.Key)
	if i := slices.IndexFunc(keys, func(k slurmKey) bool { return strings.EqualFold(k.name, written) }); i >= 0 {
		return keys[i], true
	}
	for name, problem := range ownedSlurmKeys() {
		if strings.EqualFold(name, written) {
			r.fail(m.KeyAt, "%s", problem)
			return slurmKey{}, false
		}
	}
	names := make([]string, len(keys))
	for i, k := range keys {
		names[i] = k.name
	}
	r.unknownField(m, names)
	return slurmKey{}, false
}

// checkSlurmClashes refuses two settings if Slurm would ignore one of them, or would run no
// job with both.
func (r *reader) checkSlurmClashes(settings map[string]string, places map[string]place, exclusive bool) {
	both := func(a, b string) bool { return settings[a] != "" && settings[b] != "" }
	for _, pair := range [][2]string{
		{"AllowAccounts", "DenyAccounts"}, {"AllowQos", "DenyQos"}, {"MaxMemPerNode", "MaxMemPerCPU"},
		{"Priority", "PriorityTier"}, {"Priority", "PriorityJobFactor"},
	} {
		if wins, loses := pair[0], pair[1]; both(wins, loses) && !strings.EqualFold(settings[wins], "ALL") {
			r.fail(places[loses], "Slurm ignores %s beside %s; keep one of the two", loses, wins)
		}
	}
	if both("DefaultTime", "MaxTime") && slurmSeconds(settings["DefaultTime"]) > slurmSeconds(settings["MaxTime"]) {
		r.fail(places["DefaultTime"], "Slurm ignores a DefaultTime over MaxTime; give %s at most", settings["MaxTime"])
	}
	if both("MinNodes", "MaxNodes") && slurmLimit(settings["MinNodes"]) > slurmLimit(settings["MaxNodes"]) {
		r.fail(places["MinNodes"], "no job fits a MinNodes over MaxNodes; give %s at most", settings["MaxNodes"])
	}
	if oversubscribe := settings["OverSubscribe"]; exclusive && oversubscribe != "" && oversubscribe != "EXCLUSIVE" {
		r.fail(places["OverSubscribe"], `OverSubscribe=%s undoes "exclusive"; keep one of the two`, oversubscribe)
	}
}

// slurmLimit converts a checked setting to a number. An absent or unlimited one is MaxInt.
func slurmLimit(setting string) int {
	if n, err := strconv.Atoi(setting); err == nil {
		return n
	}
	return math.MaxInt
}
