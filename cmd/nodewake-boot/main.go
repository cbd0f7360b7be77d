// Command nodewake-boot is `nodewake boot` alone: a small file for a node to
// load from a disk that is still cold.
package main

import (
	"context"
	"os"

	"github.com/nodewake/nodewake/internal/node/boot"
	"github.com/nodewake/nodewake/internal/version"
)

func main() {
	if version.Answer("nodewake-boot", os.Args[1:], os.Stdout) {
		return
	}
	os.Exit(boot.Main(context.Background(), os.Args[1:], os.Stderr))
}
