package cli

import "github.com/spf13/cobra"

// globFlags are the flags that take several files, as a shell expands `--log slurmctld.log*`.
// An argument belongs to the last of these flags that stands before it.
type globFlags struct {
	last *[]string
	// taken counts the arguments that have been dealt with, and stray has those that came before any of the flags.
	taken int
	stray []string
}

func (g *globFlags) register(cmd *cobra.Command, files *[]string, name, usage string) {
	g.last = &g.stray
	cmd.Flags().Func(name, usage, func(file string) error {
		g.take(cmd.Flags().Args())
		*files, g.last = append(*files, file), files
		return nil
	})
}

func (g *globFlags) take(args []string) {
	*g.last, g.taken = append(*g.last, args[g.taken:]...), len(args)
}

// finish hands out the last arguments, and returns those that belong to no flag.
func (g *globFlags) finish(args []string) []string {
	g.take(args)
	return g.stray
}
