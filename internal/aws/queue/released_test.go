package queue

import (
	"testing"

	"github.com/nodewake/nodewake/internal/sim/fixture"
)

func TestReleasedInstructionsOpenWhole(t *testing.T) {
	fixture.Each(t, "messages/instructions*", func(t *testing.T, _ string, stored []byte) {
		message, err := read(string(stored))
		fixture.Must(t, err)
		fixture.WantWhole(t, stored, message)
	})
}
