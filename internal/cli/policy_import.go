package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/admin/importer"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/catalog"
)

func newPolicyImport() *cobra.Command {
	var resource string
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Print another autoscaler's config as policies",
		Long: "Print another autoscaler's config as policies: ParallelCluster 3's or\n" +
			"aws-eda-slurm-cluster's YAML, or aws-plugin-for-slurm's partitions.json.\n" +
			"A ParallelCluster config may be inside a CloudFormation template.\n" +
			"Each key that isn't carried over is listed on standard error, with the reason.\n" +
			"This needs neither AWS nor Slurm. A FILE of - is standard input.",
		Example: "  nodewake policy import cluster.yaml >policies.json",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := loadPolicyFile(cmd, args[0])
			if err != nil {
				return fileError(args[0], err, "the other tool's config")
			}
			result, err := importer.Import(catalog.Builtin(), file, resource)
			if err != nil {
				return err
			}
			err = printResult(cmd, result, func(w io.Writer) error { return text.WriteJSON(w, result.Policies) })
			if err == nil {
				_, err = io.WriteString(cmd.ErrOrStderr(), result.Report(file.Name))
			}
			return err
		},
	}
	cmd.Flags().StringVar(&resource, "resource", "", "the logical `id` of the cluster to import, in a CloudFormation template that has several")
	cmd.Flags().Bool(jsonFlag, false, "print the format, the policies and the notes as one JSON object")
	return cmd
}
