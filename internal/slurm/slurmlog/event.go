package slurmlog

// kind is what a line says has happened.
type kind uint8

const (
	nothing kind = iota

	submitted
	allocated
	// configured is the end of a job's wait, which with a PrologSlurmctld every job has.
	configured
	// configuredOnTick is the end of a wait that outlasted any prolog, and so was for nodes.
	configuredOnTick
	// poweredUp is Slurm's word that the job waited for a node to wake.
	poweredUp
	// exited says that the job ran.
	exited
	// finished follows any end of a job.
	finished
	// aborted is a job's end that may have come before it ran.
	aborted
	requeued
	// signalled is an scancel, which may have been refused or have sent a harmless signal.
	signalled

	// wakeAsked is an admin's POWER_UP.
	wakeAsked
	waking
	// perhapsWaking has words that may be nodes. It counts for those that have a job waiting.
	perhapsWaking
	responding
	// identified gives the instance behind a node.
	identified
	// silent is a node that was up, and is now not responding or being rebooted.
	silent
	reasonSet
	// setDown takes a node out of service, booting or not.
	setDown
	// bootStopped is a drain of a node that Slurm says was booting.
	bootStopped
	timedOut
	// sleepAsked is a POWER_DOWN, which Slurm holds until the node is empty.
	sleepAsked
	suspending
)

// event is one line of interest. Its slices last until its stream moves on.
type event struct {
	kind kind
	at   instant
	job  jobID
	// nodes is a list in Slurm's compressed form.
	nodes []byte
	// text is a partition, a reason or the rest of the line, by kind.
	text  []byte
	clock *clock
}
