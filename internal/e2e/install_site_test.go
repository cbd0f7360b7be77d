//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/nodewake/nodewake/internal/sim/local/proc"
)

// ownSite is a Slurm cluster that its admin set up, with local mode's cloud and
// munged beside it. Local mode's own slurmctld and agent are gone, and each
// slurmd runs from a copy of the site's config in its own folder.
type ownSite struct {
	*cluster
	// base is the part of slurm.conf that any Slurm on this machine needs.
	base string
	// distribution is the flag of install, and nodeConf a node's slurm.conf within its spool.
	distribution, nodeConf string
}

// controllerHost is one head node, with a root folder of its own.
type controllerHost struct {
	*ownSite
	name, root string
}

// slurmdScript stands in for slurmd, on the site's nodes and on instances: it
// takes a copy of the config at boot, as from an image's set-up script.
const slurmdScript = `#!/bin/sh
[ "$1" = -V ] && exec %[1]s -V
for conf; do :; done
home=${conf%%/*}
mkdir -p $home && rm -f $home/*.conf && echo $home >>%[2]s/homes && %[2]s/copy-config $home
SLURM_CONF=$conf exec %[1]s "$@"
`

// copyScript copies from the controller that runs it. A new node gets what was copied last.
const copyScript = `#!/bin/sh
[ -n "$1" ] || echo ${SLURM_CONF%%/*} >%[1]s/source
from=$(cat %[1]s/source 2>/dev/null || echo %[1]s/a/etc/slurm)
for home in ${1:-$(cat %[1]s/homes)}; do
	[ -d $home ] || continue
	for file in $from/*.conf; do
		name=${file##*/}
		cp $file $home/.$name.$$
		[ $name != slurm.conf ] || printf 'SlurmdSpoolDir=%%s\nSlurmdPidFile=%%s/slurmd.pid\n' $home $home >>$home/.$name.$$
		mv $home/.$name.$$ $home/$name
	done
done
`

// systemctlScript is as much of systemd as install needs. It runs the unit's own command and variables.
const systemctlScript = `#!/bin/sh
root=%[1]s unit=${2%%.service}
echo "$@" >>$root/systemctl.log
running() { [ -s $root/$unit.pid ] && grep -qsv ') Z ' /proc/$(cat $root/$unit.pid)/stat; }
case $1 in stop|restart)
	running && kill $(cat $root/$unit.pid)
	while running; do sleep 0.05; done
	rm -f $root/$unit.pid
esac
case $1 in start|restart) running && exit ;; *) exit 0 ;; esac
export RES_OPTIONS=attempts:0 AWS_ACCESS_KEY_ID=head-node
if [ $unit = slurmctld ]; then
	export SLURM_CONF=$root/etc/slurm/slurm.conf
	command="%[2]s slurmctld -D"
	eval "$(sed -n 's/[$][$]/\\$/g; s/^ExecStartPre=-+//p' $root/etc/systemd/system/slurmctld.service.d/*.conf 2>/dev/null)"
else
	unset NODEWAKE_CLUSTER SLURM_CONF AWS_REGION AWS_DEFAULT_REGION
	eval "$(sed -n 's/^Environment=/export /p' $root/etc/systemd/system/$unit.service)"
	command=$(sed -n 's/[$][$]/\\$/g; s/^ExecStart=//p' $root/etc/systemd/system/$unit.service)
fi
eval "exec $command" </dev/null >>$root/$unit.log 2>&1 &
echo $! >$root/$unit.pid
`

func startOwnSite(t *testing.T, policy string, flags ...string) *ownSite {
	t.Parallel()
	s := &ownSite{cluster: newCluster(t)}
	s.distribution, s.nodeConf = "--sync-command="+s.work+"/copy-config", "slurm.conf"
	slurmd, err := exec.LookPath("slurmd")
	must(t, err)
	s.write("shims/slurmd", fmt.Sprintf(slurmdScript, slurmd, s.work))
	s.write("homes", "")
	s.write("copy-config", fmt.Sprintf(copyScript, s.work))
	s.env[0] = "PATH=" + filepath.Join(s.work, "shims") + ":" + os.Getenv("PATH")
	s.up(policy, flags...)
	s.write("c/run/agent.off", "")
	s.end(s.pid("agent"), syscall.SIGTERM)
	s.end(s.pid("slurmctld"), syscall.SIGTERM)

	me, err := user.Current()
	must(t, err)
	conf := s.read("c/etc/slurm.conf")
	s.base = "ClusterName=site\nSlurmUser=" + me.Username + "\nStateSaveLocation=" + s.work + "/state\n"
	for _, line := range regexp.MustCompile(`(?m)^(SlurmctldPort|SlurmdUser|Auth\w+|SlurmdLogFile|MailProg|ProctrackType|TaskPlugin|MpiDefault|`+
		`CommunicationParameters|SlurmdParameters|DebugFlags)=.*\n`).FindAllString(conf, -1) {
		s.base += line
	}
	must(t, os.Mkdir(filepath.Join(s.work, "state"), 0o755))
	s.env = append(s.env, "SLURM_CONF="+filepath.Join(s.work, "a/etc/slurm/slurm.conf"), "RES_OPTIONS=attempts:0")
	t.Cleanup(s.endSlurmds)
	return s
}

