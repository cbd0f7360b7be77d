package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/admin/push"
	"github.com/nodewake/nodewake/internal/command"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/sim/local"
	"github.com/nodewake/nodewake/internal/sim/local/demo"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

// starterPolicy gives a cluster that was started with no policy somewhere to run jobs.
const starterPolicy = `{"partition": "starter", "idle_timeout": "1m", "pools": ["c7a.xlarge"]}`

func newLocal() *cobra.Command {
	cmd := group("local", "Run a whole cluster on this machine, with real Slurm and stand-ins for AWS",
		command.CancelOnSignal(newLocalUp()), newLocalDown(), newLocalInstances(), newLocalFault(), newLocalDelay(), newLocalReserve(),
		command.CancelOnSignal(newLocalDemo()))
	cmd.AddCommand(newLocalInternals()...)
	cmd.PersistentFlags().String("dir", "", "the `folder` that holds the cluster's files (default $"+local.DirVariable+")")
	return cmd
}

// inLocalDir adapts a command that works on one local cluster.
func inLocalDir(run func(cmd *cobra.Command, dir local.Dir, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		dir := cmp.Or(cmd.Flag("dir").Value.String(), os.Getenv(local.DirVariable))
		if dir == "" {
			return command.Usagef("which local cluster? Give --dir, or source its DIR/env")
		}
		dir, err := filepath.Abs(dir)
		if err != nil {
			return err
		}
		return run(cmd, local.Dir(dir), args)
	}
}

func newLocalUp() *cobra.Command {
	var opts local.Options
	var paths []string
	var nodeSettings string
	cmd := &cobra.Command{
		Use:   "up --dir DIR",
		Short: "Start a cluster in the background, and write DIR/env",
		Args:  cobra.NoArgs,
		RunE: inLocalDir(func(cmd *cobra.Command, dir local.Dir, _ []string) error {
			if opts.BootTime < 0 || opts.CoolDown <= 0 {
				return command.Usagef("--boot-time must be 0s or more, and --cool-down more than 0s")
			}
			if opts.SweepEvery < time.Second || opts.SweepEvery > resources.SweepInterval {
				return command.Usagef("--sweep-every is %v; use 1s to 1m", opts.SweepEvery)
			}
			if inRange := opts.AlarmHourlyUSD >= resources.MinAlarmHourlyUSD && opts.AlarmHourlyUSD <= resources.MaxAlarmHourlyUSD; !inRange {
				return command.Usagef("--alarm-hourly-usd is %v; use %v to %d", opts.AlarmHourlyUSD, resources.MinAlarmHourlyUSD, resources.MaxAlarmHourlyUSD)
			}
			docs, err := policiesOrStarter(cmd, paths)
			if err != nil {
				return err
			}
			if nodeSettings != "" {
				data, err := os.ReadFile(nodeSettings)
				if err == nil {
					err = json.Unmarshal(data, &opts.Node)
				}
				if err != nil {
					return fmt.Errorf("--node-settings: %w", err)
				}
			}
			opts.Dir, opts.Policies = dir, push.Items(docs)
			for i := range opts.Policies {
				opts.Policies[i].Origin.User = localUser()
			}
			if err := local.Up(cmd.Context(), opts); err != nil {
				return err
			}
			if len(paths) == 0 {
				fmt.Fprintf(cmd.ErrOrStderr(), "With no --policy, the cluster has this one: %s\n", starterPolicy)
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "The cluster is up, and logs to %s. To talk to it:\n  %s\n", dir.LogDir(), dir.SourceCommand())
			return nil
		}),
	}
	cmd.Flags().StringArrayVar(&paths, "policy", nil, "a policy `file`; repeat it for more")
	cmd.Flags().DurationVar(&opts.BootTime, "boot-time", 2*time.Second, "how long an instance takes to boot")
	cmd.Flags().DurationVar(&opts.CoolDown, "cool-down", 3*time.Minute, "how long a launch that failed is left alone")
	cmd.Flags().DurationVar(&opts.SweepEvery, "sweep-every", local.DefaultSweepEvery, "the time between sweeps, and between the agent's snapshots; on AWS it is 1m")
	cmd.Flags().Float64Var(&opts.AlarmHourlyUSD, "alarm-hourly-usd", resources.DefaultAlarmHourlyUSD, "the `USD` an hour above which the hourly-spend alarm is raised")
	addLikeAWSFlag(cmd, &opts.LikeAWS)
	cmd.Flags().IntVar(&opts.OwnerPID, "until-exit-of", 0, "end the cluster when the process with this `pid` exits")
	// For the tests that run the real user data in a namespace.
	cmd.Flags().StringVar(&nodeSettings, "node-settings", "", "a JSON `file` of what user data tells the boot program")
	_ = cmd.Flags().MarkHidden("node-settings")
	return cmd
}

