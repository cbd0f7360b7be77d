// Package conffile reads slurm.conf and gres.conf as Slurm does, and keeps the
// position of each value so that it can be changed without touching the rest.
package conffile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const blanks = " \t\r\n\v\f"

// Pair is one Key=value.
type Pair struct {
	Key, Value string
	// Start, ValueStart and End are offsets in the file. The value's quotes are within them.
	Start, ValueStart, End int
}

// Is compares keys, in which case doesn't matter.
func (p Pair) Is(key string) bool { return strings.EqualFold(p.Key, key) }

// Line is a line that has settings or an Include, together with its continuation lines.
type Line struct {
	Path   string
	Number int
	// Start and End are offsets in the file, and include the line break.
	Start, End int
	// Include is the name that an Include line gives.
	Include string
	Pairs   []Pair
}

// Place is file:line, for a message.
func (l Line) Place() string { return fmt.Sprintf("%s:%d", l.Path, l.Number) }

// Get returns the line's value for a key, or "".
func (l Line) Get(key string) (value string) {
	for _, p := range l.Pairs {
		if p.Is(key) {
			value = p.Value
		}
	}
	return value
}

// Int returns the line's value for a key, or 0 if that isn't a number.
func (l Line) Int(key string) int {
	n, _ := strconv.Atoi(l.Get(key))
	return n
}

// Globals leaves out the pairs that describe a node or a partition, which share some keys with the cluster.
func (l Line) Globals() []Pair {
	for i, p := range l.Pairs {
		if slices.ContainsFunc([]string{"NodeName", "PartitionName", "NodeSet", "DownNodes", "FrontendName"}, p.Is) {
			return l.Pairs[:i]
		}
	}
	return l.Pairs
}

// Parse reads one file's text, and doesn't follow its includes. It skips what it
// can't parse, which is left for Slurm to refuse.
func Parse(path, text string) []Line {
	var lines []Line
	var j joined
	line, offset, number := Line{Path: path, Number: 1}, 0, 0
	for physical := range strings.Lines(text) {
		continues := j.add(physical, offset)
		offset, number = offset+len(physical), number+1
		if continues && offset < len(text) {
			continue
		}
		line.End = offset
		line.Include = j.include()
		if line.Include == "" {
			line.Pairs = j.pairs()
		}
		if line.Include != "" || len(line.Pairs) > 0 {
			lines = append(lines, line)
		}
		line, j = Line{Path: path, Number: number + 1, Start: offset}, joined{j.text[:0], j.from[:0]}
	}
	return lines
}

// joined is a line without comments, escapes and continuations. It knows where each byte came from.
type joined struct {
	text []byte
	from []int
}

func (j *joined) add(physical string, offset int) (continues bool) {
	for i := 0; i < len(physical) && physical[i] != '#'; i++ {
		if physical[i] == '\\' {
			i++
			rest := strings.TrimLeft(physical[i:], blanks)
			beforeComment := strings.HasPrefix(rest, "#") && physical[i] != '#'
			if rest == "" || beforeComment {
				return true
			}
		}
		j.text, j.from = append(j.text, physical[i]), append(j.from, offset+i)
	}
	return false
}

func (j *joined) include() string {
	if words := strings.Fields(string(j.text)); len(words) > 1 && strings.EqualFold(words[0], "include") {
		return words[1]
	}
	return ""
}

func (j *joined) pairs() (pairs []Pair) {
	text := string(j.text)
	skipBlanks := func(i int) int { return len(text) - len(strings.TrimLeft(text[i:], blanks)) }
	for start := skipBlanks(0); ; start = skipBlanks(start) {
		key, _, found := strings.Cut(text[start:], "=")
		if !found {
			return pairs
		}
		from := skipBlanks(start + len(key) + 1)
		value, length := cutValue(text[from:])
		if length == 0 {
			return pairs
		}
		pairs = append(pairs, Pair{strings.TrimRight(key, blanks), value, j.from[start], j.from[from], j.from[from+length-1] + 1})
		start = from + length
	}
}

func cutValue(text string) (value string, length int) {
	if inner, quoted := strings.CutPrefix(text, `"`); quoted {
		if value, _, closed := strings.Cut(inner, `"`); closed {
			return value, len(value) + 2
		}
	}
	if end := strings.IndexAny(text, blanks); end >= 0 {
		text = text[:end]
	}
	return text, len(text)
}
