package main

// ofStandby lists the safeguards that bound spare nodes and waking ahead, and those that make them do their work.
func ofStandby() []safeguard {
	return []safeguard{
		// A job whose predecessor overruns has nodes woken for it again and again.
		{"one-guess", []patch{{"head/standby/grants.go", "grant, granted := p.Grants[key]", "grant, granted := Grant{}, false"}}},
		// A node stands by for as long as its job is pending. The agent and the cloud each end that.
		{"standby-until", []patch{
			{"head/standby/calls.go", " && !r.reached(call.Until)", ""},
			{"cloud/plan/standby.go", " && !r.reached(standby.Until.Add(standbyLeeway))", ""},
		}},
		// The cloud keeps a spare node on the agent's word alone.
		{"spare-policy", []patch{{"cloud/plan/standby.go", "pool.MostSpareNodes() > 0 && ", ""}}},
		// An agent that can't read the new policies replaces each spare node that the cloud releases.
		{"stale-policies", []patch{{"head/standby/seats.go", " && !r.PoliciesStale", ""}}},
		// A node is woken for a job that may have gone since the last listing.
		{"stale-jobs", []patch{{"head/standby/grants.go", " || p.JobsStale", ""}}},
		// Every idle node becomes a spare.
		{"spare-count", []patch{{"head/standby/spare.go", "range free[:min(wanted, len(free))] {", "range free {"}}},
		// Nodes are woken ahead under wake_ahead: off.
		{"ahead-off", []patch{{"head/standby/policies.go", "return p.WakeAhead != policy.AheadOff", "return true"}}},
		// Nodes are woken for a guess under wake_ahead: scheduled.
		{"guess-opt-in", []patch{{"head/standby/policies.go", "p.WakeAhead == policy.AheadPredicted", "p.WakeAhead != policy.AheadOff"}}},
		// Nodes are woken for maintenance.
		{"maintenance-booking", []patch{{"head/standby/calendar.go", "if !booking.ForJobs {", "if false {"}}},
		// A start-up that an outage drew out has nodes woken far too early.
		{"lead-bound", []patch{
			{"head/standby/startups.go", "took > p.BootTimeout", "false"},
			{"head/agent/standby.go", "case firstReading && n.Instance != \"\":", "case false:"},
		}},
		// An idle node waits for a sweep.
		{"release-on-time", []patch{{"head/agent/deadlines.go", "a.repeat[name], next = true,", "a.repeat[name], next = a.repeat[name],"}}},
		// A job whose time has come waits for Slurm's next pass.
		{"prompt", []patch{{"head/agent/standby.go", "if plan.Prompt != \"\" {", "if false {"}}},
		// A node is woken only at the moment that it is needed.
		{"lead", []patch{{"head/standby/seats.go", "return b.slow + leadMargin", "return 5 * leadMargin"}}},
		// A spare node that a job has taken isn't replaced.
		{"spare-replaced", []patch{{"head/standby/spare.go", "return s.state == busy || ", "return "}}},
	}
}
