package reconcile_test

import (
	"testing"

	"github.com/nodewake/nodewake/shared/catalog"
)

// A busy account starts thousands of instances at once, and shares EC2's rate limits with the cluster.
func TestAnEventAboutAnotherInstanceCostsOneRead(t *testing.T) {
	for _, command := range []string{"ec2 says i-99 pending", "ec2 says i-99 running", "ec2 says i-99 terminated", "ec2 warns i-99"} {
		s := newStage(t, catalog.Builtin())
		began := s.now
		if story := s.play(command); len(story) > 0 || s.calls != 1 || !s.now.Equal(began) {
			t.Errorf("%s: %d calls in %s, and %q; want one call, no wait and no action", command, s.calls, s.now.Sub(began), story)
		}
	}
}
