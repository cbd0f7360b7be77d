// Command nodewake-agent is `nodewake agent` alone, so that the daemon that root
// runs has none of local mode's emulators in it.
package main

import (
	"context"
	"os"

	"github.com/nodewake/nodewake/internal/command"
	"github.com/nodewake/nodewake/internal/head/daemon"
)

func main() {
	os.Exit(command.Execute(context.Background(), command.Root(daemon.NewCommand("nodewake-agent", command.Connect))))
}
