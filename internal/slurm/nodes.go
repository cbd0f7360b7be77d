package slurm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Flag is one word of a node's state, as scontrol prints it.
type Flag string

// The words that nodewake acts on.
const (
	Allocated     Flag = "ALLOCATED"
	Mixed         Flag = "MIXED"
	Completing    Flag = "COMPLETING"
	Down          Flag = "DOWN"
	Drain         Flag = "DRAIN"
	Dynamic       Flag = "DYNAMIC_NORM"
	Fail          Flag = "FAIL"
	InvalidReg    Flag = "INVALID_REG"
	Maintenance   Flag = "MAINTENANCE"
	Reserved      Flag = "RESERVED"
	NotResponding Flag = "NOT_RESPONDING"
	Rebooting     Flag = "REBOOT_ISSUED"
	PowerDown     Flag = "POWER_DOWN"
	PowerUp       Flag = "POWER_UP"
	PoweredDown   Flag = "POWERED_DOWN"
	PoweringDown  Flag = "POWERING_DOWN"
	PoweringUp    Flag = "POWERING_UP"
)

// Node is one node as slurmctld sees it.
type Node struct {
	Name  lifecycle.NodeName
	Flags []Flag
	// InUse is set while CPUs or memory are allocated. A suspended job keeps
	// its memory, where Slurm tracks memory, although the node's state may read IDLE.
	InUse bool
	// Load is what its jobs have been given, and Size what it has.
	Load, Size Resources
	Reason     string
	// Address is where slurmctld reaches it.
	Address string
	// Comment is the first line of the node's comment.
	Comment string
	// Extra is the first line of the node's Extra field.
	Extra           string
	BootedAt        time.Time
	SlurmdStartedAt time.Time
	LastBusyAt      time.Time
	// ResumeAt is when Slurm will lift a drain or a down that was given a ResumeAfter.
	ResumeAt time.Time
	// RebootIssuedAt is when Slurm set it down for `scontrol reboot`, while that is still its reason.
	RebootIssuedAt time.Time
	// RebootTimedOutAt is when Slurm gave up waiting for that reboot, while that is still its reason.
	RebootTimedOutAt time.Time
	// DownAfterReboot says that the reboot has nextstate=DOWN. Slurm shows that only until it gives up.
	DownAfterReboot bool

	// scontrol's list of nodes can't show these. The agent adds them.
	Use Use
	// Unhealthy says that Reason is a health check's. Kept says that Exemptions cover the node.
	Unhealthy, Kept bool
	// RebootAwaited says that Slurm has given up on its reboot, and that we haven't yet.
	RebootAwaited bool
}

// Use is what a list of jobs says of a node.
type Use uint8

// The uses.
const (
	// UseNotAsked leaves it to the node's own state.
	UseNotAsked Use = iota
	// Works has a job that runs, is suspended or is about to launch.
	Works
	// Worked has no such job, but has had one since its idle clock began.
	Worked
	// Unused has had none.
	Unused
	// Awaits has had none either, and has a job that waits for its other nodes.
	Awaits
	// UseUnread may have a job that works: it was asked, and the jobs couldn't be listed.
	UseUnread
)

// Resources is an amount of a node.
type Resources struct{ CPUs, MemoryMiB, GPUs int }

// Has says whether the node's state has any of the flags.
func (n Node) Has(flags ...Flag) bool {
	return slices.ContainsFunc(flags, func(f Flag) bool { return slices.Contains(n.Flags, f) })
}

// Up says that the node is neither asleep nor on its way up or down.
func (n Node) Up() bool { return !n.Has(PoweredDown, PoweringUp, PoweringDown) }

// Busy says whether any job is on the node.
func (n Node) Busy() bool {
	return n.InUse || n.Use == Works || n.Use == UseUnread || n.Has(Allocated, Mixed, Completing)
}

// Nodes lists every node that Slurm shows.
func (c Client) Nodes(ctx context.Context) ([]Node, error) {
	var out nodeStream
	if err := c.runInto(ctx, &out, "scontrol", "--all", "show", "nodes"); err != nil {
		return nil, err
	}
	out.parse(len(out.rest))
	if out.err != nil {
		return nil, out.err
	}
	return c.withoutDuplicates(ctx, out.nodes)
}

