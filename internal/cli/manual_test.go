package cli

import (
	"io"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/nodewake/nodewake/internal/sim/manual"
)

// This covers the commands that the end-to-end tests can't run, and those within sentences.
func TestTheManualNamesOnlyCommandsAndFlagsThatExist(t *testing.T) {
	pages, err := manual.Read("../..")
	if err != nil {
		t.Fatal(err)
	}
	root := newRoot(t.Context(), io.Discard, io.Discard)
	addCompletion(root)
	root.InitDefaultHelpCmd()
	call, found := regexp.MustCompile(`(?:^|[|;&(] *|sudo +)(?:bin/)?nodewake +([a-z][^|;&#>)]*)`), 0
	for _, page := range pages {
		for _, match := range call.FindAllStringSubmatch(strings.Join(page.Commands(), " ; "), -1) {
			found++
			cmd, args, err := root.Find(strings.Fields(match[1]))
			namesSubcommand := cmd.HasSubCommands() && len(args) > 0 && unicode.IsLower(rune(args[0][0]))
			if err != nil || namesSubcommand {
				t.Errorf("%s: nodewake %s: there is no such command", page.Path, match[1])
				continue
			}
			cmd.InitDefaultHelpFlag()
			for _, arg := range args {
				name, isFlag := strings.CutPrefix(arg, "--")
				name, _, _ = strings.Cut(name, "=")
				if isFlag && name != "" && !cmd.DisableFlagParsing && cmd.Flag(name) == nil {
					t.Errorf("%s: nodewake %s: there is no flag --%s", page.Path, match[1], name)
				}
			}
		}
	}
	if found == 0 {
		t.Error("no page calls nodewake")
	}
}
