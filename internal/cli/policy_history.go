package cli

import (
	"fmt"
	"io"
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
	var asJSON bool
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
			history := policyHistory{args[0], append([]record.Revision{}, revisions...)}
			if asJSON {
				return text.WriteJSON(cmd.OutOrStdout(), history)
			}
			return history.print(cmd.OutOrStdout())
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON, with each revision's text")
	return cmd
}

func (h policyHistory) print(w io.Writer) error {
	table := newTable(w)
	fmt.Fprintln(table, "REVISION\tTIME\tCHANGE")
	for _, r := range h.Revisions {
		fmt.Fprintf(table, "%d\t%s\t%s\n", r.Number, r.At.UTC().Format(time.RFC3339), text.Escaped(strings.TrimSpace(string(r.Source)+" "+r.Note)))
	}
	return table.Flush()
}
