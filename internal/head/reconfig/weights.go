package reconfig

import (
	"context"

	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/hostlist"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
)

// reweigh installs a file that differs from the running one only in its weights. Those follow spot
// prices with no admin at hand, so they mustn't cost a restart. The file comes last, so a crash repeats the rest.
func (c *Changer) reweigh(ctx context.Context, have, next slurmconf.File) error {
	for i, line := range next.Lines {
		if line.Get("NodeName") == "" || line.Get("Weight") == have.Lines[i].Get("Weight") {
			continue
		}
		names, err := hostlist.Expand(line.Get("NodeName"))
		if err != nil {
			return err
		}
		c.log().Info("setting a weight", "nodes", line.Get("NodeName"), "weight", line.Int("Weight"), "reason", "the pools' prices have another order")
		if err := c.Slurm.UpdateNodes(ctx, names, slurm.Update{Weight: line.Int("Weight")}); err != nil {
			return err
		}
	}
	return c.Host.WriteFile(c.IncludeFile, next.Text)
}