func addLikeAWSFlag(cmd *cobra.Command, value *bool) {
	cmd.Flags().BoolVar(value, "like-aws", false, "add modelled delays to AWS's calls, events and cold starts, and double some events")
}

func policiesOrStarter(cmd *cobra.Command, paths []string) ([]policy.Document, error) {
	if len(paths) > 0 {
		return readPolicyFiles(cmd, paths)
	}
	return policy.Read(catalog.Builtin(), policy.File{Name: "the starter policy", Data: []byte(starterPolicy)})
}

func newLocalDown() *cobra.Command {
	return &cobra.Command{
		Use:   "down --dir DIR",
		Short: "End every process of a cluster, jobs included, and keep its logs",
		Args:  cobra.NoArgs,
		RunE: inLocalDir(func(cmd *cobra.Command, dir local.Dir, _ []string) error {
			wasRunning, err := local.Down(dir)
			if err == nil && !wasRunning {
				fmt.Fprintf(cmd.ErrOrStderr(), "No cluster is running in %s.\n", dir)
			}
			return err
		}),
	}
}

func newLocalInstances() *cobra.Command {
	return withJSONFlag(&cobra.Command{
		Use:   "instances",
		Short: "List the EC2 stand-in's instances, without the terminated",
		Args:  cobra.NoArgs,
		RunE: inLocalDir(func(cmd *cobra.Command, dir local.Dir, _ []string) error {
			instances, err := dir.Instances(cmd.Context())
			if err != nil {
				return err
			}
			var table text.Table
			table.Add("ID", "TYPE", "MARKET", "ZONE", "STATE")
			for _, i := range instances {
				table.Add(string(i.ID), i.Type, string(i.Market), i.Zone, string(i.State))
			}
			return printResult(cmd, instances, plain(table.String()))
		}),
	})
}

func newLocalDemo() *cobra.Command {
	var likeAWS bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Run jobs on a throwaway cluster, and watch its nodes wake, pack and leave",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return demo.Run(cmd.Context(), cmd.OutOrStdout(), likeAWS)
		},
	}
	addLikeAWSFlag(cmd, &likeAWS)
	return cmd
}

// newLocalInternals are the commands that a local cluster runs for itself.
func newLocalInternals() []*cobra.Command {
	hidden := func(use string, args int, run func(*cobra.Command, local.Dir, []string) error) *cobra.Command {
		return command.CancelOnSignal(&cobra.Command{Use: use, Hidden: true, Args: cobra.ExactArgs(args), RunE: inLocalDir(run)})
	}
	return []*cobra.Command{
		hidden("supervise", 0, func(cmd *cobra.Command, _ local.Dir, _ []string) error {
			return local.Supervise(cmd.Context(), cmd.InOrStdin())
		}),
		hidden("machine HOME", 1, func(cmd *cobra.Command, dir local.Dir, args []string) error {
			return local.RunMachine(cmd.Context(), dir, args[0], slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)))
		}),
		hidden("restart-slurmctld", 0, func(cmd *cobra.Command, dir local.Dir, _ []string) error {
			return dir.RestartSlurmctld(cmd.Context())
		}),
		hidden("assign-ports", 0, func(cmd *cobra.Command, dir local.Dir, _ []string) error {
			config, err := io.ReadAll(cmd.InOrStdin())
			if err == nil {
				config, err = dir.AssignPorts(cmd.Context(), config)
			}
			if err == nil {
				_, err = cmd.OutOrStdout().Write(config)
			}
			return err
		}),
	}
}
