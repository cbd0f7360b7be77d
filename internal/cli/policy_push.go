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
