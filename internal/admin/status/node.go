package status

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/schema/census"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// Node is one node's line.
type Node struct {
	Name         lifecycle.NodeName   `json:"name"`
	Partition    string               `json:"partition"`
	Pool         string               `json:"pool"`
	State        lifecycle.State      `json:"state"`
	Reason       string               `json:"reason"`
	InstanceID   lifecycle.InstanceID `json:"instance_id"`
	InstanceType string               `json:"instance_type"`
	Market       lifecycle.Market     `json:"market"`
	Static       bool                 `json:"static"`
	// Image is the one that its instance was launched from.
	Image string `json:"image,omitempty"`
	// LaunchedAt is when its instance was launched, or a warm one started. AgeSeconds is the time since.
	LaunchedAt time.Time `json:"launched_at,omitzero"`
	AgeSeconds *int      `json:"age_s,omitempty"`
	// HourlyUSD is the price that its instance kept at its launch, if one was known.
	HourlyUSD float64 `json:"hourly_usd,omitempty"`
	// Jobs is nil until ReadJobs has succeeded.
	Jobs []Job `json:"jobs,omitzero"`
	// Standby says what a node with no job is woken or kept up for, by spare_nodes or wake_ahead.
	Standby lifecycle.Standby `json:"standby,omitzero"`
	// Outdated says that its instance has other launch settings than its pool has now.
	Outdated bool `json:"outdated,omitempty"`
	// KeptUntil is the end of an admin's `nodewake keep`.
	KeptUntil time.Time `json:"kept_until,omitzero"`
	// Phase is that of the node's wake, if it has one.
	Phase record.Phase `json:"phase,omitempty"`
	// BootLog is the end of the output of its last boot, if that failed.
	BootLog string `json:"boot_log,omitempty"`
}

func nodes(counted []census.Node, now time.Time) []Node {
	list := make([]Node, len(counted))
	for i, c := range counted {
		list[i] = Node{Name: c.Name, Partition: c.Partition, Pool: c.Pool, State: c.State, Reason: c.Reason, InstanceType: c.PoolType, Static: c.Static}
		if c.Record != nil {
			list[i].addRecord(c.Record, now)
		}
	}
	return list
}

func (n *Node) addRecord(r *record.Node, now time.Time) {
	n.BootLog, n.Outdated = r.BootLog, r.Wake.Outdated && !r.Wake.InstanceGone
	n.Standby = standbyOf(r)
	wakes := r.Wakes()
	if len(wakes) == 0 {
		return
	}
	w := wakes[len(wakes)-1]
	n.Phase = r.Phase()
	n.InstanceID, n.InstanceType, n.Market = w.InstanceID, cmp.Or(w.InstanceType, n.InstanceType), w.Market
	if w.InstanceID == "" || w.InstanceGone {
		return
	}
	n.Image, n.HourlyUSD, n.LaunchedAt = w.Image, w.HourlyUSD, w.LaunchedAt
	if !w.LaunchedAt.IsZero() {
		n.AgeSeconds = new(int(max(0, now.Sub(w.LaunchedAt).Seconds())))
	}
}

// Age is its instance's, in the two largest units.
func (n Node) Age() string {
	if n.AgeSeconds == nil {
		return "-"
	}
	return Span(time.Duration(*n.AgeSeconds) * time.Second)
}

// Span writes a length of time in few characters: 45s, 12m, 3h05m or 2d04h.
func Span(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < 100*time.Second:
		return fmt.Sprintf("%ds", max(0, d/time.Second))
	case d < time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < day:
		return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
	}
	return fmt.Sprintf("%dd%02dh", d/day, d%day/time.Hour)
}

// Price is its instance's, for an hour.
func (n Node) Price() string {
	if n.HourlyUSD == 0 {
		return "-"
	}
	return USD(n.HourlyUSD)
}

// Asleep says that there is nothing to tell of the node, so that lists leave it out.
func (n Node) Asleep() bool { return n.State == lifecycle.Off && n.KeptUntil.IsZero() }

// FoldClosed makes one line of each run of nodes that are closed for the same reason, since
// a pause or a budget can close thousands.
func FoldClosed(nodes []Node) (lines []Node) {
	alike := func(a, b Node) bool {
		return a.State == lifecycle.Closed && b.State == a.State && a.InstanceID == "" && b.InstanceID == "" &&
			a.Partition == b.Partition && a.Pool == b.Pool && a.Explanation() == b.Explanation() && b.Name.Index() == a.Name.Index()+1
	}
	for first := 0; first < len(nodes); {
		line, last := nodes[first], first
		for last+1 < len(nodes) && alike(nodes[last], nodes[last+1]) {
			last++
		}
		if last > first {
			stem := strings.TrimRight(string(line.Name), "0123456789")
			line.Name = lifecycle.NodeName(fmt.Sprintf("%s[%d-%d]", stem, line.Name.Index(), nodes[last].Name.Index()))
		}
		lines, first = append(lines, line), last+1
	}
	return lines
}
