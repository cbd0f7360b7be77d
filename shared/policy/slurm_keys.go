package policy

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/text/document"
)

// slurmKey is a key of a PartitionName line that an admin may set. read gives
// its value as slurm.conf takes it, with no space, quote, backslash or #.
type slurmKey struct {
	name string
	form form
	read func(*reader, value, form) (string, bool)
}

const (
	unlimited        = "UNLIMITED"
	slurmTimePattern = `(\d{1,9}-)?\d{1,9}(:\d{1,9}){0,2}`
)

// slurmKeys are those of Slurm 22.05, since a key that slurmctld doesn't know
// stops it from starting.
func slurmKeys() []slurmKey {
	const (
		name   = `\w[\w.@+-]*`
		host   = `[A-Za-z0-9][\w.-]*(\[\d+(-\d+)?(,\d+(-\d+)?)*\][\w.-]*)?`
		weight = `(CPU|Mem|Node|Energy|(GRES|License)/\w[\w.:@-]*)=\d{1,9}(\.\d{1,9})?[KMGTP]?`
		// The two highest 16-bit values mean "unset" and "infinite".
		most16 = math.MaxUint16 - 2
	)
	var (
		names         = textForm("a name", `"dv"`, name, 255).listOf(1000)
		hosts         = textForm("a host list", `"login[1-2]"`, host+`(,`+host+`)*`, 1024)
		span          = form{noun: "a time as Slurm writes it, a duration, or UNLIMITED", example: `"2-00:00:00" or "48h"`, schemaKind: asSlurmTime}
		priority      = wholeForm("a priority", "10", 0, most16)
		oversubscribe = textForm("NO, EXCLUSIVE, YES or FORCE, the last two with an optional count", `"FORCE:2"`,
			`NO|EXCLUSIVE|YES(:([2-9]|[1-9]\d{1,3}))?|FORCE(:[1-9]\d{0,3})?`, 16)
		weights = textForm("weights of CPU, Mem, Node, Energy, GRES/name or License/name", `"CPU=1.0,Mem=0.25G"`, weight+`(,`+weight+`)*`, 1024)
	)
	limit := func(noun, example string, least, most int) form {
		f := wholeForm(noun, example, least, most)
		f.choices = []string{unlimited, "INFINITE"}
		return f
	}
	return []slurmKey{
		{"AllocNodes", hosts, (*reader).matching},
		{"AllowAccounts", names, slurmNames},
		{"AllowGroups", names, slurmNames},
		{"AllowQos", names, slurmNames},
		{"Alternate", textForm("a partition's name", `"batch"`, name, 255), (*reader).matching},
		{"CpuBind", choiceForm("none", "socket", "ldom", "core", "thread", "off"), choice[string]},
		{"DefaultTime", span, slurmTime},
		{"DefCpuPerGPU", wholeForm("a number of CPUs", "4", 1, most16), slurmNumber},
		{"DefMemPerGPU", sizeForm(), slurmSize},
		{"DenyAccounts", names, slurmNames},
		{"DenyQos", names, slurmNames},
		{"DisableRootJobs", booleanForm(), slurmBoolean},
		{"ExclusiveUser", booleanForm(), slurmBoolean},
		{"GraceTime", wholeForm("a number of seconds", "120", 0, math.MaxInt32), slurmNumber},
		{"Hidden", booleanForm(), slurmBoolean},
		{"LLN", booleanForm(), slurmBoolean},
		{"MaxCPUsPerNode", limit("a number of CPUs", "16", 1, most16), slurmNumber},
		{"MaxMemPerCPU", sizeForm(), slurmSize},
		{"MaxMemPerNode", sizeForm(), slurmSize},
		{"MaxNodes", limit("a number of nodes", "4", 0, maxNodes), slurmNumber},
		{"MaxTime", span, slurmTime},
		{"MinNodes", countForm(), slurmNumber},
		{"OverSubscribe", oversubscribe, slurmOverSubscribe},
		{"OverTimeLimit", limit("a number of minutes", "10", 0, most16), slurmNumber},
		{"PreemptMode", choiceForm("OFF", "CANCEL", "REQUEUE", "SUSPEND"), choice[string]},
		{"Priority", priority, slurmNumber},
		{"PriorityJobFactor", priority, slurmNumber},
		{"PriorityTier", priority, slurmNumber},
		{"QOS", textForm("a QOS's name", `"normal"`, name, 255), (*reader).matching},
		{"ReqResv", booleanForm(), slurmBoolean},
		{"RootOnly", booleanForm(), slurmBoolean},
		{"SelectTypeParameters", choiceForm("CR_Core", "CR_Core_Memory", "CR_Socket", "CR_Socket_Memory"), choice[string]},
		{"TRESBillingWeights", weights, slurmWeights},
	}
}

