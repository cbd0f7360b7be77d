package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/admin/maintenance"
	"github.com/nodewake/nodewake/internal/command"
	"github.com/nodewake/nodewake/internal/slurm/hostlist"
)

func newRecycle() *cobra.Command {
	return &cobra.Command{
		Use:   "recycle NODE...",
		Short: "Replace nodes' instances once their jobs end",
		Long: "Replace nodes' instances once their jobs end. A NODE may be a list such as 'sim-base-[1-4]'.\n" +
			"If any node is unknown or has no instance, none is recycled.",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			names, err := hostlist.Expand(strings.Join(args, ","))
			if err != nil {
				return err
			}
			if len(names) == 0 {
				return command.Usagef("the list of nodes is empty")
			}
			tables, err := openStore(cmd)
			if err != nil {
				return err
			}
			recycled, err := maintenance.Recycle(cmd.Context(), tables, names)
			if err != nil {
				return err
			}
			for _, r := range recycled {
				fmt.Fprintf(cmd.OutOrStdout(), "%s: %s goes once its jobs end\n", r.Node, r.Instance)
			}
			return nil
		},
	}
}
