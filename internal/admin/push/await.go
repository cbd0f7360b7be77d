package push

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
)

// rejectionDelay is how long to wait before believing a rejection. The stack may have read only part of a change,
// and then accepts it on the next reading.
const rejectionDelay = 5 * time.Second

// Await returns once Slurm runs with a stored change, or says why it doesn't. lingering says which nodes have yet
// to be removed or changed, and what they wait for.
func (c Change) Await(ctx context.Context, store Store, wait Wait) (lingering string, err error) {
	began := time.Now()
	err = wait.AfterStoring(ctx, func() (string, error) {
		items, records, err := readTables(ctx, store)
		if err != nil {
			return "", err
		}
		for _, e := range c.edits {
			switch p := recordOf(records, e.partition); {
			case c.accepted(e, p, items):
				continue
			case !e.isStored(items):
				return "", c.replaced(ctx, store, e)
			case p.Rejected.Of(itemOf(items, p.Name)) && time.Since(began) >= min(rejectionDelay, wait.Timeout):
				return "", fmt.Errorf("the stack rejected partition %s: %s", p.Name, p.Rejected.Reason)
			}
			return "the stack to accept the change of partition " + e.partition, nil
		}
		agent, err := store.Agent(ctx)
		if err != nil {
			return "", err
		}
		if slices.ContainsFunc(c.edits, func(e edit) bool { return recordOf(records, e.partition).Changing() }) {
			lingering = agent.Config.Lingering
		}
		return applied(agent, records)
	})
	return lingering, err
}

func (c Change) accepted(e edit, p record.Partition, items []record.PushedPolicy) bool {
	switch {
	case e.isStored(items) && p.Rejected.Reason != "":
		return false // Either the edit's rejection, or one that it is about to clear.
	case e.deletes():
		return !p.Live()
	case !p.Live():
		return false
	case p.Digest == e.New.Digest():
		return true
	}
	return c.includedIn != nil && p.Revision > recordOf(c.Before, p.Name).Revision && c.includedIn(p.Policy)
}

func applied(agent record.Agent, records []record.Partition) (waitingFor string, err error) {
	switch _, version := record.InForce(records); {
	case agent.Version == 0:
		return "", ErrNoAgent
	case agent.Config.Applied == version:
		return "", nil
	case agent.Config.Refused == version:
		return "", fmt.Errorf("stored, but the agent can't apply it: %s", agent.Config.Error)
	}
	return ForAgent(agent, "apply it"), nil
}

// replaced is the error for an edit that someone else has overwritten.
func (c Change) replaced(ctx context.Context, store Store, e edit) error {
	revisions, err := store.History(ctx, e.partition, recordOf(c.After, e.partition).Revision)
	if err != nil {
		return err
	}
	advice := fmt.Sprintf("see `nodewake policy history %s`, and make the change again if it should stand", e.partition)
	i := slices.IndexFunc(revisions, func(r record.Revision) bool { return r.Text == e.New.Text })
	if i < 0 || i == len(revisions)-1 {
		return fmt.Errorf("partition %s: someone else's item replaced this change before the stack read it; %s", e.partition, advice)
	}
	return fmt.Errorf("partition %s: this change became revision %d, but revision %d, by %q, has replaced it; %s",
		e.partition, revisions[i].Number, revisions[i+1].Number, revisions[i+1].Source, advice)
}
