package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/command"
	"github.com/nodewake/nodewake/internal/head/hook"
	"github.com/nodewake/nodewake/internal/node/boot"
)

// The hook and the boot program parse their own flags, because their slim programs have no cobra.

func newHook() *cobra.Command {
	return &cobra.Command{
		Use:                "hook",
		Short:              "Run as one of slurmctld's hooks",
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			return command.ExitStatus(hook.Main(args, os.Getenv, cmd.OutOrStdout(), cmd.ErrOrStderr()))
		},
	}
}

func newBoot() *cobra.Command {
	return &cobra.Command{
		Use:                "boot",
		Short:              "Turn this EC2 instance into a node",
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			return command.ExitStatus(boot.Main(cmd.Context(), args, cmd.ErrOrStderr()))
		},
	}
}
