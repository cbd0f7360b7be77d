package plan

import (
	"testing"

	"github.com/nodewake/nodewake/internal/schema/record"
)

func TestEveryCauseIsWellFormed(t *testing.T) {
	taken := map[record.Cause]bool{record.NoCause: true, record.UnnamedCause: true}
	for _, c := range causes() {
		if taken[c.name] {
			t.Errorf("the name %q is taken", c.name)
		}
		taken[c.name] = true
		if c.name != launchRefused && (c.check == nil || c.during == nil) {
			t.Errorf("%s is never checked", c.name)
		}
	}
}
