package cli

import (
	"github.com/spf13/cobra"
)

func newPolicyPlan() *cobra.Command {
	return withJSONFlag(&cobra.Command{
		Use:   "plan FILE...",
		Short: "Show what a push of policies would change",
		Long: "Show what a push of policies would change: nodes, costs, each field and how it takes hold,\n" +
			"whether slurmctld restarts, and whether a resize is undone. Nothing is stored.",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			c := changer{cmd: cmd}
			items, err := c.readItems(paths)
			if err != nil {
				return printProblems(cmd, err)
			}
			change, err := c.cluster.Put(items...)
			if err != nil {
				return err
			}
			summary, err := c.summarize(change, change.Partitions()...)
			if err != nil {
				return err
			}
			return printResult(cmd, summary, plain(summary.Text()))
		},
	})
}
