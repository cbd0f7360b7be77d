// Package version says which release of nodewake this program is.
package version

import "runtime/debug"

// stamped is set by the release build.
var stamped string

// String is the release, such as "v1.2.0", or "devel" for a build from a checkout.
func String() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
