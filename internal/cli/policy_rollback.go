package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/schema/record"
)

func newPolicyRollback() *cobra.Command {
	var to int
	cmd := &cobra.Command{
		Use:   "rollback PARTITION",
		Short: "Push an earlier version of a policy again",
		Long: "Push an earlier version of a policy again, as a new revision.\n" +
			"After a delete or a rejected item, the previous version is the last good one.",
		Args: cobra.ExactArgs(1),
	}
	c := newChanger(cmd)
	cmd.Flags().IntVar(&to, "to", 0, "the `revision` to bring back (default the previous version)")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		name := args[0]
		if err := c.read(name); err != nil {
			return err
		}
		version, err := c.versionToRestore(name, to)
		if err != nil {
			return err
		}
		change, err := c.cluster.Restore(version)
		if err != nil {
			return fmt.Errorf("revision %d can't come back: %w\nNothing was stored", version.Number, err)
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "Rolling back to revision %d.\n", version.Number)
		return c.apply(change)
	}
	return cmd
}

func (c *changer) versionToRestore(name string, to int) (record.Revision, error) {
	if c.cmd.Flags().Changed("to") {
		return c.cluster.Version(c.cmd.Context(), c.tables, name, to)
	}
	return c.cluster.Previous(c.cmd.Context(), c.tables, name)
}
