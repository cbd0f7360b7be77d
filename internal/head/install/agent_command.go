package install

import (
	"bytes"
	"context"
	"os/exec"
	"path/filepath"
)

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
