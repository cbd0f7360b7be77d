package install

import (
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
