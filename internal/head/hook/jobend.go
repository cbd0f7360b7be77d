package hook

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/nodewake/nodewake/internal/head/journal"
	"github.com/nodewake/nodewake/internal/slurm"
)

// JobEnd is the hook that jobcomp/script runs. No job waits for it. EpilogSlurmctld
// wouldn't do: while that runs, Slurm misses its cue to schedule the next job.
const JobEnd = "job-end"

// AgentDirVariable names the agent's folder for that hook, where --state-dir is a folder that several
// controllers share. It is no flag, because the hook of an earlier version would refuse one.
const AgentDirVariable = "NODEWAKE_AGENT_DIR"

// slurmctld runs these hooks one after another, and waits for them all before it exits, when it answers none.
// So each gives it only answerWithin, and after a failure none asks for leaveAloneFor.
const answerWithin, leaveAloneFor = 2 * time.Second, 10 * time.Second

// jobEnd tells the agent of a job that had any of our nodes, and writes it to the journal.
func (h *hook) jobEnd() int {
	if err := h.journalJob(); err != nil {
		fmt.Fprintln(h.stderr, err)
		return 1
	}
	return 0
}

func (h *hook) journalJob() error {
	ended, j := slurm.CompletedHolding(h.getenv), journal.Journal(h.stateDir)
	if ended.Nodes == "" || ended.Start.IsZero() {
		return nil
	}
	// Where this can't be told, the agent picks its own.
	if isOurs, err := readOwnership(h.includeFile, h.getenv("SLURM_CONF")); err == nil {
		if ours, _, err := isOurs.split(ended.Nodes); err == nil && ours == "" {
			return nil
		}
	}
	// If this fails, the agent hears of the end when slurmctld saves it.
	_ = tell(cmp.Or(h.getenv(AgentDirVariable), h.stateDir), Call{JobEnded: true})
	if err := j.CheckRoom(); err != nil {
		return err
	}
	askErr := h.askSlurm(&ended)
	return errors.Join(askErr, j.Add(ended))
}

// askSlurm can't be left to the agent: Slurm may forget the job within seconds.
func (h *hook) askSlurm(ended *slurm.Holding) error {
	unanswered := filepath.Join(h.stateDir, "jobs-unanswered")
	if mark, err := os.Stat(unanswered); err == nil && time.Since(mark.ModTime()).Abs() < leaveAloneFor {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), answerWithin)
	defer cancel()
	if err := slurm.New(os.Environ()).Complete(ctx, slurm.JobKey(h.getenv("JOBID")), ended); err != nil {
		return errors.Join(err, os.WriteFile(unanswered, []byte("\n"), 0o640))
	}
	return nil
}
