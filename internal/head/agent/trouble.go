package agent

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"syscall"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/text"
)

// diskTask is something that needs a writable state folder. Its text says what its failure costs.
type diskTask string

const (
	savingState   diskTask = "can't save its state, so a push can't change Slurm's nodes, and a restart loses some timestamps"
	emptyingSpool diskTask = "can't use its spool, so start-up times are less exact"
	listening     diskTask = "can't listen for the hooks, so a job starts up to 30 s after its nodes are up"
)

var errNoNodesShown = errors.New("scontrol shows none of nodewake's nodes, though some are awake")

// troubles is what the agent can't do at present. Each snapshot repeats it.
type troubles struct {
	slurm error
	// slurmReadAt is the last good reading, and slurmTold says that a snapshot has had slurm since.
	slurmReadAt time.Time
	slurmTold   bool
	disk        map[diskTask]string
}

// noteReading takes what watch returned. Output that has no node in it parses, but is no reading either.
func (a *agent) noteReading(shown shownNodes, err error) {
	t := &a.troubles
	switch {
	case shown == nil:
		t.slurm = err
	case len(shown) == 0 && a.anyAwake():
		t.slurm = errNoNodesShown
	default:
		if t.slurmTold { // The cloud's clock for the alarm is running.
			a.snapshotAt = time.Time{}
		}
		t.slurm, t.slurmTold, t.slurmReadAt = nil, false, storable(a.host.Now())
	}
}

func (a *agent) anyAwake() bool {
	for _, n := range a.Nodes {
		if n.Wake != "" {
			return true
		}
	}
	return false
}

// noteDisk logs and reports a task's failure once, and its end. It fails no turn, since the agent works without its folder.
func (a *agent) noteDisk(task diskTask, err error) {
	was, cause := a.troubles.disk[task], ""
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		cause = errno.Error()
	} else if err != nil {
		cause = err.Error()
	}
	switch {
	case cause == was:
		return
	case err != nil:
		a.Log.Error("the agent "+string(task), "error", err)
		a.troubles.disk[task] = cause
	default:
		a.Log.Info("this is over: the agent " + string(task))
		delete(a.troubles.disk, task)
	}
	a.hear(routine)
	a.snapshotAt = time.Time{}
}

// tellTrouble gives a snapshot's account of the troubles.
func (a *agent) tellTrouble() (told events.Trouble) {
	const longest = 300
	t := &a.troubles
	if t.slurm != nil {
		told.SlurmError, told.SlurmReadAt, t.slurmTold = text.Clip(text.OneLine(t.slurm.Error()), longest), t.slurmReadAt, true
	}
	for _, task := range slices.Sorted(maps.Keys(t.disk)) {
		told.DiskErrors = append(told.DiskErrors, fmt.Sprintf("%s (%s: %s)", task, a.StateDir, t.disk[task]))
	}
	return told
}
