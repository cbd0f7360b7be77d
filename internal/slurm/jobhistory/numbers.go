package jobhistory

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"
)

const (
	// maxCount bounds a job's CPUs, nodes and GPUs, so that no product overflows.
	maxCount   = 1 << 24
	longestJob = 5 * 365 * 24 * time.Hour
)

// valueOf is empty for a cell that has no value.
func valueOf(cell string) string {
	cell = strings.TrimSpace(cell)
	if unknown(cell) {
		return ""
	}
	return cell
}

// unknown says that a cell has no value.
func unknown(cell string) bool {
	if startsWithDigit(cell) || len(cell) > len("unknown") {
		return false
	}
	switch strings.ToLower(cell) {
	case "", "unknown", "none", "n/a", "#n/a", "na", "nan", "nat", "null", "(null)", "invalid", "-", "-1", `\n`:
		return true
	}
	return false
}

// number parses a non-negative number with a decimal point or comma, and any thousands separators. A single
// mark before three digits, as in 1,234, is a thousands separator only if grouping contains it.
func number(text, grouping string) (float64, bool) {
	if n, err := strconv.ParseUint(text, 10, 53); err == nil {
		return float64(n), true
	}
	text = strings.Map(func(r rune) rune {
		if strings.ContainsRune(" '’\u00a0\u202f", r) {
			return -1
		}
		return r
	}, strings.TrimPrefix(text, "+"))
	if last := strings.LastIndexAny(text, ".,"); last >= 0 {
		mark := text[last : last+1]
		whole := strings.NewReplacer(".", "", ",", "").Replace(text[:last])
		repeated := strings.Contains(text[:last], mark)
		switch {
		case repeated && len(text)-last != len(",000"):
			return 0, false
		case repeated, strings.Contains(grouping, mark) && mayBeGrouped(text):
			text = whole + text[last+1:]
		default:
			text = whole + "." + text[last+1:]
		}
	}
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil && n >= 0 && n < 1<<53
}

// mayBeGrouped says that text is like 1,234 or 1.234.
func mayBeGrouped(text string) bool {
	i := strings.IndexAny(text, ".,")
	return i >= 1 && i <= 3 && len(text)-i == len(",000") && text[0] != '0' && strings.Trim(text[:i]+text[i+1:], "0123456789") == ""
}

// parseCount also reads sacct's 1.50K.
func parseCount(text string) (int, error) {
	scale := 1.0
	if rest, ok := strings.CutSuffix(text, "K"); ok {
		text, scale = rest, 1024
	}
	n, ok := number(text, ".,")
	if !ok || n*scale > maxCount {
		return 0, errors.New("is no count")
	}
	return int(math.Ceil(n * scale)), nil
}

func ofSeconds(seconds float64) (time.Duration, error) {
	if seconds > longestJob.Seconds() {
		return 0, errors.New("is longer than any job")
	}
	return time.Duration(math.Round(seconds*1000)) * time.Millisecond, nil
}

// parseLength reads Slurm's 1-02:03:04 and 03:04.500, Go's 1h30m, "1 day, 2:03:04", and a number of units.
func parseLength(text string, unit time.Duration) (time.Duration, error) {
	if seconds, ok := clockSeconds(withoutCutSeconds(text)); ok {
		return ofSeconds(seconds)
	}
	if n, ok := number(text, ""); ok && unit == day {
		return ofSeconds(math.Round(n * day.Seconds()))
	}
	if n, ok := number(text, ","); ok {
		return ofSeconds(n * unit.Seconds())
	}
	if d, err := time.ParseDuration(strings.ReplaceAll(strings.TrimPrefix(strings.ToLower(text), "pt"), " ", "")); err == nil && d >= 0 {
		return ofSeconds(d.Seconds())
	}
	return 0, errors.New("is no length of time, such as 1-02:03:04 or a number of seconds")
}

// withoutCutSeconds rescues a length of many days, such as 10-13:27:+, which has lost less than a minute.
func withoutCutSeconds(text string) string {
	days, clock, _ := strings.Cut(text, "-")
	if !isCut(clock) || len(clock) <= len("13:27") {
		return text
	}
	return days + "-" + clock[:len("13:27")]
}

func clockSeconds(text string) (seconds float64, ok bool) {
	days, clock, hasDays := strings.Cut(text, "-")
	if !hasDays {
		days, clock, hasDays = strings.Cut(text, " day")
		clock = strings.TrimLeft(clock, "s, ")
	}
	if !hasDays {
		days, clock = "0", text
	}
	colons := strings.Count(clock, ":")
	whole, err := strconv.ParseUint(days, 10, 32)
	if err != nil || colons > 2 || (colons == 0 && !hasDays) {
		return 0, false
	}
	unit := 3600.0
	if colons == 1 && !hasDays {
		unit = 60
	}
	for part := range strings.SplitSeq(clock, ":") {
		n, ok := number(part, "")
		if !ok {
			return 0, false
		}
		seconds, unit = seconds+n*unit, unit/60
	}
	return seconds + float64(whole)*86400, true
}
