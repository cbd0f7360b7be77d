package hook

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/nodewake/nodewake/internal/head/spool"
)

// power spools our nodes and hands the rest to the site's program. Neither waits for the other.
func (h *hook) power(entry spool.Entry, more []string) int {
	var isOurs ownership
	var theirs string
	var err error
	if h.siteProgram != "" {
		var ours string
		isOurs, err = readOwnership(h.includeFile, h.getenv("SLURM_CONF"))
		if err == nil {
			ours, theirs, err = isOurs.split(entry.Nodes)
		}
		if err == nil { // Otherwise the agent gets all, and picks its own.
			entry.Nodes = ours
		}
	}
	spooled := make(chan error, 1)
	go func() { spooled <- h.spool(entry) }()
	status := 0
	if theirs != "" {
		status = h.handOver(isOurs, theirs, more, entry.Nodes != "")
	}
	if err = errors.Join(err, <-spooled); err != nil {
		fmt.Fprintln(h.stderr, err)
		return cmp.Or(status, 1)
	}
	return status
}

func (h *hook) spool(entry spool.Entry) error {
	if entry.Nodes == "" {
		return nil
	}
	defer func() { _ = Reach(h.stateDir) }() // If this fails, the agent reads the spool at its next turn.
	return spool.In(h.stateDir).Add(entry)
}

// handOver runs the site's program on its nodes. mixed says that the call had nodes of ours too.
func (h *hook) handOver(isOurs ownership, theirs string, more []string, mixed bool) int {
	cmd := exec.Command(h.siteProgram, append([]string{theirs}, more...)...)
	if whole := h.getenv(resumeFileVariable); whole != "" {
		// Even a call with none of our nodes can have a job that has some.
		data, err := cutResumeFile(whole, theirs, isOurs)
		path, fileErr := inMemory(data)
		if err = errors.Join(err, fileErr); err != nil && !mixed {
			path = whole
		} else if err != nil {
			fmt.Fprintln(h.stderr, err)
		}
		cmd.Env = append(os.Environ(), resumeFileVariable+"="+path)
	}
	return h.runSite("program", cmd)
}

// runSite returns the status of one of the site's programs.
func (h *hook) runSite(what string, cmd *exec.Cmd) int {
	cmd.Stdout, cmd.Stderr = h.stdout, h.stderr
	err := cmd.Run()
	var exit *exec.ExitError
	switch {
	case err == nil:
		return 0
	case errors.As(err, &exit) && exit.ExitCode() > 0:
		return exit.ExitCode()
	}
	fmt.Fprintf(h.stderr, "run the site's %s %s: %v\n", what, cmd.Path, err)
	return 1
}
