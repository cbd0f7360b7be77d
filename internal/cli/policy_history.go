package cli

import (
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/text"
)

type policyHistory struct {
	Partition string            `json:"partition"`
	Revisions []record.Revision `json:"revisions"`
}

func newPolicyHistory() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history PARTITION",
		Short: "List every accepted change of a partition, oldest first",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			c := changer{cmd: cmd}
			if err := c.read(); err != nil {
				return err
			}
			revisions, err := c.cluster.History(cmd.Context(), c.tables, args[0])
			if err != nil {
				return err
			}
			var table text.Table
			table.Add("REVISION", "TIME", "CHANGE")
			for _, r := range revisions {
				table.Add(strconv.Itoa(r.Number), r.At.UTC().Format(time.RFC3339), text.Escaped(strings.TrimSpace(string(r.Source)+" "+r.Note)))
			}
			return printResult(cmd, policyHistory{args[0], append([]record.Revision{}, revisions...)}, plain(table.String()))
		},
	}
	cmd.Flags().Bool(jsonFlag, false, "print the result as JSON, with each revision's text")
	return cmd
}
