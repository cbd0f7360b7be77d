// Command nodewake-hook is `nodewake hook` alone. It starts in a millisecond or
// two and stays small, which counts when slurmctld runs it for every job.
package main

import (
	"os"

	"github.com/nodewake/nodewake/internal/head/hook"
	"github.com/nodewake/nodewake/internal/version"
)

func main() {
	if version.Answer("nodewake-hook", os.Args[1:], os.Stdout) {
		return
	}
	os.Exit(hook.Main(os.Args[1:], os.Getenv, os.Stdout, os.Stderr))
}
