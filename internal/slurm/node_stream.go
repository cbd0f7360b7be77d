package slurm

import (
	"bytes"
	"cmp"
)

// nodeStream parses scontrol's nodes as they come, since 10,000 of them are 10 MB of text.
type nodeStream struct {
	// rest starts with a record that may not be whole yet.
	rest  []byte
	nodes []Node
	err   error
}

func (s *nodeStream) Write(data []byte) (int, error) {
	s.rest = append(s.rest, data...)
	// If this misses the start of a record, a later call parses it.
	if start := bytes.LastIndex(s.rest, []byte("\nNodeName=")) + 1; start > 0 {
		if _, next, _ := bytes.Cut(s.rest[start:], []byte("\n")); bytes.HasPrefix(next, []byte(fieldIndent+"CPUAlloc=")) {
			s.parse(start)
		}
	}
	return len(data), nil
}

func (s *nodeStream) String() string { return string(s.rest) }

func (s *nodeStream) parse(length int) {
	nodes, err := parseNodes(string(s.rest[:length]))
	s.nodes, s.err = append(s.nodes, nodes...), cmp.Or(s.err, err)
	s.rest = s.rest[:copy(s.rest, s.rest[length:])]
}
