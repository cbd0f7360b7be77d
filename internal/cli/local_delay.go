package cli

import "github.com/spf13/cobra"

func newLocalDelay() *cobra.Command {
	return &cobra.Command{Use: "delay", Hidden: true}
}
