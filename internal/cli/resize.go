package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/admin/push"
	"github.com/nodewake/nodewake/internal/admin/resize"
	"github.com/nodewake/nodewake/internal/command"
	"github.com/nodewake/nodewake/shared/policy"
)

func newResize() *cobra.Command {
	var static int
	cmd := &cobra.Command{
		Use:   "resize PARTITION [POOL] --static N",
		Short: "Set how many of a pool's nodes are kept up",
		Long: "Set a pool's static_nodes in its stored policy, and raise max_nodes if needed. Shrinking waits for jobs.\n" +
			"POOL is a name or an instance type, and can be left out if the partition has only one.",
		Args: cobra.RangeArgs(1, 2),
	}
	c := newChanger(cmd)
	cmd.Flags().IntVar(&static, "static", 0, "the `number` of nodes to keep up")
	_ = cmd.MarkFlagRequired("static") // It fails only for a flag that doesn't exist.
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if static < 0 {
			return command.Usagef("--static is %d; give 0 or more", static)
		}
		const tries = 50
		args = append(args, "")
		change, pool, err := c.resize(args[0], args[1], static)
		for try := 1; errors.Is(err, push.ErrRaced) && try < tries; try++ {
			fmt.Fprintln(cmd.ErrOrStderr(), "Another change came first; resizing on top of it.")
			change, pool, err = c.resize(args[0], args[1], static)
		}
		if err != nil {
			return err
		}
		pool.StaticNodes = static
		if pool.At(time.Now()).StaticNodes != static {
			fmt.Fprintf(cmd.ErrOrStderr(), "Warning: a schedule gives pool %s %d static nodes now; the %d apply outside it.\n", pool.Name, pool.At(time.Now()).StaticNodes, static)
		}
		done := fmt.Sprintf("static_nodes %d in force for pool %s", static, pool.Name)
		return c.finish(change, done, done)
	}
	return cmd
}

// resize is one try to read, edit and store a policy.
func (c *changer) resize(partition, wanted string, static int) (change push.Change, pool policy.Pool, err error) {
	if err := c.read(partition); err != nil {
		return change, pool, err
	}
	current, err := c.cluster.Current(c.cmd.Context(), c.tables, partition)
	if err != nil {
		return change, pool, err
	}
	p, _ := c.cluster.Partition(partition) // Current has found it.
	pool, err = resize.FindPool(p.Policy, wanted)
	if errors.Is(err, resize.ErrWhichPool) {
		err = command.Usagef("%w", err)
	}
	if err != nil {
		return change, pool, err
	}
	text, err := resize.Static(c.cluster.Catalog, current.Text, pool, static)
	if err == nil {
		change, err = c.cluster.Resize(current, text, pool.Name, pool.StaticNodes, static)
	}
	if err != nil {
		return change, pool, fmt.Errorf("%w\nNothing was stored", err)
	}
	if p.Rejected.Reason != "" {
		fmt.Fprintln(c.cmd.ErrOrStderr(), "This resizes the last good policy, and replaces the rejected item that the table holds.")
	}
	return change, pool, c.store(change)
}
