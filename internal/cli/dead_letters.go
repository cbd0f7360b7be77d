package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/admin/maintenance"
	"github.com/nodewake/nodewake/internal/admin/push"
	"github.com/nodewake/nodewake/internal/aws/queue"
	"github.com/nodewake/nodewake/internal/aws/store"
)

func newDeadLetters() *cobra.Command {
	var replay bool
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
				if err := maintenance.Replay(cmd.Context(), store.New(cfg, cluster), time.Now()); err != nil {
					return err
				}
				recount := func() (waitingFor string, err error) {
					count, err = letters.Count(cmd.Context())
					if count > 0 {
						waitingFor = "the sweeper to handle every letter; its log names those that fail again"
					}
					return waitingFor, err
				}
				_, err = wait.follow(cmd, func(w push.Wait) error { return w.Until(cmd.Context(), recount) })
			}
			if err != nil {
				return err
			}
			return printResult(cmd, map[string]int{"dead_letters": count}, plain(fmt.Sprintln("Dead letters:", count)))
		},
	}
	wait.addTo(cmd)
	cmd.Flags().BoolVar(&replay, "replay", false, "have the stack handle them again, and remove those that succeed")
	return withJSONFlag(cmd)
}
