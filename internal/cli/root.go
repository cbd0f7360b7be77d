// Package cli is the nodewake command line. Each command has a file named after it.
package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/command"
	"github.com/nodewake/nodewake/internal/head/daemon"
)

// Run runs one command and returns the exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRoot()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	addCompletion(root)
	return command.Execute(ctx, root)
}

func newRoot() *cobra.Command {
	root := command.Root(group("nodewake", "An event-driven autoscaler for Slurm on AWS"))
	root.AddCommand(
		group("policy", "Check and apply partition policies", newPolicyValidate(), newPolicyRender(), newPolicyPlan(), newPolicyPush(),
			newPolicyGet(), newPolicyHistory(), newPolicyRollback(), newPolicyDelete(), newPolicyImport()),
		newResize(), newPause(), newUnpause(), newRecycle(), newDeadLetters(),
		newStatus(), newStartup(), newCost(), newSimulate(), newInstall(), newUninstall(), newDoctor(),
		newLocal(), daemon.NewCommand("agent", connect), newHook(), newBoot(),
	)
	return root
}

// addCompletion adds cobra's command, as a group that refuses an unknown shell.
// It must follow SetOut, because cobra binds the scripts to the output it finds.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		completion.Args, completion.RunE, completion.SuggestionsMinimumDistance = root.Args, root.RunE, root.SuggestionsMinimumDistance
	}
}

// group makes a command that only has subcommands. Left to itself, cobra answers
// an unknown subcommand of a group with help and a status of 0.
func group(use, short string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use:                        use,
		Short:                      short,
		Args:                       cobra.ArbitraryArgs,
		SuggestionsMinimumDistance: 2,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				fmt.Fprint(cmd.ErrOrStderr(), cmd.UsageString())
				return command.ExitUsage
			}
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				return command.Usagef("unknown command %q; did you mean %q?", args[0], near[0])
			}
			return command.Usagef("unknown command %q", args[0])
		},
	}
	cmd.AddCommand(children...)
	return cmd
}
