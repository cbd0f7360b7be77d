package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/admin/maintenance"
	"github.com/nodewake/nodewake/internal/admin/push"
	"github.com/nodewake/nodewake/internal/aws/queue"
	"github.com/nodewake/nodewake/internal/aws/store"
	"github.com/nodewake/nodewake/internal/text"
)

func newDeadLetters() *cobra.Command {
	var asJSON, replay bool
	var wait waitFlag
	cmd := &cobra.Command{
		Use:   "dead-letters",
		Short: "Count the events that failed on every try, or replay them",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, cluster, err := connect(cmd)
			if err != nil {
				return err
			}
			letters := queue.NewDeadLetters(cfg, cluster)
			count, err := letters.Count(cmd.Context())
			if err == nil && replay && count > 0 {
				if err = maintenance.Replay(cmd.Context(), store.New(cfg, cluster), time.Now()); err == nil {
					_, err = wait.follow(cmd, func(w push.Wait) error {
						return w.Until(cmd.Context(), func() (waitingFor string, err error) {
							if count, err = letters.Count(cmd.Context()); count > 0 {
								waitingFor = "the sweeper to handle every letter; its log names those that fail again"
							}
							return waitingFor, err
						})
					})
				}
			}
			switch {
			case err != nil:
				return err
			case asJSON:
				return text.WriteJSON(cmd.OutOrStdout(), map[string]int{"dead_letters": count})
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), "Dead letters:", count)
			return err
		},
	}
	wait.addTo(cmd)
	cmd.Flags().BoolVar(&replay, "replay", false, "have the stack handle them again, and remove those that succeed")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	return cmd
}
