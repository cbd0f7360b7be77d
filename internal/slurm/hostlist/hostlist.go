// Package hostlist expands Slurm's compressed lists of node names.
package hostlist

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

// MaxNames is the most that one list may expand to. It is Slurm's own limit on nodes.
const MaxNames = 65536

// MaxNameLength is the longest that a host's name can be. Any user can put a list
// into a job, and without this a short list could expand to gigabytes.
const MaxNameLength = 253

var (
	errTooLong = fmt.Errorf("a name is longer than %d bytes", MaxNameLength)
	errTooMany = fmt.Errorf("it has more than %d names", MaxNames)
)

// Expand turns "a[1-3,07],b" into a1, a2, a3, a07 and b.
func Expand(list string) ([]lifecycle.NodeName, error) {
	var names []lifecycle.NodeName
	for rest := list; rest != ""; {
		var term string
		term, rest = cutTerm(rest)
		expanded, err := expandTerm(term, MaxNames-len(names))
		if err != nil {
			return nil, fmt.Errorf("node list %.80q: %w", list, err)
		}
		names = append(names, expanded...)
	}
	return names, nil
}

// cutTerm splits at the first comma outside brackets.
func cutTerm(list string) (term, rest string) {
	inside := false
	for i, c := range list {
		switch {
		case c == '[' || c == ']':
			inside = c == '['
		case c == ',' && !inside:
			return list[:i], list[i+1:]
		}
	}
	return list, ""
}

func expandTerm(term string, most int) ([]lifecycle.NodeName, error) {
	if term == "" {
		return nil, errors.New("a name is empty")
	}
	names, length := []lifecycle.NodeName{""}, 0
	for term != "" {
		literal, after, hasRange := strings.Cut(term, "[")
		ranges, rest, closed := strings.Cut(after, "]")
		if strings.Contains(literal, "]") || hasRange != closed {
			return nil, errors.New("its brackets don't match")
		}
		numbers := []string{""}
		if hasRange {
			var err error
			numbers, err = expandRanges(ranges)
			if err != nil {
				return nil, err
			}
		}
		if len(names)*len(numbers) > most {
			return nil, errTooMany
		}
		length += len(literal) + len(slices.MaxFunc(numbers, func(a, b string) int { return len(a) - len(b) }))
		if length > MaxNameLength {
			return nil, errTooLong
		}
		longer := make([]lifecycle.NodeName, 0, len(names)*len(numbers))
		for _, name := range names {
			for _, number := range numbers {
				longer = append(longer, name+lifecycle.NodeName(literal+number))
			}
		}
		names, term = longer, rest
	}
	return names, nil
}

func expandRanges(ranges string) ([]string, error) {
	var numbers []string
	for span := range strings.SplitSeq(ranges, ",") {
		from, to, isSpan := strings.Cut(span, "-")
		if !isSpan {
			to = from
		}
		first, errFirst := strconv.ParseUint(from, 10, 32)
		last, errLast := strconv.ParseUint(to, 10, 32)
		if errFirst != nil || errLast != nil || last < first {
			return nil, fmt.Errorf("%.20q is no number or rising range", span)
		}
		if len(from) > MaxNameLength {
			return nil, errTooLong
		}
		if last-first+uint64(len(numbers)) >= MaxNames {
			return nil, errTooMany
		}
		for n := first; n <= last; n++ {
			digits := strconv.FormatUint(n, 10)
			numbers = append(numbers, strings.Repeat("0", max(0, len(from)-len(digits)))+digits)
		}
	}
	return numbers, nil
}
