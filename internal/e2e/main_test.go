//go:build e2e

package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	programs := flag.String("programs", "", "take the programs from this `folder` instead of building them")
	release := flag.String("slurm", "", "fail unless Slurm is this `release`, such as 24.11, and leave the check for drift to another run")
	// The tests mostly wait for Slurm, so more can run at once than there are cores.
	_ = flag.Set("test.parallel", "9")
	flag.Parse()
	if os.Getenv(suiteVariable) != "" && *release == "" {
		// A test has run this binary again. The programs are built, and the outer run checks for drift.
		os.Exit(m.Run())
	}
	exit, err := runSuite(m, *programs, *release)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(exit)
}

func runSuite(m *testing.M, programs, release string) (exit int, err error) {
	bin, err := os.MkdirTemp("", "nodewake-bin-")
	if err != nil {
		return 1, err
	}
	defer func() { _ = os.RemoveAll(bin) }()
	if err := installPrograms(bin, programs); err != nil {
		return 1, fmt.Errorf("get the programs: %w", err)
	}
	if release == "" {
		return runAndCheckDrift(m), nil
	}
	if err := wantSlurm(release); err != nil {
		return 1, err
	}
	// The calls to AWS don't depend on Slurm's release, so nothing reads what is collected here.
	if err := os.Setenv(suiteVariable, bin); err != nil {
		return 1, err
	}
	return m.Run(), nil
}

// installPrograms puts this checkout's programs first on PATH, where any user can run them.
func installPrograms(bin, built string) error {
	if err := os.Chmod(bin, 0o755); err != nil {
		return err
	}
	if err := os.Setenv("PATH", bin+":"+os.Getenv("PATH")+":/usr/sbin"); err != nil {
		return err
	}
	if built != "" {
		if _, err := os.Stat(filepath.Join(built, "nodewake")); err != nil {
			return err
		}
		return os.CopyFS(bin, os.DirFS(built))
	}
	build := exec.Command("go", "build", "-o", bin+string(filepath.Separator), "github.com/nodewake/nodewake/cmd/...")
	build.Stderr = os.Stderr
	return build.Run()
}

// wantSlurm asks the daemons, which need no config to answer. Commands of a later release couldn't talk to them.
func wantSlurm(release string) error {
	for _, daemon := range []string{"slurmctld", "slurmd"} {
		version, err := exec.Command(daemon, "-V").Output()
		if err != nil {
			return fmt.Errorf("%s -V: %w", daemon, err)
		}
		if !strings.Contains(string(version), " "+release+".") {
			return fmt.Errorf("%s is %s, but this run is for Slurm %s", daemon, strings.TrimSpace(string(version)), release)
		}
	}
	return nil
}
