//go:build e2e

package e2e

import (
	"debug/elf"
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/sim/emulator"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

const packagedRelease = "v1.2.3"

// build runs a step of a build with the tester's own caches.
func build(t testing.TB, dir string, command ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command("env", command...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", strings.Join(command, " "), err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// upFrom starts a cluster with the programs in bin, and none of this checkout's.
func (c *cluster) upFrom(bin, policy string, flags ...string) {
	c.t.Helper()
	folders := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(folder string) bool {
		_, err := os.Stat(filepath.Join(folder, "nodewake-hook"))
		return err == nil && folder != "/usr/bin" && folder != "/bin"
	})
	c.env = []string{"PATH=" + strings.Join(append([]string{bin}, folders...), ":"), "HOME=" + c.work}
	// The shell looks the program up on the cluster's PATH, where Go would use the test's.
	c.run("sh", append([]string{"-c", `exec nodewake local up --boot-time 1s --dir "$0" "$@"`,
		c.dir, "--policy", c.write("policy.json", policy), "--until-exit-of", strconv.Itoa(os.Getpid())}, flags...)...)
	c.env = strings.Split(strings.TrimRight(c.run("sh", "-c", `. "$0/env" && env -0`, c.dir), "\x00"), "\x00")
}

// wantJobToRun also checks that the agent and the node report their version.
func (c *cluster) wantJobToRun(release string) {
	c.t.Helper()
	j := c.sbatch(held("j"))
	c.awaitBegun("j")
	c.awaitAgentOf(release)
	c.await("the node to report "+release, func() bool {
		reports, err := c.tables().Reports(emulator.InstanceARNPrefix).BootReports(c.t.Context(), []lifecycle.InstanceID{c.instances()[0].ID})
		must(c.t, err)
		return len(reports) == 1 && reports[0].ProgramVersion == release
	})
	c.let("j", j)
}

func TestInstallFromAClone(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	// A repository of the work tree, so that uncommitted changes are tested too.
	origin := filepath.Join(dir, "origin.git")
	git := []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "--git-dir", origin, "--work-tree", "."}
	for _, step := range [][]string{{"init"}, {"add", "--all"}, {"commit", "--message", "Release"}, {"tag", packagedRelease}} {
		build(t, checkout, slices.Concat(git, step)...)
	}
	build(t, dir, "git", "clone", "file://"+origin, "clone")
	clone, bin := filepath.Join(dir, "clone"), filepath.Join(dir, "bin")

	// `go install PACKAGE@VERSION` refuses a module that has either.
	if module := build(t, clone, "go", "mod", "edit", "-print"); regexp.MustCompile(`(?m)^(replace|exclude) `).MatchString(module) {
		t.Errorf("go.mod replaces or excludes a module:\n%s", module)
	}
	build(t, clone, "GOBIN="+bin, "go", "install", "-buildvcs=true", "./cmd/nodewake")
	must(t, os.RemoveAll(clone))

	c := newCluster(t)
	c.upFrom(bin, fourCores)
	c.wantJobToRun(packagedRelease)
}

func TestPackages(t *testing.T) {
	if isolated(t) {
		upgradeAndRemove(t, flag.Arg(0), flag.Arg(1))
		return
	}
	t.Parallel()
	dist := t.TempDir()
	build(t, checkout, "VERSION="+packagedRelease, "packaging/release.sh", dist, runtime.GOARCH)
	sums := build(t, dist, "sha256sum", "--check", "SHA256SUMS")
	for _, kind := range []string{".deb", ".rpm", ".tar.gz"} {
		if strings.Count(sums, kind+": OK") != 1 {
			t.Errorf("the checksums cover no single %s:\n%s", kind, sums)
		}
	}
	name := "nodewake_" + packagedRelease[1:]
	deb := filepath.Join(dist, name+"_"+runtime.GOARCH+".deb")

	t.Run("the archive has static programs", func(t *testing.T) {
		dir := t.TempDir()
		build(t, dir, "tar", "--extract", "--strip-components=1", "--file", filepath.Join(dist, name+"_linux_"+runtime.GOARCH+".tar.gz"))
		for _, program := range []string{"nodewake", "nodewake-agent", "nodewake-hook", "nodewake-boot"} {
			if got, want := build(t, dir, "./"+program, "--version"), program+" "+packagedRelease; got != want {
				t.Errorf("--version printed %q, want %q", got, want)
			}
			file, err := elf.Open(filepath.Join(dir, program))
			must(t, err)
			if file.Section(".interp") != nil {
				t.Errorf("%s needs a dynamic linker", program)
			}
			must(t, file.Close())
		}
	})

	t.Run("the unpacked deb runs a job", func(t *testing.T) {
		dir := t.TempDir()
		build(t, dir, "dpkg-deb", "--extract", deb, ".")
		build(t, filepath.Join(dir, "usr/share"), "grep", "--quiet", "compdef nodewake", "zsh/vendor-completions/_nodewake")
		build(t, filepath.Join(dir, "usr/share"), "grep", "--quiet", "complete -c nodewake", "fish/vendor_completions.d/nodewake.fish")
		build(t, filepath.Join(dir, "usr/share"), "bash", "-ec", ". bash-completion/completions/nodewake; complete -p nodewake")
		c := newCluster(t)
		c.upFrom(filepath.Join(dir, "usr/bin"), fourCores)
		c.wantJobToRun(packagedRelease)
		if program := c.run("readlink", "/proc/"+strconv.Itoa(c.pid("agent"))+"/exe"); filepath.Base(program) != "nodewake-agent" {
			t.Errorf("local mode's agent is %s, want nodewake-agent", program)
		}
	})

	t.Run("dpkg upgrades, downgrades and removes it", func(t *testing.T) {
		t.Log(rerunIsolated(t, "-test.run=^TestPackages$", "-test.v", deb, build(t, checkout, "scripts/build-released.sh")))
	})
}

// upgradeAndRemove takes the package through its life on a head node whose Slurm is running.
func upgradeAndRemove(t *testing.T, deb, released string) {
	// The agent keeps trying a stack that isn't there.
	noStack := httptest.NewServer(http.NotFoundHandler())
	defer noStack.Close()
	d := newCluster(t).newChroot("AWS_ENDPOINT_URL="+noStack.URL, "AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test")
	d.run("cp", deb, filepath.Join(d.root, "nodewake.deb"))
	d.run("cp", released, filepath.Join(d.root, "released"))
	original := "ClusterName=site\nSlurmctldHost=localhost\nSlurmUser=slurm\nStateSaveLocation=/var/lib/slurm/slurmctld\n" +
		"SlurmctldPidFile=/run/slurmctld/slurmctld.pid\nSlurmctldParameters=enable_configless\nSelectType=select/cons_tres\n" +
		"SelectTypeParameters=CR_CPU_Memory\nNodeName=own State=FUTURE\nPartitionName=own Nodes=own\n"
	d.put("etc/slurm/slurm.conf", original)
	d.sh("systemctl start munge; systemctl start slurmctld; scontrol ping")
	const agent, controller = "run/nodewake-agent.service.pid", "run/slurmctld.service.pid"

	d.sh("dpkg --install /nodewake.deb")
	if d.get("etc/slurm/slurm.conf") != original || d.get(agent) != "" {
		t.Error("the package changed slurm.conf, or started the agent")
	}
	d.sh("nodewake install --cluster site --region us-east-1 --offline --yes")

	conf, oldAgent, oldController := d.get("etc/slurm/slurm.conf"), d.get(agent), d.get(controller)
	d.sh("dpkg --install /nodewake.deb; systemctl is-active nodewake-agent")
	if d.get(agent) == oldAgent || d.get(controller) != oldController || d.get("etc/slurm/slurm.conf") != conf {
		t.Error("an upgrade must restart the agent, and leave slurmctld and slurm.conf alone")
	}
	d.awaitAgentProgram("/usr/bin/nodewake-agent")
	d.rollBackAndReturn(original)

	_, refusal, exit := d.trySh("dpkg --remove nodewake")
	if exit == 0 {
		t.Fatal("the package was removed from under Slurm's hooks")
	}
	d.wantIn("the refusal", refusal, "nodewake uninstall", "/prolog", "nodewake-agent.service")
	d.sh("nodewake-hook --version; systemctl is-active nodewake-agent")
	d.wantIn("a forced removal", d.sh("NODEWAKE_FORCE_REMOVE=1 dpkg --remove nodewake 2>&1; test ! -e /usr/bin/nodewake"), "no node is woken")

	d.sh("dpkg --install /nodewake.deb; nodewake uninstall --offline --yes; dpkg --purge nodewake; test ! -e /usr/bin/nodewake; scontrol ping")
	if got := d.get("etc/slurm/slurm.conf"); got != original {
		t.Errorf("slurm.conf is left as:\n%s", got)
	}
}

// rollBackAndReturn runs the released nodewake, which has no nodewake-agent, under this checkout's unit.
func (d chroot) rollBackAndReturn(originalConf string) {
	// Replacing only nodewake by hand leaves a nodewake-agent of another version.
	d.sh("install /released /usr/bin/nodewake; systemctl restart nodewake-agent")
	d.awaitAgentProgram("/usr/bin/nodewake")

	d.sh(`dpkg-deb --raw-extract /nodewake.deb /old; cd /old; rm usr/bin/nodewake-agent DEBIAN/md5sums; install /released usr/bin/nodewake
		sed -i 's/^Version:.*/Version: 1.0.0/' DEBIAN/control; dpkg-deb -Znone --build /old /old.deb
		dpkg --install /old.deb; test ! -e /usr/bin/nodewake-agent`)
	d.awaitAgentProgram("/usr/bin/nodewake")
	d.sh("nodewake install --offline --yes; grep '^ExecStart=/usr/bin/nodewake agent ' /etc/systemd/system/nodewake-agent.service")

	d.sh("dpkg --install /nodewake.deb; nodewake install --offline --yes")
	d.awaitAgentProgram("/usr/bin/nodewake-agent")
	// As docs/operating.md says, the released programs don't know the one hook.
	d.sh("/released uninstall --offline --yes; rm /usr/local/libexec/nodewake/job-end; rmdir /usr/local/libexec/nodewake")
	d.sh("test ! -e /etc/systemd/system/nodewake-agent.service")
	if got := d.get("etc/slurm/slurm.conf"); got != originalConf {
		d.t.Errorf("the released uninstall left slurm.conf as:\n%s", got)
	}
	d.sh("nodewake install --cluster site --region us-east-1 --offline --yes")
}

// awaitAgentProgram waits until the unit's main process is that program.
func (d chroot) awaitAgentProgram(path string) {
	d.t.Helper()
	d.await("the unit to run "+path, func() bool {
		program, _, _ := d.trySh("readlink /proc/$(cat /run/nodewake-agent.service.pid)/exe")
		return program == path
	})
}
