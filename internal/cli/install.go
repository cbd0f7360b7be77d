package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/command"
	"github.com/nodewake/nodewake/internal/head/install"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/slurm/slurmctld"
	"github.com/nodewake/nodewake/shared/policy"
)

func newInstall() *cobra.Command {
	var given install.Settings
	var policyFiles []string
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Join this head node's Slurm to a cluster's stack",
		Long: "Set up the hooks and the agent, and merge nodewake's settings into slurm.conf. It shows the diff first,\n" +
			"keeps a backup and harms no job. Run it again after an upgrade: it remembers its flags.",
		Args: cobra.NoArgs,
	}
	in := newInstaller(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		earlier, _, err := in.manifest()
		if err != nil {
			return err
		}
		settings, err := installSettings(cmd, in.root(), given, earlier.Settings)
		if err != nil {
			return err
		}
		host, err := in.host(settings)
		if err != nil {
			return err
		}
		host.Policies, err = withPolicyFiles(cmd, host.Policies, policyFiles)
		if err != nil {
			return err
		}
		changes, err := install.Install(cmd.Context(), host, settings)
		if err != nil {
			return err
		}
		return in.apply(changes, host, "nodewake is installed. `nodewake doctor` checks it.")
	}
	flags := cmd.Flags()
	flags.StringVar(&given.Region, "region", "", "the stack's AWS `region` (default from the AWS settings)")
	flags.StringVar(&given.AWSProfile, "aws-profile", "", "the `profile` of root's AWS config that the agent uses, outside EC2")
	flags.StringVar(&given.SlurmConf, "slurm-conf", "", "the path of slurm.conf (default $SLURM_CONF, or the usual places)")
	flags.BoolVar(&given.Configless, "configless", false, "have slurmctld serve the config to the other hosts")
	flags.StringVar(&given.SharedDir, "shared-dir", "", "a `folder` that every host mounts, for nodewake's part of the config")
	flags.StringVar(&given.SyncCommand, "sync-command", "", "a shell `command` that copies the config to the other hosts after each change")
	flags.StringVar(&given.SelectTypeParameters, "select-type-parameters", "", "set the whole cluster's SelectTypeParameters to this `value`, such as CR_CPU_Memory")
	flags.StringVar(&given.RestartCommand, "restart-command", slurmctld.DefaultRestartCommand, "the shell `command` that restarts slurmctld")
	flags.StringVar(&given.Controller, "controller", "", "this host's `name` among the SlurmctldHost lines (default its host name)")
	flags.StringArrayVar(&given.AgentArgs, "agent-arg", nil, "a further `argument` for the agent; can be repeated")
	flags.StringArrayVar(&policyFiles, "policy", nil, "also check the names in this policy `file`, which isn't pushed yet")
	return command.CancelOnSignal(cmd)
}

func newUninstall() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Take nodewake out of this head node's Slurm",
		Long: "Take out all that install put in, and keep your own edits since. It refuses while nodewake's nodes\n" +
			"have jobs or instances. The stack stays.",
		Args: cobra.NoArgs,
	}
	in := newInstaller(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		manifest, installed, err := in.manifest()
		if err != nil {
			return err
		}
		if !installed {
			fmt.Fprintf(cmd.OutOrStdout(), "nodewake isn't installed: there is no %s.\n", in.root().ManifestFile())
			return nil
		}
		expected := cmd.Flag("slurm-conf")
		if path, _ := filepath.Abs(expected.Value.String()); expected.Changed && path != manifest.Settings.SlurmConf {
			return fmt.Errorf("nodewake is installed in %s, not in %s", manifest.Settings.SlurmConf, path)
		}
		host, err := in.host(manifest.Settings)
		if err != nil {
			return err
		}
		changes, err := install.Uninstall(cmd.Context(), host, manifest)
		if err != nil {
			return err
		}
		return in.apply(changes, host, "nodewake is uninstalled.")
	}
	cmd.Flags().String("slurm-conf", "", "refuse unless nodewake is installed in this slurm.conf")
	return command.CancelOnSignal(cmd)
}

// installSettings lays the flags that were given over those of the last run.
func installSettings(cmd *cobra.Command, root install.Root, given, s install.Settings) (install.Settings, error) {
	given.Cluster = cmd.Flag(command.ClusterFlag).Value.String()
	for flag, take := range map[string]func(){
		command.ClusterFlag:      func() { s.Cluster = given.Cluster },
		"region":                 func() { s.Region = given.Region },
		"aws-profile":            func() { s.AWSProfile = given.AWSProfile },
		"slurm-conf":             func() { s.SlurmConf = given.SlurmConf },
		"configless":             func() { s.Configless = given.Configless },
		"shared-dir":             func() { s.SharedDir = given.SharedDir },
		"sync-command":           func() { s.SyncCommand = given.SyncCommand },
		"select-type-parameters": func() { s.SelectTypeParameters = given.SelectTypeParameters },
		"restart-command":        func() { s.RestartCommand = given.RestartCommand },
		"controller":             func() { s.Controller = given.Controller },
		"agent-arg":              func() { s.AgentArgs = slices.DeleteFunc(given.AgentArgs, func(arg string) bool { return arg == "" }) },
	} {
		if cmd.Flag(flag).Changed {
			take()
		}
	}
	s.RestartCommand = cmp.Or(s.RestartCommand, slurmctld.DefaultRestartCommand)
	s.Cluster = cmp.Or(s.Cluster, os.Getenv(command.ClusterVariable))
	if s.Cluster == "" {
		return s, command.Usagef("which cluster? Give --cluster or set %s", command.ClusterVariable)
	}
	if _, err := resources.ParseCluster(s.Cluster); err != nil {
		return s, err
	}
	cfg, _ := config.LoadDefaultConfig(cmd.Context(), config.WithSharedConfigProfile(s.AWSProfile)) // Settings that can't be read name no region.
	s.Region = cmp.Or(s.Region, cfg.Region)
	if s.Region == "" {
		return s, command.Usagef("which region is the stack in? Give --region or set AWS_REGION")
	}
	var err error
	if s.SlurmConf == "" {
		s.SlurmConf, err = install.FindSlurmConf(root)
	}
	for _, path := range []*string{&s.SlurmConf, &s.SharedDir} {
		if *path != "" && err == nil {
			*path, err = filepath.Abs(*path)
		}
	}
	return s, err
}

// withPolicyFiles is the policies as they would be after a push of the files.
func withPolicyFiles(cmd *cobra.Command, policies []policy.Partition, paths []string) ([]policy.Partition, error) {
	docs, err := readPolicyFiles(cmd, paths)
	for _, doc := range docs {
		policies = append(slices.DeleteFunc(policies, func(p policy.Partition) bool { return p.Name == doc.Partition.Name }), doc.Partition)
	}
	return policies, err
}
