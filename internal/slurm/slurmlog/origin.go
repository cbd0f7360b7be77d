package slurmlog

import (
	"errors"
	"fmt"
	"slices"
)

const whereTheLogIs = "; `scontrol show config | grep SlurmctldLogFile` on the head node names the right file"

// origin is what a source's lines have shown so far about the program that wrote them.
type origin struct {
	text, stamps, ticks bool
	// controller says that a line was certainly slurmctld's, so no further line is checked.
	controller bool
	// daemon names another Slurm daemon that wrote a line.
	daemon string
	// slurm says that a line could be from any Slurm daemon.
	slurm bool
	// unstamped says that one of slurmctld's messages had no time.
	unstamped bool
	// notText is set if the first bytes contain a NUL. It matters only if no line is Slurm's, as a crash leaves NULs too.
	notText error
	// cutOff says that the gzip stream, the archive or the JSON ended early.
	cutOff bool
}

func containsAny(b []byte, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return contains(b, part) })
}

func (s *origin) seeUnstamped(line []byte) {
	s.text = s.text || len(line) > 0
	message, ticks := cutTicks(line)
	known := parseMessage(message, true).kind != nothing
	fromSlurm := known || contains(message, "slurm")
	s.ticks = s.ticks || (ticks && fromSlurm)
	s.unstamped = s.unstamped || known
}

func (s *origin) see(e entry, k kind) {
	s.text, s.stamps = true, true
	m := e.message
	switch {
	case string(e.program) == "slurmd" || string(e.program) == "slurmstepd" || string(e.program) == "slurmdbd":
		s.daemon = string(e.program)
	case isForeign(e.program):
	case k != nothing, len(e.program) > 0:
		s.controller = true
	case !e.bracketed: // ParallelCluster's own logs mention Slurm too.
	case containsAny(m, "slurmctld version", "sched: ", "backfill: ", "Running as primary controller"):
		s.controller = true
	case hasPrefix(m, "slurmdbd version"):
		s.daemon = "slurmdbd"
	case containsAny(m, "slurmd version", "slurmd started on", "Launching batch job", "launch task StepId", ".batch] ", ".extern] ",
		"done with job", "task/affinity: ", "Slurmd shutdown"):
		s.daemon = "slurmd"
	case containsAny(m, "JobId=", "slurm_", "slurm.conf", "SchedulerParameters", "Recovered ", "POWER: ", "update_node", "auth/", "select/",
		"accounting_storage/", "Terminate signal", "Saving all slurm state", "read_slurm_conf", "Logrotate signal", "returned to service"):
		s.slurm = true
	}
}

// isForeign says that a syslog line is from a program other than slurmctld.
func isForeign(program []byte) bool { return len(program) > 0 && !hasPrefix(program, "slurmctld") }

// inconclusiveError is for a source that doesn't show which program wrote it, like a slurmctld.log that was just rotated.
type inconclusiveError string

func (e inconclusiveError) Error() string { return string(e) }

// check says why a source that has been read to its end is not a slurmctld.log, or returns nil.
func (s *origin) check() error {
	switch {
	case s.cutOff && !s.text:
		return errors.New("its data is cut off before the first line; copy the file again")
	case s.controller:
		return nil
	case s.daemon != "":
		return errors.New("this is a " + s.daemon + " log, not slurmctld's" + whereTheLogIs)
	case s.slurm:
		return nil
	case s.ticks:
		return errors.New("it was written with LogTimeFormat=clock, which has no wall time; set LogTimeFormat=iso8601_ms in slurm.conf")
	case s.notText != nil:
		return fmt.Errorf("%w%s", s.notText, whereTheLogIs)
	case !s.text:
		return inconclusiveError("it is empty, or an export without messages; if the log was just rotated, read the older files")
	case s.unstamped:
		return errors.New("its lines have no times that can be read; use slurmctld.log itself, or `journalctl -u slurmctld -o short-iso-precise`")
	case s.stamps:
		return inconclusiveError("this is not a Slurm log: none of its lines is slurmctld's" + whereTheLogIs)
	}
	return errors.New("this is not a Slurm log: no line starts with a time such as [2025-03-01T12:00:00.000]" + whereTheLogIs)
}
