//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/shared/catalog"
)

// TestUserData boots nodes from the user data that their instances were launched with.
func TestUserData(t *testing.T) {
	if !isolated(t) {
		t.Parallel()
		t.Log(rerunIsolated(t, "-test.run=^TestUserData$", "-test.v"))
		return
	}
	// They share the namespace's firewall and its port 53, so they take turns.
	t.Run("everything from AWS, then a restart", bootFromAWS)
	t.Run("everything from the image and a mount", bootFromImage)
	t.Run("warm-up, then a stop and a hibernation", bootWarm)
	t.Run("set-up fails", bootWithFailingSetup)
	t.Run("wrong checksum", bootWithWrongChecksum)
}

func wantText(t testing.TB, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s is\n%s\nwant\n%s", what, got, want)
	}
}

// reaches says whether a user's connection to the metadata stand-in is answered.
func (s site) reaches(user int, metadata string) bool {
	s.t.Helper()
	const refused = 7
	_, stderr, exit := s.try("setpriv", "--reuid", strconv.Itoa(user), "curl", "--disable", "--noproxy", "*", "--globoff", "-sS", metadata)
	if exit != 0 && exit != refused {
		s.t.Fatalf("curl: %s", stderr)
	}
	return exit == 0
}

func (s site) wantOnlyRootReaches(metadata string) {
	s.t.Helper()
	if root, user := s.reaches(0, metadata), s.reaches(1000, metadata); !root || user {
		s.t.Errorf("the metadata service answers root: %t, and a user: %t; want root alone", root, user)
	}
}

func bootFromAWS(t *testing.T) {
	// Like some sites' scripts, it leaves a daemon and clears the firewall.
	const script = `#!/bin/sh -e
echo "$NODEWAKE_NODE on $(hostname), first: $NODEWAKE_FIRST_START" >>/var/log/setups
sleep 600 &
nft flush ruleset
systemctl start slurmd.service
echo set-up >>/var/log/units
`
	s := newSite(newCluster(t), fromAWS(t, script), script)
	d := s.newDisk("disk")
	d.put("usr/local/bin/nodewake-boot", "#!/bin/sh\necho an older build >>/var/log/units\n")
	s.gateway.outages.Store(2)
	j := s.sbatch(`exec >seen 2>&1; hostname; hostname -f; getent ahostsv4 p-n-2 | grep -o 'p-n-2.*'; stat -c '%U %a' /etc/munge/munge.key
		systemd-analyze verify --man=no nodewake-boot.service nodewake-give-up.service nodewake-watchdog.service slurmd.service
		/usr/local/bin/nodewake-boot --cluster local; srun true`, "-wp-n-1")
	id := s.instanceOf("p-n-1")
	metadata := serveMetadata(t, "127.0.0.1", id)
	if !s.reaches(1000, metadata) {
		t.Fatal("a user can't reach the metadata service even before the boot")
	}
	powerOff := d.powerOn(metadata)
	d.wantBooted()
	s.wantCompleted(j)

	const order = "munge.service\nnodewake-boot.service\nset-up\nmunge.service\nslurmd.service\n"
	wantText(t, "the order of the first start", d.get("var/log/units"), order)
	wantText(t, "what the job saw", s.read("seen"), "p-n-1\np-n-1.nodes.test\np-n-2.nodes.test\nmunge 600\n"+
		"nodewake boot: this node is set up already, and may have jobs; nothing was done\n")
	s.wantOnlyRootReaches(metadata)
	rules := s.run("nft", "list", "chain", "inet", "nodewake", "output")
	for _, want := range []string{"ip daddr 169.254.169.254", "ip6 daddr fd00:ec2::254"} {
		if !strings.Contains(rules, want+" tcp dport 80 meta skuid != 0 reject") {
			t.Errorf("there is no rule for %s:\n%s", want, rules)
		}
	}
	s.awaitBootReport()

	powerOff()
	metadata = serveMetadata(t, "::1", id)
	powerOff = d.powerOn(metadata)
	d.wantBooted()
	wantText(t, "the order of the second start", d.get("var/log/units"), order)
	s.wantOnlyRootReaches(metadata)

	// The disk now serves as the image of another instance.
	powerOff()
	j = s.sbatch("true", "-wp-n-2")
	d.powerOn(serveMetadata(t, "127.0.0.1", s.instanceOf("p-n-2")))
	d.wantBooted()
	s.wantCompleted(j)
	wantText(t, "what the set-up script saw", d.get("var/log/setups"),
		"p-n-1 on p-n-1, first: true\np-n-1 on p-n-1, first: false\np-n-2 on p-n-2, first: true\n")
	if n := s.gateway.downloads.Load(); n != 1 {
		t.Errorf("the boot program was downloaded %d times in three starts of one disk, want once", n)
	}
}

