// Package doctortest compares findings with those that a test expects.
package doctortest

import (
	"slices"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/admin/doctor"
)

// Want takes each expected finding as "check status text", where its message or
// fix has the text. No other may be a warning or a failure, and only those have a fix.
func Want(t testing.TB, findings []doctor.Finding, wanted ...string) {
	t.Helper()
	matches := func(f doctor.Finding, want string) bool {
		text, ok := strings.CutPrefix(want, f.Check+" "+string(f.Status)+" ")
		return ok && strings.Contains(f.Message+"\n"+f.Fix, text)
	}
	for _, want := range wanted {
		if !slices.ContainsFunc(findings, func(f doctor.Finding) bool { return matches(f, want) }) {
			t.Errorf("no finding %q among %+v", want, findings)
		}
	}
	for _, f := range findings {
		bad := f.Status == doctor.Failed || f.Status == doctor.Warned
		if bad != (f.Fix != "") {
			t.Errorf("%+v: want a fix with each failure and warning, and with nothing else", f)
		}
		if bad && !slices.ContainsFunc(wanted, func(want string) bool { return matches(f, want) }) {
			t.Errorf("unexpected: %+v", f)
		}
	}
}
