// Package cli is the nodewake command line. A file has one command, or a few that belong together.
package cli

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/command"
	"github.com/nodewake/nodewake/internal/head/daemon"
	"github.com/nodewake/nodewake/internal/head/hook"
	"github.com/nodewake/nodewake/internal/node/boot"
	"github.com/nodewake/nodewake/internal/text"
)

// Run runs one command and returns the exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRoot(ctx, stdout, stderr)
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	addCompletion(root)
	return command.Execute(ctx, root)
}

func newRoot(ctx context.Context, stdout, stderr io.Writer) *cobra.Command {
	return command.Root(group("nodewake", "An event-driven autoscaler for Slurm on AWS",
		group("policy", "Check and apply partition policies", newPolicyValidate(), newPolicyRender(), newPolicyPlan(), newPolicyPush(),
			newPolicyGet(), newPolicyHistory(), newPolicyRollback(), newPolicyDelete(), newPolicyImport()),
		newResize(), newPause(), newUnpause(), newKeep(), newRecycle(), newDeadLetters(),
		newStatus(), newWhy(), newMetrics(), newStartup(), newCost(), newSimulate(), newInstall(), newUninstall(), newDoctor(),
		newLocal(), daemon.NewCommand("agent", connect),
		slimProgram("hook", "Run as one of slurmctld's hooks", func(args []string) int { return hook.Main(args, os.Getenv, stdout, stderr) }),
		slimProgram("boot", "Turn this EC2 instance into a node", func(args []string) int { return boot.Main(ctx, args, stderr) }),
	))
}

// slimProgram is a command that parses its own flags, because it is also a program of its own that has no cobra.
func slimProgram(use, short string, main func(args []string) int) *cobra.Command {
	return &cobra.Command{
		Use:                use,
		Short:              short,
		DisableFlagParsing: true,
		RunE:               func(_ *cobra.Command, args []string) error { return command.ExitStatus(main(args)) },
	}
}

// addCompletion adds cobra's command, as a group that refuses an unknown shell.
// It must follow SetOut, because cobra binds the scripts to the output it finds.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.Args, completion.RunE = root.Args, root.RunE
	}
}

// group makes a command that only has subcommands. Left to itself, cobra answers
// an unknown subcommand of a group with help and a status of 0.
func group(use, short string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use:   use,
		Short: short,
		Args:  cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				fmt.Fprint(cmd.ErrOrStderr(), cmd.UsageString())
				return command.ExitUsage
			}
			var names []string
			for _, child := range cmd.Commands() {
				if child.IsAvailableCommand() {
					names = append(names, child.Name())
				}
			}
			if near := text.Nearest(args[0], names); near != "" {
				return command.Usagef("unknown command %q; did you mean %q?", args[0], near)
			}
			return command.Usagef("unknown command %q", args[0])
		},
	}
	cmd.AddCommand(children...)
	return cmd
}
