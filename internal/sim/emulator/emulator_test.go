package emulator_test

import (
	"net"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/sim/emulator"
)

// What it serves once started is tested in internal/aws/contract.
func TestStartRefusesAnAddressThatEventsWouldNotGoTo(t *testing.T) {
	front, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer front.Close()
	t.Setenv("KUMO_HOST", "127.0.0.1")
	t.Setenv("KUMO_PORT", "")
	if _, err := emulator.Start(front.Addr()); err == nil || !strings.Contains(err.Error(), "KUMO_PORT") {
		t.Errorf("got error %v, want one about KUMO_PORT", err)
	}
}
