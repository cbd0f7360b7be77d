// Package cli is the nodewake command line. Each file holds one command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/version"
)

// Exit statuses.
const (
	exitOK      = 0
	exitFailure = 1
	exitUsage   = 2
)

// usageError is a mistake in how a command was called that only its body can see.
type usageError struct{ error }

// exitStatus ends the program with a status and no message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Run runs one command and returns the exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRoot()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	addCompletion(root)

	// Cobra checks flags and arguments before this hook, so an error that
	// comes without it having run is one of usage.
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}

	cmd, err := root.ExecuteContextC(ctx)
	var status exitStatus
	switch {
	case err == nil:
		return exitOK
	case errors.As(err, &status):
		return int(status)
	case !started || errors.As(err, &usageError{}):
		fmt.Fprintf(stderr, "%v\nRun '%s --help' for usage.\n", err, cmd.CommandPath())
		return exitUsage
	default:
		fmt.Fprintln(stderr, err)
		return exitFailure
	}
}

func newRoot() *cobra.Command {
	root := group("nodewake", "An event-driven autoscaler for Slurm on AWS")
	root.SilenceErrors = true
	root.SilenceUsage = true
	root.Version = version.String()
	root.SetVersionTemplate("{{.Name}} {{.Version}}\n")
	root.Flags().Bool("version", false, "print the release") // Cobra's own would take -v too.
	root.PersistentFlags().String(clusterFlag, "", "the cluster's `name` (default $"+clusterVariable+")")
	root.AddCommand(
		group("policy", "Check and apply partition policies", newPolicyValidate(), newPolicyRender(), newPolicyPlan(), newPolicyPush(),
			newPolicyGet(), newPolicyHistory(), newPolicyRollback(), newPolicyDelete(), newPolicyImport()),
		newResize(), newPause(), newUnpause(), newRecycle(), newDeadLetters(),
		newStatus(), newStartup(), newCost(), newSimulate(), newInstall(), newUninstall(), newDoctor(),
		newLocal(), cleansUp(newAgent()), newHook(), newBoot(),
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

// cleansUp turns a signal into the end of a command's context. Commands that
// have nothing to clean up just die of it.
func cleansUp(cmd *cobra.Command) *cobra.Command {
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		// Ctrl-C also ends a tee, and the next message mustn't kill us. Children would inherit an Ignore.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		cmd.SetContext(ctx)
		return run(cmd, args)
	}
	return cmd
}

// group makes a command that only holds others. Left to itself, cobra answers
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
				return exitStatus(exitUsage)
			}
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				return usageError{fmt.Errorf("unknown command %q; did you mean %q?", args[0], near[0])}
			}
			return usageError{fmt.Errorf("unknown command %q", args[0])}
		},
	}
	cmd.AddCommand(children...)
	return cmd
}
