package plan

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// A round compares every record with the stored one, and reflect.DeepEqual would
// take longer than all the rules. A test fails if these functions miss a field.

func sameNode(a, b *record.Node) bool {
	return a.Slurm == b.Slurm && a.State == b.State && a.Reason == b.Reason && a.Meta == b.Meta && a.Name == b.Name &&
		a.BootLog == b.BootLog && a.Shortage == b.Shortage && a.Spent == b.Spent && a.Tally == b.Tally && a.Sent == b.Sent && a.SentEpoch == b.SentEpoch && sameWake(&a.Wake, &b.Wake) &&
		slices.EqualFunc(a.Ended, b.Ended, func(a, b record.Wake) bool { return sameWake(&a, &b) })
}

func sameWake(a, b *record.Wake) bool {
	return a.OpenAttempt == b.OpenAttempt && a.ClaimedAt.Equal(b.ClaimedAt) && a.Claims == b.Claims && a.RetryAt.Equal(b.RetryAt) &&
		a.Retries == b.Retries && a.OverBudget == b.OverBudget && a.AdmittedAt.Equal(b.AdmittedAt) && a.StartedOverAt.Equal(b.StartedOverAt) &&
		a.OverSpotCap == b.OverSpotCap && a.HighestPrice == b.HighestPrice && a.RebalanceAt.Equal(b.RebalanceAt) && a.SparedUntil.Equal(b.SparedUntil) &&
		a.WarmClaim == b.WarmClaim && a.Fingerprint == b.Fingerprint && a.ProgramVersion == b.ProgramVersion && a.WasStatic == b.WasStatic &&
		a.Block == b.Block && a.Outdated == b.Outdated && a.PutOff == b.PutOff && a.Waited == b.Waited &&
		a.Subnet == b.Subnet && a.Address == b.Address && a.InstanceGone == b.InstanceGone && a.Failure == b.Failure &&
		a.BootingAgainAt.Equal(b.BootingAgainAt) && a.NoPolicyAt.Equal(b.NoPolicyAt) &&
		a.HeldAt.Equal(b.HeldAt) && a.GaveUpOnJobs == b.GaveUpOnJobs && sameLifecycle(&a.Lifecycle, &b.Lifecycle)
}

func sameLifecycle(a, b *lifecycle.Lifecycle) bool {
	return a.Node == b.Node && a.Wake == b.Wake && a.Partition == b.Partition && a.Pool == b.Pool && a.Job == b.Job && a.Outcome == b.Outcome &&
		a.InstanceID == b.InstanceID && a.InstanceType == b.InstanceType && a.Zone == b.Zone && a.Market == b.Market && a.Image == b.Image &&
		a.Label == b.Label && a.Warm == b.Warm && a.IdledSeconds == b.IdledSeconds && a.InterruptedAt.Equal(b.InterruptedAt) && a.Reason == b.Reason &&
		a.HourlyUSD == b.HourlyUSD && a.OnDemandUSD == b.OnDemandUSD && a.Standby == b.Standby && a.StandbyUse == b.StandbyUse &&
		a.Timestamps == b.Timestamps && slices.Equal(a.Attempts, b.Attempts) && slices.Equal(a.Steps, b.Steps) && slices.Equal(a.Units, b.Units)
}

func sameLedger(a, b *record.Ledger) bool {
	return a.Meta == b.Meta && a.Partition == b.Partition && a.Paused == b.Paused && a.Counted == b.Counted && sameGate(&a.Gate, &b.Gate) &&
		maps.Equal(a.Blocks, b.Blocks) && sameMonth(&a.Month, &b.Month) && a.WarmUps == b.WarmUps &&
		maps.Equal(a.Closures, b.Closures) && maps.EqualFunc(a.Breakers, b.Breakers, sameBreaker) && maps.Equal(a.Shares, b.Shares) &&
		maps.EqualFunc(a.Warm, b.Warm, sameWarmPool) && maps.EqualFunc(a.Uncapped, b.Uncapped, time.Time.Equal) &&
		slices.Equal(a.SpotRisks, b.SpotRisks) && maps.Equal(a.Zones, b.Zones) && maps.EqualFunc(a.Rebalanced, b.Rebalanced, time.Time.Equal) &&
		slices.EqualFunc(a.CoolDowns, b.CoolDowns, func(a, b record.CoolDown) bool { return reflect.DeepEqual(a, b) })
}

func sameMonth(a, b *record.Month) bool {
	sameRecount := a.Recount.Before.Equal(b.Recount.Before) && a.Recount.Day.Equal(b.Recount.Day) && slices.Equal(a.Recount.Unarchived, b.Recount.Unarchived)
	return a.Start.Equal(b.Start) && a.Reading == b.Reading && slices.Equal(a.Days, b.Days) && a.ReachedUSD == b.ReachedUSD &&
		a.EarlierUSD == b.EarlierUSD && sameRecount
}

func sameBreaker(a, b record.Breaker) bool {
	return a.Failures == b.Failures && slices.Equal(a.Instances, b.Instances) && a.CountsAfter.Equal(b.CountsAfter) &&
		a.Probation == b.Probation && a.Reason == b.Reason && a.At.Equal(b.At) && a.ResumedAt.Equal(b.ResumedAt)
}

func sameWarmPool(a, b record.WarmPool) bool {
	return slices.Equal(a.Instances, b.Instances) && a.Attempt == b.Attempt && a.Count == b.Count && a.AttemptUSD == b.AttemptUSD &&
		a.Problem == b.Problem && a.FailedAt.Equal(b.FailedAt) && a.RetryAt.Equal(b.RetryAt)
}

func sameGate(a, b *events.Gate) bool {
	sameLimit := func(a, b events.Limit) bool {
		return slices.Equal(a.Pools, b.Pools) && a.SameRule(b)
	}
	return a.Partition == b.Partition && a.At.Equal(b.At) && maps.Equal(a.Static, b.Static) && a.Budget.Equal(b.Budget) &&
		maps.Equal(a.Blocks, b.Blocks) && slices.EqualFunc(a.Limits, b.Limits, sameLimit)
}
