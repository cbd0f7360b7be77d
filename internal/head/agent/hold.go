package agent

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// ourMark starts every reason and comment that nodewake gives a node.
const ourMark = "nodewake: "

const resumeTimedOut = "ResumeTimeout reached"

// holdOn says who, if anyone, has taken a node out of service.
func holdOn(n slurm.Node, t tracked) events.Hold {
	if reason := erasedDrain(n, t); reason != "" {
		return events.Hold{By: events.HeldByAdmin, Reason: reason}
	}
	if !n.Has(slurm.Drain, slurm.Down, slurm.Fail) {
		return events.Hold{}
	}
	if reason, ours := strings.CutPrefix(n.Reason, ourMark); ours {
		return events.Hold{By: events.HeldByNodewake, Reason: reason}
	}
	// A late registration revives a node that Slurm has given up on, and clears its
	// reason. scontrol sets no node down without one.
	wasNoAdmins := t.Hold.By == events.HeldByNodewake || t.Hold.By == events.HeldBySlurm ||
		t.Hold.By == "" && (!n.Has(slurm.Drain, slurm.Fail) || strings.HasPrefix(t.OldReason, ourMark) && !n.Has(slurm.PoweringUp))
	if n.Reason == "" && wasNoAdmins && !n.Has(slurm.Rebooting) {
		return events.Hold{By: events.HeldBySlurm, Reason: "it registered too late"}
	}
	if t.Hold == (events.Hold{By: events.HeldByAdmin}) && n.Has(slurm.Drain) && setBySlurm(n.Reason) {
		return t.Hold // A drain that has lost its reason takes on Slurm's next, and is the admin's still.
	}
	if reason := strings.TrimPrefix(n.Reason, t.OldReason+" : "); setBySlurm(reason) && !n.Has(slurm.Rebooting) {
		return events.Hold{By: events.HeldBySlurm, Reason: reason}
	}
	return events.Hold{By: events.HeldByAdmin, Reason: n.Reason}
}

// setBySlurm knows, word for word, the reasons that Slurm gives by itself. Any
// other is taken to be an admin's, which errs on the side of leaving a node alone.
func setBySlurm(reason string) bool {
	if slices.Contains([]string{
		"Not responding", resumeTimedOut, "Node unexpectedly rebooted", "reboot timed out", "Bad core count",
		"Kill task failed", "Prolog error", "Epilog error", "Prolog/Epilog failure", "Job env setup error",
		"batch job complete failure", "Duplicate jobid", "SlurmdSpoolDir is full",
	}, reason) || strings.HasSuffix(reason, " : reboot timed out") {
		return true
	}
	if !strings.HasPrefix(reason, "Low ") && !strings.HasPrefix(reason, "gres/") && !strings.HasPrefix(reason, "Kill task failed (") {
		return false
	}
	const shortage = `(Low (socket\*core\*thread count|CPUs|TmpDisk|RealMemory( \(reported:[^)]*\))?)|gres/\S+ count [a-z ]+\(\d+ (<|!=) \d+\))`
	known, _ := regexp.MatchString(`^(`+shortage+`(, `+shortage+`)*|Kill task failed \(JobId=[^)]*\))$`, reason)
	return known
}

// erasedDrain gives the reason of an admin's drain that Slurm has dropped. It
// does that, but leaves the reason, when it suspends a node that was drained after
// our POWER_DOWN. It also does when a drained node's boot times out, and a
// late registration then clears that reason too.
func erasedDrain(n slurm.Node, t tracked) string {
	timedOut := n.Reason == "" || strings.HasSuffix(n.Reason, resumeTimedOut) && n.Reason != t.Hold.Reason
	if t.Hold.By == events.HeldByAdmin && n.Has(slurm.Down) && !n.Has(slurm.Drain) && timedOut {
		return cmp.Or(t.Hold.Reason, "drained by an admin") // A resume clears the reason.
	}
	suspended := t.PowerDownSent && n.Has(slurm.PoweringDown) && !n.Has(slurm.Drain, slurm.Down, slurm.Fail)
	fresh := n.Reason != t.OldReason || t.Hold.By == events.HeldByAdmin
	if suspended && fresh && !strings.HasPrefix(n.Reason, ourMark) && !setBySlurm(n.Reason) && n.Reason != "POWER_DOWN_ASAP" {
		return n.Reason
	}
	return ""
}

// comment is what a node's Slurm comment says, from which an agent that has
// lost its state takes up the wake again.
func comment(wake lifecycle.WakeID, instance lifecycle.InstanceID) string {
	return ourMark + "wake=" + string(wake) + " instance=" + string(instance)
}

func readComment(text string) (lifecycle.WakeID, lifecycle.InstanceID) {
	rest, ours := strings.CutPrefix(text, ourMark+"wake=")
	wake, instance, whole := strings.Cut(rest, " instance=")
	if !ours || !whole {
		return "", ""
	}
	return lifecycle.WakeID(wake), lifecycle.InstanceID(instance)
}
