package cli_test

import (
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/cli"
	"github.com/nodewake/nodewake/internal/sim/fixture"
)

// A package's upgrade restarts the agent with the unit that an earlier release wrote.
func TestReleasedUnitsHaveKnownFlags(t *testing.T) {
	check := func(t *testing.T, _ string, unit []byte) {
		command := regexp.MustCompile(`(?m)^ExecStart\w*=\S+ (.*)`).FindStringSubmatch(string(unit))[1]
		args := regexp.MustCompile(`"[^"]*"|\S+`).FindAllString(command, -1)
		for i, arg := range args {
			args[i] = strings.Trim(arg, `"`)
		}
		var said strings.Builder
		if exit := cli.Run(t.Context(), append(args, "--help"), nil, io.Discard, &said); exit != 0 {
			t.Errorf("%q: exit status %d: %s", args, exit, &said)
		}
	}
	fixture.Each(t, "head-node/install/*/*.service", check)
	fixture.Each(t, "head-node/install/*/*.conf", check)
}