// withoutDuplicates asks again for a node that is listed twice, which happens when
// an admin has pasted its whole record into a comment. Shown alone, a node's own
// record comes first.
func (c Client) withoutDuplicates(ctx context.Context, listed []Node) ([]Node, error) {
	nodes := listed[:0]
	index := make(map[lifecycle.NodeName]int, len(listed))
	for _, n := range listed {
		i, seen := index[n.Name]
		if !seen {
			index[n.Name] = len(nodes)
			nodes = append(nodes, n)
			continue
		}
		out, err := c.run(ctx, "scontrol", "--all", "show", "node", string(n.Name))
		if err != nil {
			return nil, err
		}
		alone, err := parseNodes(out)
		if err != nil || len(alone) == 0 {
			return nil, cmp.Or(err, fmt.Errorf("scontrol lists node %s twice, but shows nothing for it", n.Name))
		}
		nodes[i] = alone[0]
	}
	return nodes, nil
}

// Transition is a state that scontrol can be asked to put a node in.
type Transition string

// The transitions that nodewake asks for. Of these only SetDown ends running jobs.
const (
	SetDrain     Transition = "DRAIN"
	SetDown      Transition = "DOWN"
	SetPowerDown Transition = "POWER_DOWN"
	SetPowerUp   Transition = "POWER_UP"
	// SetIdle lifts a drain or a down from a sleeping node. SetResume would also
	// mark it as not responding, and after a restart Slurm gives such a node no job.
	SetIdle Transition = "IDLE"
	// SetUndrain on a node that isn't drained only updates the time of the node's last response.
	SetUndrain Transition = "UNDRAIN"
	SetResume  Transition = "RESUME"
)

// blankReason stands for no reason. Without slurmdbd, Slurm 23.11 to 25.11 keep the reason
// of a node that is opened, and they ignore an empty one. Other versions drop the blank too.
const blankReason = " "

// Update is a change to nodes.
type Update struct {
	State  Transition
	Reason string
	// ClearReason, with a State that opens the node, takes its reason away.
	ClearReason bool
	// ResumeAfter has Slurm lift this drain or down by itself. Any other change of state cancels that. 22.05 lacks it.
	ResumeAfter time.Duration
	// SetComment says to write Comment, which may be empty.
	SetComment bool
	Comment    string
	// SetExtra says to write Extra, which may be empty.
	SetExtra bool
	Extra    string
	Weight   int
	Address  string
}

// UpdateNodes applies one change to nodes.
func (c Client) UpdateNodes(ctx context.Context, names []lifecycle.NodeName, u Update) error {
	for chunk := range slices.Chunk(names, namesPerCall) {
		args := []string{"update", "NodeName=" + nodeList(chunk)}
		if u.State != "" {
			args = append(args, "State="+string(u.State))
		}
		if u.Reason != "" || u.ClearReason {
			args = append(args, `Reason="`+cmp.Or(u.Reason, blankReason)+`"`) // scontrol strips one pair of quotes.
		}
		if u.ResumeAfter > 0 {
			args = append(args, fmt.Sprintf("ResumeAfter=%.0f", u.ResumeAfter.Seconds()))
		}
		if u.Weight > 0 {
			args = append(args, fmt.Sprint("Weight=", u.Weight))
		}
		if u.Address != "" { // Slurm wants one for each node.
			args = append(args, "NodeAddr="+strings.Join(slices.Repeat([]string{u.Address}, len(chunk)), ","))
		}
		if u.SetComment {
			args = append(args, "Comment="+u.Comment)
		}
		if u.SetExtra {
			args = append(args, "Extra="+u.Extra)
		}
		if _, err := c.run(ctx, "scontrol", args...); err != nil {
			return err
		}
	}
	return nil
}

// namesPerCall keeps a list of nodes within the kernel's limit on one argument.
const namesPerCall = 1000

func nodeList(names []lifecycle.NodeName) string {
	list := make([]string, len(names))
	for i, name := range names {
		list[i] = string(name)
	}
	return strings.Join(list, ",")
}
