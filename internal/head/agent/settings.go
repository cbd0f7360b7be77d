package agent

import "context"

// readRules keeps up with the settings that an admin may change. A restart of slurmctld
// can fall between two readings of the nodes, so the settings are read regularly too.
func (a *agent) readRules(ctx context.Context) error {
	a.idlenessMisread = false
	goodFor := a.SnapshotEvery
	if a.hearsOfChanges() {
		goodFor = readSettingsEvery
	}
	mayHaveRestarted := a.slurmWasAway || a.news.settingsAt.After(a.rulesReadAt)
	if !mayHaveRestarted && a.since(a.rulesReadAt) < goodFor {
		return nil
	}
	rules, err := a.Slurm.PrologRules(ctx)
	if err != nil {
		return err
	}
	if rules != a.rules {
		a.Log.Info("Slurm's settings", "prolog_limit", rules.Limit, "polls_nodes", rules.PollsNodes,
			"tracks_memory", !rules.HidesSuspended, "exempt_nodes", rules.Exemptions.Nodes, "suspend_timeout", rules.SuspendTimeout)
	}
	a.idlenessMisread = rules.HidesSuspended && !a.rules.HidesSuspended && !a.rulesReadAt.IsZero()
	a.rules, a.rulesReadAt = rules, a.host.Now()
	return nil
}
