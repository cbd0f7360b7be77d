package policy

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/internal/text/document"
)

// Each function here reads one kind of value. When it can't, it records why
// and returns false.

// expected records a value of the wrong kind, unless the parser has reported it already.
func (r *reader) expected(v value, noun, example string) {
	if v.Kind != document.Broken {
		r.fail(v.At, "expected %s, found %s; write it as in %s", noun, v, example)
	}
}

func (r *reader) text(v value, noun, example string) (string, bool) {
	if v.Kind != document.String || v.Scalar() == "" {
		r.expected(v, noun, example)
		return "", false
	}
	return v.Scalar(), true
}

// boolean also takes the words that Slurm and YAML 1.1 use.
func (r *reader) boolean(v value, _ form) (is, ok bool) {
	switch strings.ToLower(v.Scalar()) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	default:
		if v.Kind != document.Broken {
			r.fail(v.At, "%s is neither true nor false; write one of those", v)
		}
		return false, false
	}
}

// number matches as JSON does, and so not 010, which some read as 8.
var number = regexp.MustCompile(`^[-+]?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)

func parseNumber(s string) (float64, bool) {
	if !number.MatchString(s) {
		return 0, false
	}
	n, err := strconv.ParseFloat(s, 64)
	return n, err == nil
}

// nodeCount is wholeNumber, but says why a pool's size is out of range.
func (r *reader) nodeCount(v value, f form) (int, bool) {
	switch n, ok := parseNumber(v.Scalar()); {
	case ok && n < 0:
		r.fail(v.At, "%s is negative; give a count of 1 or more", v)
	case ok && n == 0:
		r.fail(v.At, "a pool can't have 0 nodes; give a count of 1 or more, or remove the pool")
	case ok && n > maxNodes:
		r.fail(v.At, "%s is more nodes than Slurm can hold; give %d at most", v, maxNodes)
	default:
		return r.wholeNumber(v, f)
	}
	return 0, false
}

var durationPart = regexp.MustCompile(`^(\d+(?:\.\d+)?) *([a-z]+) *`)

func (r *reader) duration(v value) (time.Duration, bool) {
	written := strings.ToLower(v.Scalar())
	if strings.HasPrefix(written, "-") {
		r.fail(v.At, `%s is negative; give a duration such as "10m"`, v)
		return 0, false
	}
	if _, bare := parseNumber(written); bare {
		r.fail(v.At, `the bare number %[1]s has no unit; write "%[1]ss" for seconds or "%[1]sm" for minutes`, text.Excerpt(written))
		return 0, false
	}
	total, ok := parseNanoseconds(written)
	switch {
	case !ok:
		r.expected(v, "a duration", `"90s", "10m" or "1h30m"`)
	case total >= math.MaxInt64:
		r.fail(v.At, "%s is centuries long; give a shorter duration", v)
	default:
		return time.Duration(math.Round(total)), true
	}
	return 0, false
}

func parseNanoseconds(written string) (total float64, ok bool) {
	for {
		part := durationPart.FindStringSubmatch(written)
		if part == nil {
			return 0, false
		}
		n, err := strconv.ParseFloat(part[1], 64)
		unit, known := durationUnit(part[2])
		if err != nil || !known {
			return 0, false
		}
		total += n * float64(unit)
		written = written[len(part[0]):]
		if written == "" {
			return total, true
		}
	}
}

func durationUnit(word string) (time.Duration, bool) {
	switch word {
	case "ms":
		return time.Millisecond, true
	case "s", "sec", "secs", "second", "seconds":
		return time.Second, true
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute, true
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour, true
	case "d", "day", "days":
		return 24 * time.Hour, true
	default:
		return 0, false
	}
}

// mebibytes reads a size as Slurm does: a bare number is MiB, and G, GB and
// GiB all mean 1024 of them.
func (r *reader) mebibytes(v value, example string) (int, bool) {
	written := strings.ToLower(v.Scalar())
	digits := strings.TrimRightFunc(written, unicode.IsLetter)
	suffix := written[len(digits):]
	n, ok := parseNumber(strings.TrimSpace(digits))
	unit, known := sizeUnit(suffix)
	switch mib := n * unit; {
	case !ok || !known:
		r.expected(v, "a size", example)
	case mib < 0:
		r.fail(v.At, "%s is negative; write it as in %s", v, example)
	case suffix == "" && n != math.Trunc(n):
		r.fail(v.At, "a bare number counts MiB, and %s is not a whole one; add its unit, as in %s", v, example)
	case mib > math.MaxInt32:
		r.fail(v.At, "%s is more memory than any instance has; a bare number counts MiB, so write it as in %s", v, example)
	default:
		return int(mib), true
	}
	return 0, false
}

func sizeUnit(suffix string) (mib float64, ok bool) {
	switch suffix {
	case "k", "kb", "ki", "kib":
		return 1.0 / 1024, true
	case "", "m", "mb", "mi", "mib":
		return 1, true
	case "g", "gb", "gi", "gib":
		return 1024, true
	case "t", "tb", "ti", "tib":
		return 1024 * 1024, true
	default:
		return 0, false
	}
}
