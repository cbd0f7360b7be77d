package cli

import (
	"io"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/command"
	"github.com/nodewake/nodewake/internal/sim/local"
)

// newLocalInternals are the commands that a local cluster runs for itself.
func newLocalInternals() []*cobra.Command {
	hidden := func(use string, args int, run func(*cobra.Command, local.Dir, []string) error) *cobra.Command {
		return command.CancelOnSignal(&cobra.Command{Use: use, Hidden: true, Args: cobra.ExactArgs(args), RunE: inLocalDir(run)})
	}
	return []*cobra.Command{
		hidden("supervise", 0, func(cmd *cobra.Command, _ local.Dir, _ []string) error {
			return local.Supervise(cmd.Context(), cmd.InOrStdin())
		}),
		hidden("machine HOME", 1, func(cmd *cobra.Command, dir local.Dir, args []string) error {
			return local.RunMachine(cmd.Context(), dir, args[0], slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)))
		}),
		hidden("restart-slurmctld", 0, func(cmd *cobra.Command, dir local.Dir, _ []string) error {
			return dir.RestartSlurmctld(cmd.Context())
		}),
		hidden("assign-ports", 0, func(cmd *cobra.Command, dir local.Dir, _ []string) error {
			config, err := io.ReadAll(cmd.InOrStdin())
			if err == nil {
				config, err = dir.AssignPorts(cmd.Context(), config)
			}
			if err == nil {
				_, err = cmd.OutOrStdout().Write(config)
			}
			return err
		}),
	}
}
