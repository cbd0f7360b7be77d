package slurm

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

const (
	fieldIndent = "   "
	// reasonIndent starts each line of a reason but the first.
	reasonIndent = fieldIndent + "       "
)

// parseNodes reads the form with several lines a node, in which free text
// starts a line of its own and comes after every field that we read.
func parseNodes(out string) ([]Node, error) {
	lines := strings.Split(out, "\n")
	var starts []int
	for i := range lines {
		if startsRecord(lines, i) {
			starts = append(starts, i)
		}
	}
	if len(starts) == 0 && strings.Contains(out, "NodeName=") {
		return nil, fmt.Errorf("scontrol shows nodes in a form that this version can't read: %.200q", out)
	}
	nodes := make([]Node, len(starts))
	end := len(lines)
	for i := len(starts) - 1; i >= 0; i-- {
		nodes[i], end = parseNode(lines[starts[i]:end]), starts[i]
		if len(nodes[i].Flags) == 0 {
			return nil, fmt.Errorf("scontrol shows no State for node %s", nodes[i].Name)
		}
	}
	return nodes, nil
}

// startsRecord looks at the next line too, because scontrol prints a
// comment's further lines as they are, and one may begin as a record does.
func startsRecord(lines []string, i int) bool {
	return strings.HasPrefix(lines[i], "NodeName=") && i+1 < len(lines) && strings.HasPrefix(lines[i+1], fieldIndent+"CPUAlloc=")
}

func parseNode(lines []string) Node {
	name, _, _ := strings.Cut(strings.TrimPrefix(lines[0], "NodeName="), " ")
	n := Node{Name: lifecycle.NodeName(strings.Clone(name))} // A substring would keep the whole output in memory.
	for i, line := range lines[1:] {
		if more, ok := strings.CutPrefix(line, reasonIndent); ok && n.Reason != "" {
			n.Reason += "\n" + more
			continue
		}
		switch key, text, _ := strings.Cut(strings.TrimPrefix(line, fieldIndent), "="); key {
		case "CPUAlloc", "NodeAddr", "RealMemory", "State", "BootTime", "LastBusyTime":
			for field := range strings.FieldsSeq(line) {
				name, value, _ := strings.Cut(field, "=")
				n.readField(name, value)
			}
		case "NextState":
			n.DownAfterReboot = strings.HasPrefix(text, string(Down))
		case "CfgTRES":
			n.Size.GPUs = gpusIn(text)
		case "AllocTRES":
			n.Load.GPUs = gpusIn(text)
		case "Reason":
			n.readReason(text)
		case "Comment":
			n.Comment, n.Extra = strings.Clone(text), extraIn(lines[i+2:])
			return n // Any line from here on may be free text.
		case "Extra":
			n.Extra = strings.Clone(text)
			return n
		}
	}
	return n
}

// extraIn finds the Extra field among the lines that follow a comment's first.
func extraIn(lines []string) string {
	for _, line := range lines {
		if text, found := strings.CutPrefix(line, fieldIndent+"Extra="); found {
			return strings.Clone(text)
		}
	}
	return ""
}

// withoutBlank takes blankReason away, and leaves any reason that Slurm has appended to it.
func withoutBlank(reason string) string {
	if reason == blankReason {
		return ""
	}
	return strings.TrimPrefix(reason, blankReason+" : ")
}

// readReason takes off the end that says who set the reason, and when.
func (n *Node) readReason(text string) {
	var setAt time.Time
	if by := strings.LastIndex(text, " ["); by >= 0 && strings.HasSuffix(text, "]") {
		_, at, _ := strings.Cut(text[by:len(text)-1], "@")
		text, setAt = text[:by], seconds(at)
	}
	n.Reason = strings.Clone(withoutBlank(text))
	if n.Has(Rebooting) && strings.HasSuffix(text, "reboot issued") {
		n.RebootIssuedAt = setAt
	}
	if n.Has(Down) && strings.HasSuffix(text, "reboot issued : reboot timed out") {
		n.RebootTimedOutAt = setAt
	}
}

func (n *Node) readField(name, value string) {
	switch name {
	case "CPUAlloc":
		n.InUse, n.Load.CPUs = n.InUse || value != "0", number(value)
	case "AllocMem":
		n.InUse, n.Load.MemoryMiB = n.InUse || value != "0", number(value)
	case "CPUTot":
		n.Size.CPUs = number(value)
	case "RealMemory":
		n.Size.MemoryMiB = number(value)
	case "State":
		for word := range strings.SplitSeq(strings.Clone(value), "+") {
			n.Flags = append(n.Flags, Flag(word))
		}
	case "NodeAddr":
		n.Address = strings.Clone(value)
	case "BootTime":
		n.BootedAt = seconds(value)
	case "SlurmdStartTime":
		n.SlurmdStartedAt = seconds(value)
	case "LastBusyTime":
		n.LastBusyAt = seconds(value)
	case "ResumeAfterTime":
		n.ResumeAt = seconds(value)
	}
}

// gpusIn reads a list of TRES, which has GPUs only where AccountingStorageTRES names them.
func gpusIn(tres string) int {
	_, rest, _ := strings.Cut(tres, "gres/gpu=")
	count, _, _ := strings.Cut(rest, ",")
	return number(count)
}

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
