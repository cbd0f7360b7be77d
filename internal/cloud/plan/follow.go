package plan

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// follow brings a wake up to date with its attempt, instance and boot report.
func (r round) follow(w record.Wake) record.Wake {
	if attempt := r.state.Attempts[w.OpenAttempt]; attempt.Version > 0 {
		w = r.followAttempt(w, attempt)
	}
	if instance := r.state.Instances[w.InstanceID]; instance.Version > 0 {
		w.InterruptedAt = firstKnown(w.InterruptedAt, instance.InterruptedAt)
		w.LaunchedAt = firstKnown(w.LaunchedAt, instance.LaunchedAt)
		w.RunningAt = firstKnown(w.RunningAt, instance.RunningAt)
		w.TerminatedAt = firstKnown(w.TerminatedAt, instance.TerminatedAt)
		w.Address = instance.Address
		w.InstanceGone = w.InstanceGone || instance.State.Going()
	}
	if boot, ok := r.seen.Boots[w.InstanceID]; ok {
		// The first word stands: later ones may come from a user's job.
		w.KernelStartedAt = firstKnown(w.KernelStartedAt, boot.KernelStartedAt)
		w.SetupStartedAt = firstKnown(w.SetupStartedAt, boot.SetupStartedAt)
		w.SlurmdStartedAt = firstKnown(w.SlurmdStartedAt, boot.SlurmdStartedAt)
		w.Release = cmp.Or(w.Release, oneLine(boot.Release))
		if len(w.Steps) == 0 && len(boot.Steps) > 0 {
			w.Steps = boot.Steps
		}
		if len(w.Units) == 0 && len(boot.Units) > 0 {
			w.Units = boot.Units
		}
	}
	return w
}

// adopt gives a wake whose record was lost the instance that Slurm names for it.
func (r round) adopt(n record.Node) record.Wake {
	w := n.Wake
	instance := r.state.Instances[n.Slurm.Instance]
	if w.InstanceID == "" && !w.Pending() && (unowned(instance) || instance.Owner == record.OwnedByWarmPool || instance.Node == n.Name) {
		w.InstanceID = n.Slurm.Instance
	}
	return w
}

func (r round) followAttempt(w record.Wake, attempt record.Attempt) record.Wake {
	if !slices.Contains(attempt.Nodes, w.Node) {
		return closeAttempt(w) // It went without this node, which is free to join another.
	}
	w.LaunchRequestedAt = firstKnown(w.LaunchRequestedAt, attempt.RequestedAt)
	w.Label = attempt.Label
	if attempt.Result == nil {
		return w
	}
	entry := lifecycle.Attempt{
		ID: attempt.ID, RequestedAt: attempt.RequestedAt,
		InstanceType: attempt.Request.InstanceType, Market: attempt.Request.Market,
	}
	if launched, ok := share(attempt, w.Node); ok {
		if unowned(r.state.Instances[launched.ID]) {
			return w // The instance's item is won first.
		}
		w.InstanceID, w.InstanceType, w.Market = launched.ID, launched.InstanceType, launched.Market
		w.Zone, w.Subnet, w.Image = launched.Zone, launched.Subnet, imageOf(attempt)
		w.Fingerprint = attempt.Fingerprint
	} else {
		entry.Error = shortfall(attempt.Result.Errors)
		w = r.afterShortfall(w, attempt.Result.Errors)
	}
	return closeAttempt(noteAttempt(w, entry))
}

func imageOf(attempt record.Attempt) string {
	return cmp.Or(attempt.Result.Image, attempt.Request.Template.Image)
}

// noteAttempt keeps the first attempts and the latest, since a long
// boot_timeout could otherwise outgrow the node's item.
func noteAttempt(w record.Wake, entry lifecycle.Attempt) record.Wake {
	const limit = 100
	w.Attempts = append(slices.Clone(w.Attempts[:min(len(w.Attempts), limit-1)]), entry)
	return w
}

func closeAttempt(w record.Wake) record.Wake {
	w.OpenAttempt, w.ClaimedAt = "", time.Time{}
	return w
}

// share is the instance that an attempt's result gives to a node.
func share(attempt record.Attempt, node lifecycle.NodeName) (record.Launched, bool) {
	if attempt.Result == nil {
		return record.Launched{}, false
	}
	i := slices.Index(attempt.Nodes, node)
	if i < 0 || i >= len(attempt.Result.Instances) {
		return record.Launched{}, false
	}
	return attempt.Result.Instances[i], true
}

// afterShortfall leaves the wake to go on at once by its next way, unless that
// can't help or EC2 asked for a pause.
func (r round) afterShortfall(w record.Wake, causes []record.LaunchError) record.Wake {
	switch {
	case throttled(causes):
		w = r.retryLater(w)
	case hopeless(causes) && w.Failure.Reason == "":
		w.Failure = record.Failure{Reason: "launch refused: " + shortfall(causes), OfBoot: true, ClosesPoolAt: r.now}
	}
	return w
}

// shortfall words the causes of a launch that gave too few instances.
func shortfall(causes []record.LaunchError) string {
	var words []string
	for _, cause := range causes {
		word := cause.Code
		if cause.Class == record.Misconfigured && cause.Message != "" {
			word += ": " + cause.Message
		}
		if !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	if len(words) == 0 {
		return "EC2 gave too few instances and no cause"
	}
	return oneLine(strings.Join(words, ", "))
}
