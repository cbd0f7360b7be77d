package recorder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/schema/jobrun"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/internal/slurm/slurmconf"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// listing is what decides when jobs are listed.
type listing struct {
	due bool
	// beganAt is when this recorder's last good listing began.
	beganAt time.Time
	// restUntil keeps slow listings from taking slurmctld's time.
	restUntil time.Time
	// hookWorks says that the journal has had an entry. Until then each job has to be listed before Slurm purges it.
	hookWorks bool
	// minJobAge is how long Slurm keeps a job that has ended, or 0 for ever.
	minJobAge      time.Duration
	settingsReadAt time.Time
	include        fs.FileInfo
}

// takeIn reads the journal, and lists jobs if that is due. behind says that the journal has more.
func (r *Recorder) takeIn(ctx context.Context) (behind bool, err error) {
	changed, anyUp := r.watch.news()
	mayHaveJobs := anyUp || len(r.Open) > 0
	r.listing.due = r.listing.due || changed
	if !r.listing.due && mayHaveJobs && !r.extendListing() {
		r.listing.due = r.Now().Sub(r.ListedAt) >= r.longestPause()
	}
	if !r.listing.due && r.journal.Journal.Size() == 0 {
		return false, nil
	}
	if err := errors.Join(r.readSizes(), r.readSettings(ctx)); err != nil {
		return false, err
	}
	batch, err := r.journal.Read(mostUnsent)
	if batch.Damaged > 0 {
		r.Log.Warn("passing over damaged lines in the journal of jobs", "lines", batch.Damaged)
	}
	var partial []slurm.Holding
	for _, entry := range batch.Entries {
		r.listing.hookWorks, r.listing.due = true, true
		if entry.OnlyCPUs && !batch.More {
			partial = append(partial, entry)
		} else {
			r.takeEnded(entry)
		}
	}
	if batch.More {
		r.forget(batch.Entries[len(batch.Entries)-1].End, nil)
		return true, nil // A listing now would miss the jobs whose ends are still to be read.
	}
	// A listing may know the memory and GPUs that the hook couldn't learn.
	if len(partial) > 0 || (r.listing.due && !r.Now().Before(r.listing.restUntil)) {
		err = errors.Join(err, r.list(ctx))
	}
	for _, entry := range partial {
		r.takeEnded(entry)
	}
	return false, err
}

// extendListing lets the agent's readings of nodes stand in for listings, while it has no sign of a change in any job.
func (r *Recorder) extendListing() bool {
	until := r.watch.unchangedUntil(r.listing.beganAt)
	purgedSoon := r.longestPause() < listEvery // A job could come and go before its sign.
	if purgedSoon || r.Now().Sub(until) >= watchedWithin || r.Now().Sub(r.listing.beganAt) >= listQuietEvery {
		return false
	}
	r.ListedAt = later(r.ListedAt, until.UTC().Truncate(time.Second))
	return true
}

// longestPause is the most time between listings while a job could be on one of our nodes.
func (r *Recorder) longestPause() time.Duration {
	if r.listing.hookWorks || r.listing.minJobAge == 0 {
		return listEvery
	}
	return min(listEvery, max(time.Second, r.listing.minJobAge/2))
}

func (r *Recorder) takeEnded(h slurm.Holding) {
	run := r.runOf(h)
	run.End = later(h.Start, h.End)
	if len(run.Nodes) == 0 {
		return
	}
	if !r.isOpen(run.Job, run.Start, run.End) && r.watch.onlyWaited(run) {
		// After the node's next boot, a listing mustn't make a run of it.
		r.Closed[run.Job] = append(r.Closed[run.Job], span{Start: run.Start, End: run.End})
		return
	}
	r.ended(run, h.EndedForGood())
}

func (r *Recorder) list(ctx context.Context) error {
	began := r.Now()
	holdings, err := r.Slurm.Holdings(ctx)
	if err != nil {
		return err
	}
	r.listing.due, r.listing.restUntil = false, began.Add(min(listingRest*r.Now().Sub(began), r.longestPause()))
	r.listing.beganAt = began
	at := began.UTC().Truncate(time.Second)
	runs, shown := map[lifecycle.JobID]bool{}, map[lifecycle.JobID]bool{}
	// After one failure the rest are estimated, since each call could take a minute to fail.
	addShares := func(h *slurm.Holding) {
		if err == nil {
			err = r.Slurm.AddShares(ctx, h)
		}
	}
	for _, h := range holdings {
		runs[h.Job], shown[h.Job] = h.Runs(), true
		switch {
		case h.Start.IsZero():
		case h.Runs() && !r.isUnchanged(h.Job, h.Start, shapeOf(h)) && r.hasOurs(h):
			addShares(&h)
			r.takeRunning(h, at)
		case h.Runs() && !r.isUnchanged(h.Job, h.Start, shapeOf(h)):
			runs[h.Job] = false // It may have given up the last of our nodes.
		case h.Ended() && !r.isKnown(h.Job, h.Start, h.End) && r.hasOurs(h):
			addShares(&h)
			r.takeEnded(h)
		}
	}
	r.listed(at, runs, shown)
	return err
}

func (r *Recorder) takeRunning(h slurm.Holding, at time.Time) {
	// A job that is first seen suspended has run, and is taken to have until now.
	if h.State == slurm.JobSuspended && !r.Open[h.Job].JobStart.Equal(h.Start) {
		before := h
		before.State = slurm.JobRunning
		r.running(r.runOf(before), shapeOf(before), at)
	}
	r.running(r.runOf(h), shapeOf(h), at)
}

// shapeOf has the account too, since an admin may move a running job to another.
func shapeOf(h slurm.Holding) string {
	return fmt.Sprint(h.Nodes, " ", h.Total, " ", h.State == slurm.JobSuspended, " ", h.Account)
}

func (r *Recorder) readSizes() error {
	info, err := os.Stat(r.IncludeFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil // The agent has yet to write it.
	} else if err != nil {
		return err
	}
	if was := r.listing.include; was != nil && os.SameFile(was, info) && was.ModTime().Equal(info.ModTime()) {
		return nil
	}
	text, err := os.ReadFile(r.IncludeFile)
	if err != nil {
		return err
	}
	file, err := slurmconf.Read(text)
	if err != nil {
		return err
	}
	for name, n := range file.Nodes {
		r.sizes[name] = jobrun.Resources{CPUs: n.CPUs, MemoryMiB: n.MemoryMiB, GPUs: n.GPUs}
	}
	r.listing.include = info
	return nil
}

// readSettings makes do with the last settings while slurmctld is away.
func (r *Recorder) readSettings(ctx context.Context) error {
	neverRead := r.listing.settingsReadAt.IsZero()
	if !neverRead && r.Now().Sub(r.listing.settingsReadAt) < readSettingsEvery {
		return nil
	}
	settings, err := r.Slurm.Settings(ctx)
	if err == nil {
		age, _ := strconv.Atoi(strings.TrimSuffix(settings["MinJobAge"], " sec"))
		r.listing.minJobAge, r.listing.settingsReadAt = time.Duration(age)*time.Second, r.Now()
		r.tracksMemory = strings.Contains(strings.ToUpper(settings["SelectTypeParameters"]), "MEMORY")
	} else if neverRead {
		return err
	}
	return nil
}
