// Package doctor has what the head node's and the cloud's checks of `nodewake doctor` share: findings, a
// runner that keeps one check's failure from hiding the others, and the messages between the command and its
// Lambda function.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nodewake/nodewake/internal/text"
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

// Finding is one result of a check.
type Finding struct {
	Check   string `json:"check"`
	Status  Status `json:"status"`
	Message string `json:"message"`
	// Fix comes with every warning and failure.
	Fix string `json:"fix,omitempty"`
}

// Findings collects the findings of one check.
type Findings []Finding

// Fail adds a problem that keeps nodes from working.
func (f *Findings) Fail(message, fix string) { f.add(Failed, message, fix) }

// Warn adds a problem that costs time or money, or will fail only at scale.
func (f *Findings) Warn(message, fix string) { f.add(Warned, message, fix) }

// Skip says what wasn't checked, and why.
func (f *Findings) Skip(message string) { f.add(Skipped, message, "") }

// Pass says what is in order, unless the check has found a problem.
func (f *Findings) Pass(message string) {
	if !slices.ContainsFunc(*f, func(found Finding) bool { return found.Status == Failed || found.Status == Warned }) {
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

// Run runs checks concurrently, and returns their findings in order. It returns within the limit even if a
// check ignores its context, as a read from a dead NFS server does.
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
	plain := make([]string, len(names))
	for i, name := range names {
		plain[i] = string(name)
	}
	return text.List(plain, 4)
}
