package hostlist

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

// numbered is a name split before its last number, which is -1 if it has none.
type numbered struct {
	prefix string
	number int
}

// split leaves a number's leading zeros in the prefix, so that a range needs no padding.
func split(name lifecycle.NodeName) numbered {
	digits := strings.TrimLeft(string(name[len(strings.TrimRight(string(name), "0123456789")):]), "0")
	number, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		return numbered{string(name), -1}
	}
	return numbered{strings.TrimSuffix(string(name), digits), int(number)}
}

// Compress turns a3, a1, a2 and b into "a[1-3],b". The same set of names always gives the same list.
func Compress(names []lifecycle.NodeName) string {
	all := make([]numbered, len(names))
	for i, name := range names {
		all[i] = split(name)
	}
	slices.SortFunc(all, func(a, b numbered) int { return cmp.Or(strings.Compare(a.prefix, b.prefix), a.number-b.number) })
	var terms []string
	for rest := slices.Compact(all); len(rest) > 0; {
		first := rest[0]
		if first.number < 0 {
			terms, rest = append(terms, first.prefix), rest[1:]
			continue
		}
		end := slices.IndexFunc(rest, func(n numbered) bool { return n.prefix != first.prefix })
		if end < 0 {
			end = len(rest)
		}
		terms, rest = append(terms, first.prefix+ranges(rest[:end])), rest[end:]
	}
	return strings.Join(terms, ",")
}

func ranges(sorted []numbered) string {
	if len(sorted) == 1 {
		return strconv.Itoa(sorted[0].number)
	}
	numbers := make([]int, len(sorted))
	for i, n := range sorted {
		numbers[i] = n.number
	}
	return Brackets(numbers)
}

// Brackets turns 3, 1, 2 and 5 into "[1-3,5]".
func Brackets(numbers []int) string {
	var spans []string
	for rest := slices.Sorted(slices.Values(numbers)); len(rest) > 0; {
		span, run := strconv.Itoa(rest[0]), 1
		for run < len(rest) && rest[run] == rest[0]+run {
			run++
		}
		if run > 1 {
			span += "-" + strconv.Itoa(rest[run-1])
		}
		spans, rest = append(spans, span), rest[run:]
	}
	return "[" + strings.Join(spans, ",") + "]"
}
