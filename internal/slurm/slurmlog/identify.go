package slurmlog

import (
	"errors"
	"slices"
)

// signs is what a source's lines have shown of who wrote it.
type signs struct {
	text, stamps, ticks bool
	// controller is beyond doubt, and ends the search.
	controller bool
	// daemon is another of Slurm's.
	daemon string
	// slurm is for lines that any of Slurm's daemons might write.
	slurm bool
	// unstamped is for slurmctld's messages without a time.
	unstamped bool
}

func containsAny(b []byte, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return contains(b, part) })
}

func (s *signs) seeUnstamped(line []byte) {
	s.text = s.text || len(line) > 0
	message, ticks := cutTicks(line)
	known := parseMessage(message, true).kind != nothing
	s.ticks = s.ticks || ticks && (known || contains(message, "slurm"))
	s.unstamped = s.unstamped || known
}

func (s *signs) see(e entry, k kind) {
	s.text, s.stamps = true, true
	m := e.message
	switch {
	case string(e.program) == "slurmd" || string(e.program) == "slurmstepd" || string(e.program) == "slurmdbd":
		s.daemon = string(e.program)
	case isForeign(e.program):
	case k != nothing, len(e.program) > 0:
		s.controller = true
	case !e.bracketed: // ParallelCluster's own logs speak of Slurm too.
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

// isForeign is for the other programs in a machine's syslog.
func isForeign(program []byte) bool { return len(program) > 0 && !hasPrefix(program, "slurmctld") }

// quietError is the verdict on a source that shows nothing of who wrote it, as
// slurmctld.log may just after its rotation.
type quietError string

func (e quietError) Error() string { return string(e) }

// verdict says why a source that has been read to its end is no slurmctld.log.
func (s *signs) verdict(binary bool) error {
	const where = "; `scontrol show config | grep SlurmctldLogFile` on the head node names the right file"
	switch {
	case s.controller:
		return nil
	case s.daemon != "":
		return errors.New("this is a " + s.daemon + " log, not slurmctld's" + where)
	case s.slurm:
		return nil
	case s.ticks:
		return errors.New("it was written with LogTimeFormat=clock, which has no wall time; set LogTimeFormat=iso8601_ms in slurm.conf")
	case binary:
		return errors.New("this is binary data, not a Slurm log" + where)
	case !s.text:
		return quietError("it is empty, so it is no Slurm log; if it was just rotated, read the older files")
	case s.unstamped:
		return errors.New("its lines have no times that can be read; use slurmctld.log itself, or `journalctl -u slurmctld -o short-iso-precise`")
	case s.stamps:
		return quietError("this is not a Slurm log: none of its lines is slurmctld's" + where)
	}
	return errors.New("this is not a Slurm log: no line starts with a time such as [2025-03-01T12:00:00.000]" + where)
}
