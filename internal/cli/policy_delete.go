package cli

import "github.com/spf13/cobra"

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
