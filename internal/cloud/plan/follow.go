package plan

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// followCurrent brings a node's current wake up to date with the other records.
func (r *round) followCurrent(n *record.Node) {
	w := &n.Wake
	// A wake whose record was lost adopts the instance that the node's comment names.
	if w.InstanceID == "" && !w.Pending() {
		named := r.state.Instances.Get(n.Slurm.Instance)
		if unowned(named) || named.Owner == record.OwnedByWarmPool || named.Node == n.Name {
			w.InstanceID = n.Slurm.Instance
		}
	}
	r.followWarmClaim(w, n.Phase().WantsInstance())
	r.follow(n, w)
	w.WasStatic = w.WasStatic || r.static(n)
	r.followPutOff(n)
	r.followBudget(n)
	r.followHold(n)
	r.followPolicy(n)
	r.followBootingAgain(n)
}

func (r *round) followEnded(n *record.Node) {
	for i := range n.Ended {
		w := &n.Ended[i]
		r.followWarmClaim(w, false)
		r.follow(n, w)
		// After a table restore, an old wake can point at the instance that the
		// node now uses. Clear that link, or we would terminate a live instance.
		if n.Awake() && w.InstanceID == n.Slurm.Instance {
			w.InstanceID = ""
		}
	}
}

// follow brings a wake up to date with its attempt, instance and boot report.
func (r *round) follow(n *record.Node, w *record.Wake) {
	if attempt := r.state.Attempts.Get(w.OpenAttempt); attempt.Version > 0 {
		r.followAttempt(n, w, attempt)
	}
	if instance := r.state.Instances.Get(w.InstanceID); instance.Version > 0 {
		tallyReclaim(n, w, instance)
		w.InterruptedAt = firstKnown(w.InterruptedAt, instance.InterruptedAt)
		w.RebalanceAt = firstKnown(w.RebalanceAt, instance.RebalanceAt)
		w.LaunchedAt = firstKnown(w.LaunchedAt, instance.LaunchedAt)
		w.RunningAt = firstKnown(w.RunningAt, instance.RunningAt)
		w.TerminatedAt = firstKnown(w.TerminatedAt, instance.TerminatedAt)
		w.Address = instance.Address
		w.InstanceGone = w.InstanceGone || instance.State.Going()
	}
	if boot, ok := r.seen.Boots[w.InstanceID]; ok {
		// The first report stands, because later ones may come from a user's job.
		w.KernelStartedAt = firstKnown(w.KernelStartedAt, boot.KernelStartedAt)
		w.SetupStartedAt = firstKnown(w.SetupStartedAt, boot.SetupStartedAt)
		w.SlurmdStartedAt = firstKnown(w.SlurmdStartedAt, boot.SlurmdStartedAt)
		w.ProgramVersion = cmp.Or(w.ProgramVersion, oneLine(boot.ProgramVersion))
		if len(w.Steps) == 0 && len(boot.Steps) > 0 {
			w.Steps = boot.Steps
		}
		if len(w.Units) == 0 && len(boot.Units) > 0 {
			w.Units = boot.Units
		}
	}
}

func (r *round) followAttempt(n *record.Node, w *record.Wake, attempt *record.Attempt) {
	if !slices.Contains(attempt.Nodes, w.Node) {
		w.OpenAttempt, w.ClaimedAt = "", time.Time{} // The attempt went without this node, which is free to join another.
		return
	}
	w.LaunchRequestedAt = firstKnown(w.LaunchRequestedAt, attempt.RequestedAt)
	w.Label = attempt.Label
	launched, got := launchedFor(attempt, w.Node)
	// The instance's own record has to name the node before the wake takes it.
	if attempt.Result == nil || (got && unowned(r.state.Instances.Get(launched.ID))) {
		return
	}
	entry := lifecycle.Attempt{
		ID: attempt.ID, RequestedAt: attempt.RequestedAt,
		InstanceType: attempt.Request.InstanceType, Market: attempt.Request.Market,
	}
	if got {
		entry.InstanceType = launched.InstanceType
		w.HighestPrice = offeredFor(attempt, launched)
		r.giveInstance(w, launched, imageOf(attempt), attempt.Fingerprint)
		r.spareIfSuccessor(w)
		r.tallyFallback(n, w)
	} else {
		entry.Error = shortfall(attempt.Result.Errors)
		w.OverSpotCap = w.OverSpotCap || overSpotCap(attempt)
		r.afterShortfall(w, attempt.Result.Errors)
	}
	noteAttempt(w, entry)
	w.OpenAttempt, w.ClaimedAt = "", time.Time{}
}

// giveInstance ends a wake's launch or warm start with an instance.
func (r *round) giveInstance(w *record.Wake, launched record.Launched, image, fingerprint string) {
	w.InstanceID, w.InstanceType, w.Market = launched.ID, launched.InstanceType, launched.Market
	w.Zone, w.Subnet, w.Image, w.Fingerprint = launched.Zone, launched.Subnet, image, fingerprint
	r.keepPrice(w)
}

func imageOf(attempt *record.Attempt) string {
	return cmp.Or(attempt.Result.Image, attempt.Request.Template.Image)
}

// noteAttempt keeps the first attempts and the latest, since a long
// boot_timeout could otherwise outgrow the node's item.
func noteAttempt(w *record.Wake, entry lifecycle.Attempt) {
	const limit = 100
	w.Attempts = append(slices.Clone(w.Attempts[:min(len(w.Attempts), limit-1)]), entry)
}

// launchedFor is the instance that an attempt's result gives to a node.
func launchedFor(attempt *record.Attempt, node lifecycle.NodeName) (record.Launched, bool) {
	i := slices.Index(attempt.Nodes, node)
	if attempt.Result == nil || i < 0 || i >= len(attempt.Result.Instances) {
		return record.Launched{}, false
	}
	return attempt.Result.Instances[i], true
}

// afterShortfall leaves the wake to try its next launch option at once, unless
// that can't help or EC2 asked for a pause.
func (r *round) afterShortfall(w *record.Wake, errs []record.LaunchError) {
	switch {
	case throttled(errs):
		r.retryLater(w)
	case misconfigured(errs) && w.Failure.Cause == record.NoCause:
		w.Failure = r.failure(launchRefused, "launch refused: "+shortfall(errs))
	}
}

func (r *round) retryLater(w *record.Wake) {
	w.RetryAt = r.now.Add(backoff(w.Retries))
	w.Retries++
}

// shortfall describes the errors of a launch that gave too few instances.
func shortfall(errs []record.LaunchError) string {
	var list []string
	for _, e := range errs {
		codeIsVague := e.Class == record.Misconfigured || e.Class == record.Unsupported || e.Class == record.UnsupportedForNow
		if codeIsVague && e.Message != "" {
			e.Code += ": " + e.Message
		}
		list = appendNew(list, e.Code)
	}
	return cmp.Or(oneLine(strings.Join(list, ", ")), "EC2 gave too few instances and no cause")
}

// appendNew appends a text unless it is blank or in the list already.
func appendNew(list []string, item string) []string {
	item = strings.TrimSpace(item)
	if item == "" || slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
