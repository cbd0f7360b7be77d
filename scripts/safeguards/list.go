package main

import "slices"

// safeguard is something that nodewake does to keep a promise, and the patches that take it out.
type safeguard struct {
	name    string
	patches []patch
}

// patch replaces the one place where a file under internal has some text. A
// safeguard has one patch for a file at most.
type patch struct{ file, old, new string }

func safeguards() []safeguard { return slices.Concat(againstLoss(), againstWaste(), ofStandby()) }

// againstLoss lists the safeguards of the first two promises: no job is killed, and no instance leaks.
func againstLoss() []safeguard {
	return []safeguard{
		// A write that lost counts as won, and its action goes ahead.
		{"version-condition", []patch{{"cloud/reconcile/write.go", "return err == nil\n", "return err == nil || errors.Is(err, record.ErrConflict)\n"}}},
		// A launch whose reply was lost is sent again as a new one.
		{"token-replay", []patch{{"cloud/reconcile/act.go", "r.Fleet.Launch(ctx, a.ID,", "r.Fleet.Launch(ctx, a.ID+lifecycle.AttemptID(fmt.Sprint(\"/\", a.Calls)),"}}},
		// The agent follows a desire that was meant for another wake.
		{"wake-id", []patch{
			{"head/noderules/desire.go", "next.Wake == n.Wake && (old.Wake != n.Wake || !next.At.Before(old.At))", "!next.At.Before(old.At)"},
			{"head/noderules/step.go", " && d.Wake == n.Wake", ""},
		}},
		// An instance is ended once its release is asked for.
		{"fence", []patch{{"cloud/plan/release.go", "r.fenced(&n.Slurm)", "r.fenced(&n.Slurm) || n.Sent.Wake == n.Wake.Wake && n.Sent.State == events.Off"}}},
		// An instance is ended before Slurm has saved its node's release.
		{"saved-release", []patch{{"cloud/plan/release.go", "slurm.Busy || slurm.Unsaved", "slurm.Busy"}}},
		// A late report replaces a newer one.
		{"stamp-order", []patch{{"cloud/plan/report.go", "!isNews(n, report) ||", "report == nil || report.Stamp == n.Slurm.Stamp ||"}}},
		// The end of a release resumes a node that an admin holds.
		{"admins-hold", []patch{{"head/noderules/step.go", "\tcase n.Hold.By == events.HeldByAdmin:\n\tcase in.Gating", "\tcase in.Gating"}}},
		// A drain that Slurm erased stays erased.
		{"erased-drain", []patch{{"head/noderules/hold.go", "suspended := n.PowerDownSent &&", "suspended := false &&"}}},
		// A wake launches without a share of the budget.
		{"budget-admission", []patch{{"cloud/plan/budget.go", "fits := extra <= room+rounding", "fits := true"}}},
		// A job's nodes launch before the reports on all of them have come.
		{"whole-fleet", []patch{{"cloud/plan/joint.go", "return len(r.fleetOf(n).unheard) == 0", "return true"}}},
		// A job's nodes are claimed like any others, so two runs can each take some.
		{"joint-claim", []patch{
			{"cloud/plan/launch.go", `n.Slurm.Job.Joint() != "" || !r.mayClaim(n)`, "!r.wholeFleet(n) || !r.mayClaim(n)"},
			{"cloud/plan/joint.go", "if !joinsFleet(n) {", "if true {"},
		}},
		// EC2's filler errors are taken for a lack of capacity.
		{"filler", []patch{{"aws/fleet/causes.go", "if isFiller(e, stopped) {", "if isFiller(e, stopped) && false {"}}},
		// An orphan is ended without the agent's word that no node uses it.
		{"orphan-clearance", []patch{{"cloud/plan/orphan.go", "room > 0 && r.vouchedUnused(instance)", "room > 0"}}},
		// An orphan is left alone.
		{"orphan-sweep", []patch{{"cloud/plan/orphan.go", "room > 0 && r.vouchedUnused(instance)", "false"}}},
		// EC2's events, which carry no tags, count as much as a listing by the cluster's tag.
		{"cluster-tag", []patch{{"cloud/plan/orphan.go", "if !r.seen.Listed {", "if !r.seen.Listed && (len(r.seen.Sightings) != 1 || r.seen.Sightings[0].State != record.Running) {"}}},
		// A closed node is set down without a wait for its jobs.
		{"wait-for-jobs", []patch{{"head/noderules/lost_jobs.go", "lost := stuck || n.instanceDied(in)", `lost := stuck || in.Desire.State == "closed"`}}},
		// A termination that failed isn't asked for again.
		{"terminate-again", []patch{{"cloud/plan/instance.go", "!r.reached(instance.TerminateCalledAt.Add(terminateAgainAfter))", "!instance.TerminateCalledAt.IsZero()"}}},
		// An instance reads its name before the node's comment names it.
		{"name-after-comment", []patch{{"cloud/plan/instance.go", "instance := next.get(n.Slurm.Instance)", "instance := next.get(n.Wake.InstanceID)"}}},
		// A warm instance's record is believed however old it is.
		{"warm-record-age", []patch{{"cloud/plan/warm_instance.go", "instance.LaunchedAt)) < warmTrust", "instance.LaunchedAt)) < 1000*warmTrust"}}},
	}
}
