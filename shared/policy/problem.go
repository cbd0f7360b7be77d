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
}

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

// fail records a problem.
func (r *reader) fail(at place, format string, args ...any) {
	if r.stopped {
		return
	}
	p := Problem{File: r.file, Line: at.Line, Column: at.Column, Path: at.Path, Message: fmt.Sprintf(format, args...)}
	if len(r.problems) == maxProblems {
		p.Path, p.Message = "", fmt.Sprintf("gave up after %d problems; fix those and run again", maxProblems)
		r.stopped = true
	}
	r.problems = append(r.problems, p)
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
