package cli

import (
	"cmp"
	"errors"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/aws/bus"
	"github.com/nodewake/nodewake/internal/aws/queue"
	"github.com/nodewake/nodewake/internal/aws/store"
	"github.com/nodewake/nodewake/internal/head/agent"
	"github.com/nodewake/nodewake/internal/head/headnode"
	"github.com/nodewake/nodewake/internal/head/hook"
	"github.com/nodewake/nodewake/internal/slurm/slurmctld"
)

func newAgent() *cobra.Command {
	var cfg agent.Config
	var catchUp bool
	site := headnode.Site{Controller: slurmctld.Controller{Patience: 2 * time.Minute}}
	cmd := &cobra.Command{
		Use:   "agent",
		Short: "Run the head node's agent, which links Slurm to the cluster's stack",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cfg.SnapshotEvery < time.Second || cfg.MaxWaiting < 0 {
				return usageError{errors.New("--snapshot-every must be 1s or more, and --max-waiting-prologs 0 or more")}
			}
			site.Controller.Env = os.Environ()
			if site.SlurmConf = cmp.Or(site.SlurmConf, os.Getenv("SLURM_CONF")); site.SlurmConf != "" {
				site.Controller.Env = append(site.Controller.Env, "SLURM_CONF="+site.SlurmConf)
			}
			if catchUp {
				return site.CatchUp(cmd.Context(), cfg)
			}
			aws, cluster, err := connect(cmd)
			if err != nil {
				return err
			}
			aws.Credentials = headnode.Rereading(aws.Credentials)
			cfg.Policies, cfg.Bus, cfg.Queue = store.New(aws, cluster), bus.New(aws, cluster), queue.NewReceiver(aws, cluster)
			cfg.Log = slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
			return site.Run(cmd.Context(), cfg)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&cfg.StateDir, "state-dir", hook.DefaultStateDir, "the `folder` shared with the hooks")
	flags.StringVar(&cfg.IncludeFile, "include-file", hook.DefaultIncludeFile, "the `file` of nodes and partitions that slurm.conf includes")
	flags.StringVar(&site.Controller.RestartCommand, "restart-command", slurmctld.DefaultRestartCommand, "the shell `command` that restarts slurmctld")
	flags.StringVar(&site.Filter, "config-filter", "", "a shell `command` that the include file is piped through before it is written")
	flags.StringVar(&site.Controller.SyncCommand, "sync-command", "", "a shell `command` that copies the config to the other hosts after each change")
	flags.BoolVar(&site.Reconfigure, "reconfigure", false, "after each restart of slurmctld, have the running slurmds read the config")
	flags.StringVar(&site.SlurmConf, "slurm-conf", "", "the `file` that names the controllers (default $SLURM_CONF, or slurm.conf beside the include file)")
	flags.BoolVar(&catchUp, "catch-up", false, "only fetch the nodes that another controller's agent has changed, and exit")
	flags.StringVar(&site.Name, "controller", "", "this host's `name` among the SlurmctldHost lines (default its host name)")
	flags.DurationVar(&cfg.SnapshotEvery, "snapshot-every", time.Minute, "how often to repeat the nodes' states")
	flags.IntVar(&cfg.MaxWaiting, "max-waiting-prologs", 500, "how many jobs' prologs may wait for their nodes; 0 turns the waiting off")
	return cmd
}
