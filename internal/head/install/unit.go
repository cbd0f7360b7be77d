package install

import (
	"bytes"
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// execLine is the agent's command, as a unit file needs it.
func (s *installer) execLine(args ...string) string {
	args = append([]string{"--include-file=" + s.includeFile()}, args...)
	if s.Controller != "" {
		args = append(args, "--controller="+s.Controller)
	}
	command := AgentCommand(s.Program, args...)
	line := unitWord(command[0]) // systemd expands no variable in the program's own path.
	for _, arg := range command[1:] {
		line += " " + unitWord(strings.ReplaceAll(arg, "$", "$$"))
	}
	return line
}

// dropIn is for slurmctld's own unit, in a cluster that has a backup controller.
func (s *installer) dropIn() string {
	return ownHeader + "[Service]\n# slurmctld ends the jobs on any node that another controller added while this host was away.\n" +
		"ExecStartPre=-+" + s.execLine("--catch-up", "--slurm-conf="+s.SlurmConf) + "\n"
}

func (s *installer) unit() string {
	args := []string{"--state-dir=" + s.Root.stateDir(), "--restart-command=" + s.RestartCommand, "--reconfigure"}
	if s.SyncCommand != "" {
		args = append(args, "--sync-command="+s.SyncCommand)
	}
	var environment strings.Builder
	for _, variable := range []string{
		"NODEWAKE_CLUSTER=" + s.Cluster, "AWS_REGION=" + s.Region, "AWS_PROFILE=" + s.AWSProfile, "SLURM_CONF=" + s.SlurmConf, "PATH=" + unitPath(),
	} {
		if !strings.HasSuffix(variable, "=") {
			environment.WriteString("Environment=" + unitWord(variable) + "\n")
		}
	}
	return ownHeader + `[Unit]
Description=nodewake agent, which links Slurm to the cluster's stack
Wants=network-online.target
After=network-online.target remote-fs.target slurmctld.service
StartLimitIntervalSec=0

[Service]
# Naming the user sets HOME, where the AWS SDK looks for profiles.
User=root
` + environment.String() + "EnvironmentFile=-" + s.Root.EnvFile() + "\nExecStart=" + s.execLine(append(args, s.AgentArgs...)...) + `
SyslogIdentifier=nodewake
Restart=always
RestartSec=1

[Install]
WantedBy=multi-user.target
`
}

// unitWord quotes text so that systemd reads it back unchanged.
func unitWord(text string) string {
	text = strings.ReplaceAll(text, "%", "%%")
	if quoted := strconv.Quote(text); quoted != `"`+text+`"` || strings.ContainsAny(text, " ';") || text == "" {
		return quoted
	}
	return text
}

// unitPath is systemd's own, and wherever Slurm's commands are.
func unitPath() string {
	folders := []string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"}
	for _, program := range []string{"slurmctld", "scontrol"} {
		if path, err := exec.LookPath(program); err == nil && !slices.Contains(folders, filepath.Dir(path)) {
			folders = slices.Insert(folders, 0, filepath.Dir(path))
		}
	}
	return strings.Join(folders, ":")
}

// chooseAgent is a shell script that gets nodewake as $0, nodewake-agent as $1, and then the agent's arguments.
// It chooses at each start, because a downgrade or an upgrade by hand can leave
// nodewake-agent missing or of another version while the unit stays as it is.
const chooseAgent = `slim=$1; shift; version=$("$0" --version); ` +
	`[ "$("$slim" --version)" = "nodewake-agent ${version#* }" ] && exec "$slim" "$@"; exec "$0" agent "$@"`

// AgentCommand is the command that starts the agent of the nodewake at program.
// It prefers a nodewake-agent in the same folder.
func AgentCommand(program string, args ...string) []string {
	if slim := beside(program, "nodewake-agent"); slim != "" {
		return append([]string{"/bin/sh", "-c", chooseAgent, program, slim}, args...)
	}
	return append([]string{program, "agent"}, args...)
}

// StaleAgent returns the nodewake-agent beside program if the two differ in version, and otherwise "".
func StaleAgent(ctx context.Context, program string) string {
	versionOf := func(path string) string {
		out, _ := exec.CommandContext(ctx, path, "--version").Output() // A program that can't run has no version.
		_, version, _ := bytes.Cut(out, []byte(" "))
		return string(version)
	}
	if slim := beside(program, "nodewake-agent"); slim != "" && versionOf(slim) != versionOf(program) {
		return slim
	}
	return ""
}

// beside returns the executable of that name in program's folder, or "".
func beside(program, name string) string {
	path, _ := exec.LookPath(filepath.Join(filepath.Dir(program), name))
	return path
}
