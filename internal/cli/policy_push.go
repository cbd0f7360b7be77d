package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/admin/push"
	"github.com/nodewake/nodewake/internal/schema/record"
)

func newPolicyPush() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "push FILE...",
		Short: "Store policies, and wait until Slurm runs with them",
		Long: "Store policies, and wait until Slurm runs with them.\n" +
			"If any is invalid, none is stored. Partitions that the files don't name stay as they are.",
		Args: cobra.MinimumNArgs(1),
	}
	c := newChanger(cmd)
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		items, err := c.readItems(paths)
		if err != nil {
			return err
		}
		if err := c.read(push.Names(items)...); err != nil {
			return err
		}
		change, err := c.cluster.Put(items...)
		if err != nil {
			return fmt.Errorf("%w\nNothing was stored", err)
		}
		return c.apply(change)
	}
	return cmd
}

// readItems reads policy files with the cluster's own catalogue.
func (c *changer) readItems(paths []string) ([]record.PushedPolicy, error) {
	if clusterErr := c.read(); clusterErr != nil {
		// The files' own problems can still be found with the built-in catalogue.
		if _, err := readPolicyFiles(c.cmd, paths); err != nil {
			return nil, fmt.Errorf("%w\nBesides: %s", err, clusterErr.Error())
		}
		return nil, clusterErr
	}
	docs, err := readPolicyFilesWith(c.cmd, c.cluster.Catalog, paths)
	return push.Items(docs), c.cluster.Explain(err)
}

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

func newPolicyDelete() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete PARTITION",
		Short: "Retire a partition as its jobs finish",
		Long: "Retire a partition: it takes no new jobs, runs those that are queued, and then leaves Slurm.\n" +
			"Its history stays, and `nodewake policy rollback` brings it back.",
		Args: cobra.ExactArgs(1),
	}
	c := newChanger(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if err := c.read(args[0]); err != nil {
			return err
		}
		change, err := c.cluster.Delete(args[0])
		if err != nil {
			return err
		}
		if err := c.store(change); err != nil {
			return err
		}
		return c.finish(change, "gone", "retiring")
	}
	return cmd
}
