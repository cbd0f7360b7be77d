package noderules

import (
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/sim/fixture"
)

func TestReleasedNodeCommentOpensWhole(t *testing.T) {
	stored := strings.TrimSpace(string(fixture.Read(t, "head-node/node-comment.txt")))
	wake, instance := readComment(stored)
	if wake == "" || instance == "" || comment(wake, instance) != stored {
		t.Errorf("read %q as wake %q and instance %q", stored, wake, instance)
	}
}