func slurmNames(r *reader, v value, f form) (string, bool) {
	names, ok := r.matchingList(v, f)
	return strings.Join(names, ","), ok
}

func slurmBoolean(r *reader, v value, f form) (string, bool) {
	yes, ok := r.boolean(v, f)
	if yes {
		return "YES", ok
	}
	return "NO", ok
}

func isUnlimited(v value) bool {
	return strings.EqualFold(v.Scalar(), unlimited) || strings.EqualFold(v.Scalar(), "INFINITE")
}

func slurmNumber(r *reader, v value, f form) (string, bool) {
	if len(f.choices) > 0 && isUnlimited(v) {
		return unlimited, true
	}
	n, ok := r.wholeNumber(v, f)
	return strconv.Itoa(n), ok
}

// slurmSize gives MiB, since slurm.conf takes no unit. 0 is Slurm's "no limit".
func slurmSize(r *reader, v value, f form) (string, bool) {
	if isUnlimited(v) {
		return "0", true
	}
	mib, ok := r.mebibytes(v, f.example)
	return strconv.Itoa(mib), ok
}

func slurmOverSubscribe(r *reader, v value, f form) (string, bool) {
	if v.Kind == document.Bool {
		return slurmBoolean(r, v, f)
	}
	v.Text = strings.ToUpper(v.Text)
	return r.matching(v, f)
}

func slurmWeights(r *reader, v value, f form) (string, bool) {
	f.pattern = `(?i)` + f.pattern
	// Case folding would also let through the Kelvin sign and the long s.
	if strings.ContainsFunc(v.Text, func(r rune) bool { return r > '~' }) {
		r.expected(v, f.noun, f.example)
		return "", false
	}
	return r.matching(v, f)
}

func slurmTime(r *reader, v value, f form) (string, bool) {
	text := v.Scalar()
	if isUnlimited(v) {
		return strings.ToUpper(text), true
	}
	if nanoseconds, ok := parseNanoseconds(strings.ToLower(text)); ok {
		s := int(math.Ceil(min(nanoseconds/float64(time.Second), math.MaxInt32)))
		text = fmt.Sprintf("%d-%02d:%02d:%02d", s/86400, s/3600%24, s/60%60, s%60)
	}
	switch {
	case !r.matchesPattern(text, slurmTimePattern):
		r.expected(v, f.noun, f.example)
	case slurmSeconds(text) > math.MaxInt32-60:
		r.fail(v.At, "%s is more time than Slurm can count; write %q", v, unlimited)
	default:
		return text, true
	}
	return "", false
}

// slurmSeconds converts what slurmTime returns: minutes[:seconds], hours:minutes:seconds, or
// days-hours[:minutes[:seconds]]. UNLIMITED is MaxInt.
func slurmSeconds(text string) (seconds int) {
	parts := strings.FieldsFunc(text, func(r rune) bool { return r == '-' || r == ':' })
	units := []int{86400, 3600, 60, 1}
	switch {
	case strings.Contains(text, "-"):
	case len(parts) == 3:
		units = units[1:]
	default:
		units = units[2:]
	}
	for i, part := range parts {
		n, err := strconv.Atoi(part)
		if err != nil {
			return math.MaxInt
		}
		seconds += n * units[i]
	}
	return seconds
}
