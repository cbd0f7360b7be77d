package slurm

import (
	"strings"
	"time"
)

// Dependency is what a pending job has yet to wait for.
type Dependency struct {
	Conditions []Condition
	// Any says that one condition is enough.
	Any bool
}

// Condition is one part of a dependency.
type Condition struct {
	Kind ConditionKind
	// Job is a job's number, a task such as 7_3, or all of an array's tasks, as 7_*.
	Job string
	// Delay goes with AfterStart.
	Delay time.Duration
}

// ConditionKind is the event that fulfils a condition.
type ConditionKind string

// The kinds.
const (
	AfterEnd   ConditionKind = "end"
	AfterStart ConditionKind = "start"
	// AfterNamesakes is a singleton's wait for its user's earlier jobs of the same name.
	AfterNamesakes ConditionKind = "namesakes"
	// AfterOther is a failure, which nobody expects, and any kind that isn't known.
	AfterOther ConditionKind = "other"
)

// ParseDependency reads squeue's field, such as "afterok:7_*(unfulfilled)?after:9+5(unfulfilled)".
func ParseDependency(text string) Dependency {
	d := Dependency{Any: strings.Contains(text, "?")}
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '?' }) {
		item, unfulfilled := strings.CutSuffix(item, "(unfulfilled)")
		word, target, _ := strings.Cut(item, ":")
		job, minutes, _ := strings.Cut(target, "+")
		c := Condition{Kind: AfterOther, Job: job, Delay: time.Duration(number(minutes)) * time.Minute}
		switch {
		case !unfulfilled:
		case word == "afterok", word == "afterany", word == "aftercorr", word == "afterburstbuffer":
			c.Kind = AfterEnd
		case word == "after":
			c.Kind = AfterStart
		case word == "singleton":
			c.Kind = AfterNamesakes
		}
		d.Conditions = append(d.Conditions, c)
	}
	return d
}