func bootFromImage(t *testing.T) {
	c := newCluster(t)
	s := newSite(c, resources.NodeSettings{
		Setup: resources.SetupScript{Path: "/usr/local/bin/setup"}, SlurmPrefix: "/var/shared/it's slurm", SlurmConf: filepath.Join(c.dir, "etc", "slurm.conf"),
	}, "")
	d := s.newDisk("disk")
	d.put("usr/local/bin/nodewake-boot", string(bootProgram(t)))
	d.put("usr/local/bin/setup", "#!/bin/sh\nmkdir -p \"/var/shared/it's slurm\" && mount --no-mtab --rbind /usr \"/var/shared/it's slurm\"\n")
	d.put("etc/munge/munge.key", s.read("c/etc/munge.key"))
	d.put("etc/enabled-units", "")
	d.put("etc/absent-units", "slurmd.service")
	j := s.sbatch(`exec >seen 2>&1; hostname; ls /run/systemd/system; systemd-analyze verify --man=no slurmd.service`, "-wp-n-1")
	metadata := serveMetadata(t, "127.0.0.1", s.instanceOf("p-n-1"))
	d.powerOn(metadata)
	d.wantBooted()
	s.wantCompleted(j)

	wantText(t, "what the job saw", s.read("seen"), "ip-127-0-0-1\nnodewake-boot.service\nnodewake-give-up.service\nnodewake-watchdog.service\nscope.d\nslurmd.service\n")
	wantText(t, "NodeHostName", s.run("sinfo", "--noheader", "--nodes=p-n-1", "--format=%n"), "ip-127-0-0-1")
	if !s.reaches(1000, metadata) {
		t.Error("the metadata service is closed to users, though no key can be had from it")
	}
}

func bootWithFailingSetup(t *testing.T) {
	const script = "#!/bin/sh\nseq 5000\necho 'mount.nfs: Connection timed out' >&2\nexit 32\n"
	s := newSite(newCluster(t), fromAWS(t, script), script)
	d := s.newDisk("disk")
	s.sbatch("touch ran", "-wp-n-1")
	metadata := serveMetadata(t, "127.0.0.1", s.instanceOf("p-n-1"))
	d.powerOn(metadata)
	d.wantExit("nodewake-boot.service", 1)
	// The boot program never got that far, so the user data did this.
	s.wantOnlyRootReaches(metadata)

	s.await("status to show the end of the log", func() bool {
		said := s.run("nodewake", "status", "p-n-1")
		return strings.Contains(said, "exit status 32") && strings.Contains(said, "mount.nfs: Connection timed out")
	})
	wantText(t, "what was started", d.get("var/log/units"), "munge.service\nnodewake-boot.service\n")
	if _, err := os.Stat(filepath.Join(s.work, "ran")); err == nil {
		t.Error("the job ran")
	}
}

func bootWithWrongChecksum(t *testing.T) {
	settings := fromAWS(t, "")
	// The object is a script that would leave a trace if it were run.
	const script = "#!/bin/sh\necho the download >>/var/log/units\n"
	build := resources.Object{Bucket: filesBucket, Key: setupScriptKey, SHA256: checksum([]byte("another file"))}
	settings.BootPrograms = map[catalog.Arch]resources.Object{catalog.X86: build, catalog.ARM: build}
	s := newSite(newCluster(t), settings, script)
	metadata := serveMetadata(t, "127.0.0.1", "i-0123456789abcdef0")
	// boot has the given commands run in place of the wait for controller_timeout.
	boot := func(name, meanwhile string) disk {
		d := s.newDisk(name)
		d.put("usr/local/bin/nodewake-boot", "#!/bin/sh\necho an older build >>/var/log/units\n")
		d.put("usr/local/bin/sleep", "#!/bin/sh\n[ $1 = 7200 ] || exec /bin/sleep $1\n"+meanwhile+"\n")
		defer d.powerOn(metadata)()
		d.wantExit("user-data", 1)
		d.awaitExit("nodewake-give-up.service")
		return d
	}
	d := boot("disk", "")

	said, _, _ := strings.Cut(d.get("console"), "\n")
	wantText(t, "the console's first line", said, "nodewake: the downloaded boot program doesn't have the checksum "+build.SHA256)
	wantText(t, "what was started", d.get("var/log/units"), "munge.service\nnodewake-give-up.service\npoweroff\n")
	wantText(t, "the download", d.get("usr/local/bin/nodewake-boot.new"), "")

	const daemon = "cp /bin/sleep /var/tmp/%s; /var/tmp/%[1]s infinity & until grep -q slurm /proc/$!/comm; do :; done"
	for name, meanwhile := range map[string]string{
		"booting": "echo 1 >/run/units/nodewake-boot.service.pid",
		"a-node":  "touch /run/nodewake/slurmd",
		"slurmd":  fmt.Sprintf(daemon, "slurmd"),
		"a-job":   fmt.Sprintf(daemon, "slurmstepd"),
		"no-wait": "exit 1",
	} {
		wantText(t, "what was started with "+name, boot(name, meanwhile).get("var/log/units"), "munge.service\nnodewake-give-up.service\n")
	}
}
