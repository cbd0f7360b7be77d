package faultsim

import (
	"bytes"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm"
)

// Short is the end of the trace, less the lines that are only about other nodes and instances.
func (r Result) Short() []string {
	const most = 60
	lines, names := r.Trace, regexp.MustCompile(`\b(i|[pq]-[abc])-\d+`)
	if v := r.Violation; v != nil && names.MatchString(v.Subject) {
		involved := names.FindAllString(v.Subject+" "+v.Detail, -1)
		lines = slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
			named := names.FindAllString(line, -1)
			return len(named) > 0 && !slices.ContainsFunc(named, func(name string) bool { return slices.Contains(involved, name) })
		})
	}
	return lines[max(0, len(lines)-most):]
}

// logger sends a process's own log to the trace.
func (p *process) logger() *slog.Logger {
	if !p.tracing {
		return slog.New(slog.DiscardHandler)
	}
	return slog.New(slog.NewTextHandler(traceWriter{p}, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey || a.Key == slog.LevelKey {
			return slog.Attr{}
		}
		return a
	}}))
}

type traceWriter struct{ *process }

func (t traceWriter) Write(line []byte) (int, error) {
	// The trace has each report and each write of a node in more detail.
	if !t.dead && !bytes.HasPrefix(line, []byte(`msg="node is `)) && !bytes.HasPrefix(line, []byte(`msg="setting `)) {
		t.note("%s: %s", t.name, bytes.TrimSpace(bytes.TrimPrefix(line, []byte("msg="))))
	}
	return len(line), nil
}

// joinSet joins the words that aren't empty.
func joinSet(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(word string) bool { return word == "" }), " ")
}

func when(condition bool, word string) string {
	if condition {
		return word
	}
	return ""
}

func (w *world) noteNode(n *model.Node) {
	if w.tracing {
		shown, on := n.Shown(), ""
		if n.Slurmd != nil {
			on = "on " + string(n.Slurmd.Instance)
		}
		w.note("slurm: %s", joinSet(string(n.Name), fmt.Sprint(shown.Flags), on, n.Reason))
	}
}

func (w *world) noteJob(j *model.Job) {
	w.count(jobCompleted, j.State == slurm.JobCompleted)
	if w.tracing {
		w.note("slurm: job %d (%d x %d CPUs) is %s", j.Number, j.Nodes, j.CPUs, joinSet(string(j.State), fmt.Sprint(j.Shown().Nodes), when(!j.Requeueable, "srun")))
	}
}

func (w *world) noteReport(kind events.DetailType, report events.Report) {
	if !w.tracing {
		return
	}
	if kind == events.Snapshot {
		w.note("agent: snapshot %+v unused %s", *report.Config, report.Unused)
		return
	}
	for _, s := range report.Nodes {
		w.note("agent: reports #%d %s", s.Stamp.Seq, describe(s))
	}
}

func describe(s events.NodeState) string {
	return joinSet(string(s.Node), string(s.Power), string(s.Wake), when(s.Replaces != "", "replaces "+string(s.Replaces)), string(s.Instance),
		s.Fleet.ID, s.Fleet.Awaits, s.Withheld, string(s.Standby.Purpose), s.Standby.For, when(s.Busy, "busy"), when(s.Early, "early"), when(s.Leaving, "leaving"), when(s.Unsaved, "unsaved"), when(s.Requeueable, "requeueable"), when(s.Hold.By != "", "held by "+string(s.Hold.By)))
}

func (p *process) noteNodeRecord(n record.Node) {
	if p.tracing {
		wake := n.Wake
		p.note("%s: stores %s v%d #%d %s", p.name, n.Name, n.Version+1, n.Slurm.Stamp.Seq, joinSet(string(n.State), string(wake.Wake), string(wake.InstanceID),
			when(wake.InstanceGone, "gone"), fmt.Sprintf("%.6s", wake.OpenAttempt), when(wake.WarmClaim != "", "claims "+string(wake.WarmClaim)),
			when(len(n.Ended) > 0, fmt.Sprint(len(n.Ended), " ended")), "("+n.Reason+")"))
	}
}

func (p *process) noteLedger(l record.Ledger) {
	p.count(poolClosed, len(l.Closures) > 0)
	p.count(breakerTripped, l.Breakers["a"].Tripped())
	if p.tracing {
		var shares, warm []string
		for name, share := range l.Shares {
			shares = append(shares, fmt.Sprintf("%s:%g:%s:v%d", name, share.HourlyUSD, share.Wake, share.Version))
		}
		if pool, has := l.Warm["a"]; has {
			warm = append(warm, fmt.Sprintf("%v %.6s %s", pool.Instances, pool.Attempt, pool.Problem))
		}
		slices.Sort(shares)
		p.note("%s: stores ledger %s v%d shares %s warm %s", p.name, l.Partition, l.Version+1, shares, warm)
	}
}
