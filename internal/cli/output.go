package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/text"
)

const jsonFlag = "json"

// withJSONFlag gives a command the --json that printResult reads.
func withJSONFlag(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Bool(jsonFlag, false, "print the result as JSON")
	return cmd
}

func wantsJSON(cmd *cobra.Command) bool { return cmd.Flag(jsonFlag).Value.String() == "true" }

// printResult prints a result as JSON if --json was given, and otherwise calls writeText.
func printResult[T any](cmd *cobra.Command, result T, writeText func(io.Writer) error) error {
	if wantsJSON(cmd) {
		return text.WriteJSON(cmd.OutOrStdout(), result)
	}
	return writeText(cmd.OutOrStdout())
}

// plain is a writeText for text that is made already.
func plain(text string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
}
