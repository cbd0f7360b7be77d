package demo

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/admin/status"
	"github.com/nodewake/nodewake/internal/aws/store"
	"github.com/nodewake/nodewake/internal/sim/local"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// watcher prints each change of a job or a node as it happens.
type watcher struct {
	dir   local.Dir
	env   []string
	store *store.Store
	out   io.Writer
	began time.Time
	// said is the last line printed for each job and node.
	said map[string]string
}

func (w *watcher) say(subject, news string) {
	if w.said[subject] != news {
		w.said[subject] = news
		fmt.Fprintf(w.out, "%5.1f s  %-13s %s\n", time.Since(w.began).Seconds(), subject, news)
	}
}

// watch returns when every job has completed and every instance has gone.
func (w *watcher) watch(ctx context.Context) error {
	for time.Since(w.began) < patience {
		jobsDone, err := w.jobs(ctx)
		if err != nil {
			return err
		}
		nodesDone, err := w.nodes(ctx)
		if err != nil || (jobsDone && nodesDone) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(150 * time.Millisecond):
		}
	}
	return fmt.Errorf("the demo didn't finish within %s; `nodewake local up` starts a cluster that keeps its logs", patience)
}

func (w *watcher) jobs(ctx context.Context) (done bool, err error) {
	out, err := w.slurm(ctx, "squeue", "--noheader", "--states=all", "--sort=i", "--format=%i|%T|%N")
	if err != nil {
		return false, err
	}
	done = true
	for line := range strings.Lines(out) {
		id, rest, _ := strings.Cut(strings.TrimSpace(line), "|")
		state, node, _ := strings.Cut(rest, "|")
		done = done && state == "COMPLETED"
		switch state {
		case "PENDING", "COMPLETING":
		case "CONFIGURING":
			w.say("job "+id, "waits for "+node)
		case "RUNNING":
			w.say("job "+id, "runs on "+node)
		case "COMPLETED":
			w.say("job "+id, "completed")
		default:
			return false, fmt.Errorf("job %s ended as %s", id, state)
		}
	}
	return done, nil
}

func (w *watcher) nodes(ctx context.Context) (done bool, err error) {
	s, err := status.Read(ctx, w.store, time.Now())
	if err != nil {
		return false, err
	}
	done = true
	for _, n := range s.Nodes {
		switch {
		case n.State == lifecycle.Booting:
			w.say(string(n.Name), fmt.Sprintf("booting %s, a %s", n.InstanceID, n.InstanceType))
		case n.State != lifecycle.Off:
			w.say(string(n.Name), fmt.Sprintf("%s: %s", n.State, n.Reason))
		case w.said[string(n.Name)] != "":
			w.say(string(n.Name), "off")
		}
		done = done && n.State == lifecycle.Off
	}
	instances, err := w.dir.Instances(ctx)
	return done && len(instances) == 0, err
}
