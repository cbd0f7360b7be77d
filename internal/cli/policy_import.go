package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/admin/importer"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/catalog"
)

func newPolicyImport() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Print another autoscaler's config as policies",
		Long: "Print another autoscaler's config as policies: ParallelCluster 3's or\n" +
			"aws-eda-slurm-cluster's YAML, or aws-plugin-for-slurm's partitions.json.\n" +
			"Each key that isn't carried over is listed on standard error, with the reason.\n" +
			"This needs neither AWS nor Slurm. A FILE of - is standard input.",
		Example: "  nodewake policy import cluster.yaml >policies.json",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := awaitPolicyFile(cmd.Context(), cmd.InOrStdin(), args[0])
			if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
				return fmt.Errorf("%s: %w; give the path of the other tool's config", args[0], pathErr.Err)
			}
			if err != nil {
				return err
			}
			result, err := importer.Import(catalog.Builtin(), file)
			if err != nil {
				return err
			}
			if asJSON {
				err = text.WriteJSON(cmd.OutOrStdout(), result)
			} else {
				err = text.WriteJSON(cmd.OutOrStdout(), result.Policies)
			}
			if err == nil {
				_, err = io.WriteString(cmd.ErrOrStderr(), result.Report(file.Name))
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the format, the policies and the notes as one JSON object")
	return cmd
}
