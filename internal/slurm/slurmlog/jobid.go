package slurmlog

import (
	"strconv"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

// jobID is a job, an array's task or a heterogeneous job's component.
type jobID struct {
	number, part uint32
	// separator is '_' before a task, '+' before a component, and else 0.
	separator uint32
}

// parseJobID reads "7", "7_3" or "7+1", and ignores the "(10)" that may follow.
func parseJobID(b []byte) (id jobID, ok bool) {
	number, rest, ok := cutNumber(b)
	id.number = uint32(number)
	if ok && (hasPrefix(rest, "_") || hasPrefix(rest, "+")) {
		id.separator = uint32(rest[0])
		number, _, ok = cutNumber(rest[1:])
		id.part = uint32(number)
	}
	return id, ok
}

// printed is the id as squeue shows it.
func (id jobID) printed() lifecycle.JobID {
	text := strconv.AppendUint(nil, uint64(id.number), 10)
	if id.separator != 0 {
		text = strconv.AppendUint(append(text, byte(id.separator)), uint64(id.part), 10)
	}
	return lifecycle.JobID(text)
}
