package slurmlog

// kind is what a line says has happened.
type kind uint8

const (
	nothing kind = iota

	submitted
	allocated
	// configured ends a job's CONFIGURING state. With a PrologSlurmctld, every job has that state.
	configured
	// configuredOnTick is the same, noticed by Slurm's 30 s timer. Such a job waited for nodes, not for a prolog.
	configuredOnTick
	// poweredUp is Slurm's own statement that the job waited for a node to power up.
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
	// perhapsWaking is a line whose words may be node names. It counts for the nodes that have a job waiting.
	perhapsWaking
	responding
	// identified gives the instance behind a node.
	identified
	// notResponding is a node that was up, and has stopped responding or is being rebooted.
	notResponding
	reasonSet
	// setDown takes a node out of service, booting or not.
	setDown
	// bootStopped is a drain of a node that Slurm says was booting.
	bootStopped
	// drained takes a node out of service, but lets its jobs and its boot go on.
	drained
	// returned puts a node back in service.
	returned
	timedOut
	// sleepAsked is a POWER_DOWN, which Slurm delays until the node is empty.
	sleepAsked
	suspending
)

// event is one line of interest. Its slices are valid only until its stream advances.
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
