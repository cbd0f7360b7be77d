// Package version says which release of nodewake this program is.
package version

import (
	"fmt"
	"io"
	"runtime/debug"
)

// stamped is set by the release build.
var stamped string //nolint:gochecknoglobals // The linker can set only a global.

// String is the release, such as "v1.2.0". A build from a checkout has the
// pseudo-version that Go gave it, or else "devel".
func String() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

// Answer prints a slim program's name and release if that is all that its
// arguments ask for, and says whether it did.
func Answer(program string, args []string, stdout io.Writer) bool {
	asked := len(args) == 1 && (args[0] == "--version" || args[0] == "-version")
	if asked {
		fmt.Fprintln(stdout, program, String())
	}
	return asked
}