// end signals a process of this test's, and waits for it to go.
func (s *ownSite) end(pid int, signal syscall.Signal) {
	s.t.Helper()
	if syscall.Kill(pid, signal) == nil {
		s.await("a process to end", func() bool { return !proc.Alive(pid) })
	}
}

func (s *ownSite) endByFile(path string, signal syscall.Signal) {
	s.t.Helper()
	data, _ := os.ReadFile(path)
	if pid, err := strconv.Atoi(strings.TrimSpace(string(data))); err == nil {
		s.end(pid, signal)
		_ = os.Remove(path)
	}
}

// endSlurmds also lets go of the jobs that a failed test left on the site's nodes.
func (s *ownSite) endSlurmds() {
	traces, _ := filepath.Glob(filepath.Join(s.work, "*.trace"))
	for _, trace := range traces {
		s.write(strings.TrimSuffix(filepath.Base(trace), ".trace")+".go", "")
	}
	files, _ := filepath.Glob(filepath.Join(s.work, "n", "*", "slurmd.pid"))
	for _, file := range files {
		if !strings.Contains(file, "/n/p-") { // An instance's slurmd has gone with the instance.
			s.endByFile(file, syscall.SIGKILL)
		}
	}
}

// address gives one of the site's own nodes a port that no other cluster takes.
func (s *ownSite) address(node string) string {
	cmd := s.command(context.Background(), "nodewake", "local", "assign-ports")
	cmd.Stdin = strings.NewReader("NodeName=" + node + " \n")
	out, err := cmd.Output()
	must(s.t, err)
	return strings.TrimSpace(string(out))
}

// startNodeCommand starts the slurmd of the site's node $node. It leaves the
// process group, which later versions of Slurm kill when a power-saving program ends.
func (s *ownSite) startNodeCommand() string {
	return fmt.Sprintf("RES_OPTIONS=attempts:0 setsid %[1]s/shims/slurmd -D $boot -N $node -f %[1]s/n/$node/slurm.conf </dev/null >>%[1]s/$node.log 2>&1 &\n"+
		"until grep -qsx %[1]s/n/$node %[1]s/homes; do sleep 0.1; done", s.work)
}

// apart is the start of a command that runs in a namespace of its own.
func apart(kind string) string {
	if os.Geteuid() != 0 {
		kind += " --map-current-user --keep-caps"
	}
	return "unshare " + kind
}

// addController writes a head node's slurm.conf. With a host name, its slurmctld runs in a namespace that has it.
func (s *ownSite) addController(name, hostName, conf string) *controllerHost {
	h := &controllerHost{ownSite: s, name: name, root: filepath.Join(s.work, name)}
	s.write(name+"/etc/slurm/slurm.conf", s.base+"SlurmctldPidFile="+h.root+"/slurmctld.own-pid\n"+conf)
	s.write(name+"/etc/slurm/cgroup.conf", s.read("c/etc/cgroup.conf"))
	wrapper := ""
	if hostName != "" {
		wrapper = apart("--uts") + " " + s.write(name+"/named", "#!/bin/sh\nhostname "+hostName+" && exec \"$@\"\n")
	}
	s.write(name+"/bin/systemctl", fmt.Sprintf(systemctlScript, h.root, wrapper))
	s.t.Cleanup(func() {
		for _, unit := range []string{"nodewake-agent", "slurmctld"} {
			if lines := strings.Split(s.read(name+"/"+unit+".log"), "\n"); s.t.Failed() {
				s.t.Logf("%s of %s ends with:\n%s", unit, name, strings.Join(lines[max(0, len(lines)-50):], "\n"))
			}
			h.kill(unit)
		}
	})
	h.systemctl("start", "slurmctld")
	return h
}

func (h *controllerHost) systemctl(args ...string) { h.run(h.root+"/bin/systemctl", args...) }

func (h *controllerHost) kill(unit string) {
	h.endByFile(filepath.Join(h.root, unit+".pid"), syscall.SIGKILL)
}

func (h *controllerHost) conf(name string) string { return h.read(h.name + "/etc/slurm/" + name) }

func (h *controllerHost) args(command string, more ...string) []string {
	args := []string{command, "--root", h.root, "--systemctl", h.root + "/bin/systemctl"}
	if command == "install" {
		args = append(args, "--restart-command", h.root+"/bin/systemctl restart slurmctld", h.distribution,
			"--agent-arg", "--config-filter="+h.dir+"/bin/nodewake local assign-ports", "--agent-arg", "--snapshot-every=5s")
	}
	return slices.Concat(args, more)
}

func (h *controllerHost) awaitSlurmctld() {
	h.t.Helper()
	h.await("slurmctld to answer", func() bool {
		_, _, exit := h.try("sinfo")
		return exit == 0
	})
}

func (h *controllerHost) install(more ...string) string {
	h.t.Helper()
	h.awaitSlurmctld()
	return h.run("nodewake", h.args("install", more...)...)
}

// awaitNode waits until Slurm has one of our nodes, and the agent has finished with that change.
func (h *controllerHost) awaitNode(name string) {
	h.t.Helper()
	h.await("the agent to bring "+name+" into Slurm", func() bool {
		memory := h.read(h.name + "/var/lib/nodewake/agent.json")
		_, _, exit := h.try("scontrol", "show", "node", name)
		return exit == 0 && strings.Contains(memory, `"installed"`) && !strings.Contains(memory, `"restarting"`)
	})
}
