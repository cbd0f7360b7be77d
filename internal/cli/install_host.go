package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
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

func (in *installer) host(settings install.Settings) (install.Host, error) {
	// sudo's PATH lacks ParallelCluster's Slurm, which is beside its config.
	prefix := filepath.Dir(filepath.Dir(settings.SlurmConf))
	if _, err := os.Stat(filepath.Join(prefix, "bin", "scontrol")); err == nil {
		_ = os.Setenv("PATH", os.Getenv("PATH")+":"+filepath.Join(prefix, "bin")+":"+filepath.Join(prefix, "sbin"))
	}
	host := install.Host{Root: in.root(), Env: os.Environ(), Systemctl: in.systemctl, Patience: in.patience, Sleep: time.Sleep}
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
		var err error
		if host.Policies, err = policiesOf(in.cmd.Context(), settings); err != nil {
			in.note(fmt.Sprintf("The policies weren't checked, because they can't be read: %v. The agent needs the rights of the stack's HeadNodePolicyArn.", err))
		}
	}
	var err error
	host.Program, err = ownPath()
	return host, err
}

// ownPath keeps a link that it was run through, since an upgrade may point that elsewhere.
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

func (in *installer) note(answer string) {
	fmt.Fprintln(in.cmd.ErrOrStderr(), "Note:", text.Escaped(answer))
}

// carryOut shows a plan, asks if it should, and applies it.
func (in *installer) carryOut(plan *install.Plan, host install.Host, done string) error {
	stdout, stderr := in.cmd.OutOrStdout(), in.cmd.ErrOrStderr()
	if plan.Empty() {
		done = "nodewake is installed already, and nothing has to change."
	} else {
		plan.Show(stdout)
	}
	for _, note := range plan.Notes {
		in.note(note)
	}
	if !host.Live && !plan.Empty() {
		in.note("No daemon is started, stopped or restarted. slurmctld takes up the changes when it next starts; a reconfigure won't do.")
	}
	if in.dryRun {
		fmt.Fprintln(stderr, "This was a dry run, so nothing was changed.")
		return nil
	}
	if !in.yes && !plan.Empty() && onTerminal(in.cmd) && !in.confirmed() {
		return errors.New("not confirmed, so nothing was changed")
	}
	if err := plan.Apply(in.cmd.Context(), stderr); err != nil {
		return err
	}
	fmt.Fprintln(stdout, done)
	return nil
}

// confirmed takes Ctrl-C for a no.
func (in *installer) confirmed() bool {
	fmt.Fprint(in.cmd.ErrOrStderr(), "Go on? [y/N] ")
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(in.cmd.InOrStdin()).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes"
	case <-in.cmd.Context().Done():
		return false
	}
}
