package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// maxProblems bounds the work spent on a file that is no policy at all.
const maxProblems = 200

// Problem is one thing wrong with a policy file.
type Problem struct {
	File string `json:"file"`
	// Line and Column count from 1, and are 0 for a file that can't be opened.
	// Columns are characters, not bytes.
	Line   int `json:"line"`
	Column int `json:"column"`
	// Path leads to the field, as in "pools[1].max_nodes". It is empty for a
	// problem with the file as a whole.
	Path string `json:"path,omitempty"`
	// Message says what is wrong and how to fix it.
	Message string `json:"message"`
	// UnknownType is set to a type's name if the problem is that the catalogue lacks it.
	UnknownType string `json:"-"`
	// Unsupported is set if the problem is that one named type can't do what its pool asks.
	Unsupported *UnsupportedError `json:"-"`
}

// UnsupportedError is an instance type that can't do what its pool asks of it.
type UnsupportedError struct {
	InstanceType string
	// Cannot completes "r7a.large can't ...".
	Cannot string
}

func (e *UnsupportedError) Error() string { return e.InstanceType + " can't " + e.Cannot }

// String gives the form that editors and compilers use.
func (p Problem) String() string {
	where := p.File
	if p.Line > 0 {
		where += fmt.Sprintf(":%d:%d", p.Line, p.Column)
	}
	if p.Path != "" {
		where += ": " + p.Path
	}
	return where + ": " + p.Message
}

// Problems is all that Read found wrong, in order of file and position.
type Problems []Problem

// Error gives one line per problem.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// fail records a problem, and returns it so that the caller can add its cause.
func (r *reader) fail(at place, format string, args ...any) *Problem {
	if r.stopped {
		return &Problem{}
	}
	p := Problem{File: r.file, Line: at.Line, Column: at.Column, Path: at.Path, Message: fmt.Sprintf(format, args...)}
	if len(r.problems) == maxProblems {
		p.Path, p.Message = "", fmt.Sprintf("gave up after %d problems; fix those and run again", maxProblems)
		r.stopped = true
	}
	r.problems = append(r.problems, p)
	return &r.problems[len(r.problems)-1]
}

// stop records a problem that makes reading on pointless.
func (r *reader) stop(at place, format string, args ...any) {
	at.Path = ""
	r.fail(at, format, args...)
	r.stopped = true
}

func (r *reader) sortedProblems() Problems {
	slices.SortStableFunc(r.problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	return r.problems
}
