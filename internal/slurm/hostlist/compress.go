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
	var list []string
	for first := 0; first < len(sorted); first++ {
		last := first
		for last+1 < len(sorted) && sorted[last+1].number == sorted[last].number+1 {
			last++
		}
		item := strconv.Itoa(sorted[first].number)
		if last > first {
			item += "-" + strconv.Itoa(sorted[last].number)
		}
		list, first = append(list, item), last
	}
	return "[" + strings.Join(list, ",") + "]"
}
