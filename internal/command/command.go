// Package command has what the command lines of nodewake and nodewake-agent
// share: exit statuses, signals, and the choice of a cluster.
package command

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/version"
)

// ExitStatus is an error that ends the program with a status and no message.
type ExitStatus int

// Exit statuses other than success.
const (
	ExitFailure ExitStatus = 1
	ExitUsage   ExitStatus = 2
)

func (s ExitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// UsageError is a mistake in flags or arguments that cobra's own checks can't see.
type UsageError struct{ error }

// Usagef formats a UsageError.
func Usagef(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }

// Root makes cmd a program's top command, with --version and --cluster.
func Root(cmd *cobra.Command) *cobra.Command {
	cmd.SilenceErrors, cmd.SilenceUsage = true, true
	cmd.Version = version.String()
	cmd.SetVersionTemplate("{{.Name}} {{.Version}}\n")
	cmd.Flags().Bool("version", false, "print the version") // Cobra's own flag would take -v too.
	cmd.PersistentFlags().String(ClusterFlag, "", "the cluster's `name` (default $"+ClusterVariable+")")
	return cmd
}

// Execute runs a program's top command, prints any error, and returns the exit status.
func Execute(ctx context.Context, root *cobra.Command) int {
	// Cobra checks flags and arguments before this hook, so an error that comes before it is one of usage.
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		return err
	}

	cmd, err := root.ExecuteContextC(ctx)
	var status ExitStatus
	switch {
	case err == nil:
	case errors.As(err, &status):
	case !started || errors.As(err, &UsageError{}):
		root.PrintErrf("%v\nRun '%s --help' for usage.\n", err, cmd.CommandPath())
		status = ExitUsage
	default:
		root.PrintErrln(err)
		status = ExitFailure
	}
	return int(status)
}

// CancelOnSignal makes a signal cancel the command's context, so that the
// command can clean up. A signal kills any other command at once.
func CancelOnSignal(cmd *cobra.Command) *cobra.Command {
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, stop := UntilSignal(cmd.Context())
		defer stop()
		cmd.SetContext(ctx)
		return run(cmd, args)
	}
	return cmd
}

// UntilSignal returns a context that ends at a signal which would otherwise kill the program.
func UntilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	// Ctrl-C also ends a tee that reads our output, and the next write must not kill us.
	// signal.Ignore won't do, because child processes would inherit it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
}
