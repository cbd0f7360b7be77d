package slurmlog_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

func TestFailuresHaveTheFirstReason(t *testing.T) {
	for _, s := range storiesIn(t, "testdata/failures.txtar") {
		t.Run(s.name, func(t *testing.T) {
			var got []string
			for _, l := range read(t, s.log).Lifecycles {
				line := fmt.Sprintf("%s job=%s %s", l.Node, cmp.Or(l.Job, "none"), l.Outcome)
				if l.Outcome == lifecycle.Failed {
					line += fmt.Sprintf(" at %s: %s", l.ReleasedAt.Format("15:04:05"), l.Reason)
				}
				got = append(got, line)
			}
			same(t, s.want, strings.Join(got, "\n"))
		})
	}
}
