package cli

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/policy"
)

func newPolicyPlan() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "plan FILE...",
		Short: "Show what a push of policies would change",
		Long: "Show what a push of policies would change: nodes, costs, each field and how it takes hold,\n" +
			"whether slurmctld restarts, and whether a resize is undone. Nothing is stored.",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			c := changer{cmd: cmd}
			items, err := c.readItems(paths)
			if problems, ok := errors.AsType[policy.Problems](err); ok && asJSON {
				return errors.Join(err, text.WriteJSON(cmd.OutOrStdout(), invalidPolicies{Problems: problems}))
			}
			if err != nil {
				return err
			}
			change, err := c.cluster.Put(items...)
			if err != nil {
				return err
			}
			summary, err := c.summarize(change, change.Partitions()...)
			if err != nil {
				return err
			}
			if asJSON {
				return text.WriteJSON(cmd.OutOrStdout(), summary)
			}
			_, err = io.WriteString(cmd.OutOrStdout(), summary.Text())
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	return cmd
}
