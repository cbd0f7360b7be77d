//go:build e2e && vm

package e2e

import (
	"fmt"
	"io"
	"net"
	"path/filepath"
	"slices"

	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// kernelOptions turn off what QEMU emulates slowly, and lengthen the kernel's timeouts.
const kernelOptions = "root=/dev/vda rw console=ttyS0 quiet mitigations=off systemd.ssh_auto=no systemd.getty_auto=no " +
	"systemd.mask=timers.target systemd.default_timeout_start_sec=600"

// guest is a virtual machine that stands for one instance.
type guest struct {
	site  *vmSite
	place int
	id    lifecycle.InstanceID
	kind  catalog.InstanceType
	// off is closed once the machine's latest boot has ended.
	off <-chan struct{}
}

// newGuest has a fresh disk, and no power yet.
func (s *vmSite) newGuest(id lifecycle.InstanceID, instanceType string) *guest {
	kind, known := catalog.Builtin().Lookup(instanceType)
	if !known {
		s.t.Fatalf("the catalogue has no %s", instanceType)
	}
	s.mu.Lock()
	m := &guest{site: s, place: len(s.machines), id: id, kind: kind}
	s.machines[addressOf(m.place)] = m
	s.mu.Unlock()

	s.run("cp", "--sparse=always", filepath.Join(s.image, "disk.img"), m.file("disk"))
	s.run("sh", "-ec", `ip tuntap add "$0" mode tap; ip link set "$0" master "$1" up`, m.file("tap"), bridge)
	s.t.Cleanup(func() { s.run("ip", "link", "delete", m.file("tap")) })
	return m
}

func (m *guest) file(name string) string { return fmt.Sprint(name, m.place) }

// memoryMiB is less than the type's figure, as EC2's is. On a c6i.large, Linux
// has 3816 of 4096 MiB, and with this much it has the same here.
func (m *guest) memoryMiB() int { return m.kind.MemoryMiB - m.kind.MemoryMiB/40 }

func (m *guest) powerOn() {
	s := m.site
	// cloud-init knows EC2 by a serial number that starts with ec2.
	serial := fmt.Sprintf("ec200000-0000-4000-8000-%012d", m.place)
	m.off = s.startProgram(m.file("qemu"), "qemu-system-x86_64", "-nodefaults", "-display", "none",
		"-accel", "tcg,thread=multi", "-machine", "q35", "-cpu", "Westmere",
		"-smp", fmt.Sprintf("sockets=1,cores=%d,threads=%d", m.kind.Cores, m.kind.ThreadsPerCore), "-m", fmt.Sprint(m.memoryMiB()),
		"-smbios", fmt.Sprintf("type=1,manufacturer=Amazon EC2,product=%s,uuid=%s,serial=%[2]s", m.kind.Name, serial),
		"-kernel", filepath.Join(s.image, "root/vmlinuz"), "-initrd", filepath.Join(s.image, "root/initrd.img"),
		"-append", kernelOptions+" systemd.setenv=AWS_ENDPOINT_URL="+s.gateway.url,
		"-drive", "if=virtio,format=raw,cache=unsafe,file="+m.file("disk"),
		"-netdev", "tap,id=vpc,script=no,downscript=no,ifname="+m.file("tap"),
		"-device", "virtio-net-pci,netdev=vpc,romfile=,mac="+macOf(m.place), "-device", "virtio-rng-pci",
		"-serial", "file:"+m.file("console"), "-monitor", "unix:"+m.file("monitor")+",server,nowait")
	off := m.off
	s.t.Cleanup(func() {
		if s.t.Failed() && off == m.off {
			m.showLogs()
		}
	})
}

func (m *guest) showLogs() {
	m.site.t.Logf("the console of %s ends with:\n%s", m.id, lastLines(m.console(), 20))
	logs, _, _ := m.try("journalctl --boot | grep -v sshd | tail -n 60; tail -n 30 /var/log/nodewake-boot.log")
	m.site.t.Logf("its logs end with:\n%s", logs)
}

func (m *guest) console() string { return m.site.read(m.file("console")) }

func (m *guest) isOff() bool {
	select {
	case <-m.off:
		return true
	default:
		return false
	}
}

// stop presses the power button, as EC2 does, and waits for the shutdown.
func (m *guest) stop() {
	monitor, err := net.Dial("unix", filepath.Join(m.site.work, m.file("monitor")))
	must(m.site.t, err)
	defer monitor.Close()
	m.site.awaitSlowly("the shutdown", func() bool {
		// A press is lost until systemd-logind watches the button. The last one finds QEMU gone.
		_, _ = io.WriteString(monitor, "system_powerdown\n")
		return m.isOff()
	})
}

// await fails at once if the machine goes off instead.
func (m *guest) await(what string, done func() bool) {
	m.site.t.Helper()
	m.site.awaitSlowly(what, func() bool {
		if m.isOff() {
			m.site.t.Fatalf("%s went off before %s", m.id, what)
		}
		return done()
	})
}

// try runs a script on the machine, as root and outside any job.
func (m *guest) try(script string) (stdout, stderr string, exit int) {
	return m.site.try("unshare", m.site.inImage("ssh", "-F", "/dev/null", "-i", "key", "-o", "BatchMode=yes", "-o", "ConnectTimeout=60",
		"-o", "StrictHostKeyChecking=accept-new", "-o", "UserKnownHostsFile=known_hosts", "-o", "LogLevel=error",
		"root@"+addressOf(m.place), script)...)
}

func (m *guest) run(script string) string {
	m.site.t.Helper()
	stdout, stderr, exit := m.try("set -e\n" + script)
	if exit != 0 {
		m.site.t.Fatalf("%s: exit status %d\n%s%s", script, exit, stdout, stderr)
	}
	return stdout
}

// submit starts a job whose folder is on its node, since the nodes share no files with the test.
func (s *vmSite) submit(script string, flags ...string) job {
	s.t.Helper()
	return s.sbatch("set -e\n"+script, append(flags, "--chdir=/var/tmp")...)
}

// output waits for a job, which must succeed, and returns what it printed on this machine.
func (m *guest) output(j job) string {
	s := m.site
	s.t.Helper()
	m.await("job "+string(j)+" to end", func() bool {
		return !slices.Contains([]string{"PENDING", "CONFIGURING", "RUNNING", "COMPLETING"}, s.outcome(j).state)
	})
	s.wantCompleted(j)
	return m.run("cat /var/tmp/slurm-" + string(j) + ".out")
}
