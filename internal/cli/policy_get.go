package cli

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/admin/push"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/policy"
)

func newPolicyGet() *cobra.Command {
	var number int
	cmd := &cobra.Command{
		Use:   "get PARTITION",
		Short: "Print the policy in force, as a file that can be edited and pushed",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			c := changer{cmd: cmd}
			if err := c.read(); err != nil {
				return err
			}
			version, err := c.versionToGet(args[0], number)
			if err != nil {
				return err
			}
			file, err := asPolicyFile(c.cluster, version.Text)
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s\n", file)
			return err
		},
	}
	cmd.Flags().IntVar(&number, "revision", 0, "print this `revision` of the history instead")
	cmd.Flags().Bool("json", false, "print the result as JSON, which it is anyway")
	return cmd
}

func (c *changer) versionToGet(name string, number int) (record.Revision, error) {
	if c.cmd.Flags().Changed("revision") {
		return c.cluster.Version(c.cmd.Context(), c.tables, name, number)
	}
	if p, _ := c.cluster.Partition(name); p.Live() && p.Rejected.Reason != "" {
		fmt.Fprintln(c.cmd.ErrOrStderr(), "This is the last good policy. The table holds a rejected one, and `nodewake status` says why.")
	}
	return c.cluster.Current(c.cmd.Context(), c.tables, name)
}

// asPolicyFile gives plain JSON, which reads the same under any file name.
func asPolicyFile(cluster push.Cluster, text string) ([]byte, error) {
	compact := bytes.TrimSpace([]byte(text))
	if !json.Valid(compact) {
		doc, err := cluster.Parse(text)
		if err != nil {
			return nil, fmt.Errorf("that raw item can't be read any more; `nodewake policy history --json` has its text: %w", err)
		}
		compact = doc.JSON
	}
	var indented bytes.Buffer
	if err := json.Indent(&indented, compact, "", "  "); err != nil || indented.Len() >= policy.MaxFileSize {
		return compact, err
	}
	return indented.Bytes(), nil
}
