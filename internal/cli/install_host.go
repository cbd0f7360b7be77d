package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/aws/store"
	"github.com/nodewake/nodewake/internal/command"
	"github.com/nodewake/nodewake/internal/head/install"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/slurm/slurmctld"
	"github.com/nodewake/nodewake/internal/text"
	"github.com/nodewake/nodewake/shared/policy"
)

// installer is the flags and steps that install and uninstall share.
type installer struct {
	cmd                             *cobra.Command
	rootDir, systemctl              string
	yes, dryRun, noRestart, offline bool
	patience                        time.Duration
}

func newInstaller(cmd *cobra.Command) *installer {
	in := &installer{cmd: cmd}
	flags := cmd.Flags()
	flags.BoolVarP(&in.yes, "yes", "y", false, "don't ask on a terminal")
	flags.BoolVar(&in.dryRun, "dry-run", false, "show the diff, and change nothing")
	flags.BoolVar(&in.noRestart, "no-restart", false, "change files only, and start, stop and restart nothing")
	flags.BoolVar(&in.offline, "offline", false, "don't read the policies from AWS")
	flags.DurationVar(&in.patience, "wait", 2*time.Minute, "how long slurmctld may take to come back before the old files do")
	flags.StringVar(&in.rootDir, "root", "", "keep nodewake's files under this `folder`, and leave this machine's systemd alone")
	flags.StringVar(&in.systemctl, "systemctl", "", "the `program` that controls services (default systemctl, and none with --root)")
	return in
}

func (in *installer) root() install.Root {
	if dir, err := filepath.Abs(in.rootDir); in.rootDir != "" && err == nil && dir != "/" {
		return install.Root(dir)
	}
	return ""
}

func (in *installer) manifest() (install.Manifest, bool, error) {
	if in.patience <= 0 {
		return install.Manifest{}, false, command.Usagef("--wait must be more than 0")
	}
	return install.ReadManifest(in.root())
}

func (in *installer) host(settings install.Settings) (host install.Host, err error) {
	// sudo's PATH lacks ParallelCluster's Slurm, which is beside its config.
	prefix := filepath.Dir(filepath.Dir(settings.SlurmConf))
	if _, err := os.Stat(filepath.Join(prefix, "bin", "scontrol")); err == nil {
		_ = os.Setenv("PATH", os.Getenv("PATH")+":"+filepath.Join(prefix, "bin")+":"+filepath.Join(prefix, "sbin"))
	}
	host = install.Host{Root: in.root(), Env: os.Environ(), Systemctl: in.systemctl, Patience: in.patience, Sleep: time.Sleep}
	usesSystemd := settings.RestartCommand == slurmctld.DefaultRestartCommand
	switch {
	case in.systemctl != "":
		host.Live = true
	case host.Root != "":
		host.Live = !usesSystemd
	default:
		host.Systemctl, host.Live = install.Systemd()
	}
	host.Live = host.Live && !in.noRestart
	if !in.offline {
		host.Policies, err = policiesOf(in.cmd.Context(), settings)
		if err != nil {
			in.note(fmt.Sprintf("The policies weren't checked, because they can't be read: %v. The agent needs the rights of the stack's HeadNodePolicyArn.", err))
		}
	}
	host.Program, err = ownPath()
	return host, err
}

// ownPath is this program's path. It prefers a link in a usual folder, since an upgrade may point that link elsewhere.
func ownPath() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	for _, dir := range []string{"/usr/local/bin", "/usr/bin"} {
		if target, _ := filepath.EvalSymlinks(filepath.Join(dir, "nodewake")); target == self {
			return filepath.Join(dir, "nodewake"), nil
		}
	}
	return self, nil
}

func policiesOf(ctx context.Context, settings install.Settings) ([]policy.Partition, error) {
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	cfg, err := config.LoadDefaultConfig(ctx, config.WithRegion(settings.Region), config.WithSharedConfigProfile(settings.AWSProfile))
	if err != nil {
		return nil, err
	}
	records, err := store.New(cfg, resources.Cluster(settings.Cluster)).AllPartitions(ctx)
	policies, _ := record.InForce(records)
	return policies, err
}

func (in *installer) note(message string) {
	fmt.Fprintln(in.cmd.ErrOrStderr(), "Note:", text.Escaped(message))
}

// apply shows the changes, asks if it should, and applies them.
func (in *installer) apply(changes *install.Changeset, host install.Host, done string) error {
	stdout, stderr := in.cmd.OutOrStdout(), in.cmd.ErrOrStderr()
	if changes.Empty() {
		done = "nodewake is installed already, and nothing has to change."
	} else {
		changes.Show(stdout)
	}
	for _, note := range changes.Notes {
		in.note(note)
	}
	if !host.Live && !changes.Empty() {
		in.note("No daemon is started, stopped or restarted. slurmctld takes up the changes when it next starts; a reconfigure won't do.")
	}
	if in.dryRun {
		fmt.Fprintln(stderr, "This was a dry run, so nothing was changed.")
		return nil
	}
	if !in.yes && !changes.Empty() && !confirmed(in.cmd, "") {
		return errors.New("not confirmed, so nothing was changed")
	}
	if err := changes.Apply(in.cmd.Context(), stderr); err != nil {
		return err
	}
	fmt.Fprintln(stdout, done)
	return nil
}
