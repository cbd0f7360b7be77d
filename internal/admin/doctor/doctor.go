// Package doctor is what the two halves of `nodewake doctor` share: findings,
// a way to run checks so that none can hide another, and the messages between
// the command and its function.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// Status is how a check came out.
type Status string

// The statuses. Only Failed fails the command.
const (
	Passed  Status = "ok"
	Warned  Status = "warning"
	Failed  Status = "failed"
	Skipped Status = "skipped"
)

// Finding is one thing that a check has to say.
type Finding struct {
	Check   string `json:"check"`
	Status  Status `json:"status"`
	Message string `json:"message"`
	// Fix comes with every warning and failure.
	Fix string `json:"fix,omitempty"`
}

// Findings collects those of one check.
type Findings []Finding

// Fail adds what keeps nodes from working.
func (f *Findings) Fail(message, fix string) { f.add(Failed, message, fix) }

// Warn adds what costs time or money, or will fail only at some size.
func (f *Findings) Warn(message, fix string) { f.add(Warned, message, fix) }

// Skip adds what wasn't looked at, and why.
func (f *Findings) Skip(message string) { f.add(Skipped, message, "") }

// Pass says what is in order, unless something was found that isn't.
func (f *Findings) Pass(message string) {
	if !slices.ContainsFunc(*f, func(found Finding) bool { return found.Fix != "" }) {
		f.add(Passed, message, "")
	}
}

func (f *Findings) add(status Status, message, fix string) {
	if found := (Finding{Status: status, Message: message, Fix: fix}); !slices.Contains(*f, found) {
		*f = append(*f, found)
	}
}

// Check looks at one part. It returns an error if it couldn't finish.
type Check struct {
	Name string
	Run  func(context.Context, *Findings) error
	// IfStuck is the fix for a check that couldn't finish.
	IfStuck string
}

// Run runs checks side by side, and gives their findings in their order. It
// returns within the limit even if one ignores its context, as a read from a
// dead NFS server does.
func Run(ctx context.Context, limit time.Duration, checks []Check) []Finding {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	results := make([][]Finding, len(checks))
	var all sync.WaitGroup
	for i, check := range checks {
		all.Go(func() {
			done := make(chan Findings, 1)
			go func() { done <- check.run(ctx) }()
			var found Findings
			select {
			case found = <-done:
			case <-ctx.Done():
				found.Fail(fmt.Sprintf("the check gave no answer within %s", limit), check.IfStuck)
			}
			for j := range found {
				found[j].Check = check.Name
			}
			results[i] = found
		})
	}
	all.Wait()
	return slices.Concat(results...)
}

func (c Check) run(ctx context.Context) (found Findings) {
	defer func() {
		if cause := recover(); cause != nil {
			found.Fail(fmt.Sprint("the check crashed: ", cause), "report this as a bug in nodewake")
		}
	}()
	if err := c.Run(ctx, &found); err != nil {
		found.Fail("the check couldn't finish: "+err.Error(), c.IfStuck)
	}
	return found
}

// Some lists the first few names, and counts the rest.
func Some[T ~string](names []T) string {
	const most = 4
	var words []string
	for _, name := range names[:min(len(names), most)] {
		words = append(words, string(name))
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(words, ", "), len(names)-most)
	}
	return strings.Join(words, ", ")
}
