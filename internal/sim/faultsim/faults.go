package faultsim

import (
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/sim/likeaws"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm"
)

// faults is what one run injects. Each run has only some kinds, because all
// together would hide the rare effect of a pair.
type faults struct {
	odds map[Occurrence]float64
	// stopped is set once the run injects no more faults.
	stopped bool
	// These faults last until the given moments.
	soldOutUntil, cloudAwayUntil time.Time
	lasting
}

// lasting is the faults that last until the run's spell ends.
type lasting struct {
	slurmDead, agentDead, staysPaused bool
	// These keep the agent from listing the jobs for waking ahead, and from reading the policies.
	listingsFail, policiesUnreadable bool
	tearsDown                        bool
	// drainsNextBoot has the next boot of a node hang, and an admin drain that node.
	drainsNextBoot bool
	// mostInstances, if set, is all that EC2 lets the cluster run.
	mostInstances int
	broken        *brokenPool
}

const setupFailed = "the set-up script failed"

func (w *world) pickFaults() faults {
	odds := map[Occurrence]float64{}
	kinds := 2 + w.random.IntN(5)
	for _, fault := range chanceFaults() {
		if !w.oneIn(kinds) {
			continue
		}
		odds[fault] = pick(w, 0.05, 0.2, 0.5)
		switch fault {
		case crashBefore, crashAfter, replyLost, callThrottled, readStale:
			odds[fault] /= 10 // Each run of a function makes many calls.
		case bootHung, bootFailed, bootRefused, launchShort:
			odds[fault] *= 1.8
		default:
		}
	}
	return faults{odds: odds}
}

// injects decides whether a call, message, launch or boot meets a fault, and counts the fault if so.
func (w *world) injects(fault Occurrence, what string) bool {
	if w.faults.stopped {
		return false
	}
	if odds := w.faults.odds[fault]; odds == 0 || w.random.Float64() >= odds {
		return false
	}
	w.Counts[fault]++
	w.disturb()
	w.note("FAULT %s: %s", fault, what)
	return true
}

// carry delivers a message after a delay, unless a fault loses it. Another can double it.
func (w *world) carry(what string, lost, doubled, late Occurrence, deliver func()) {
	if w.injects(lost, what) {
		return
	}
	delay := w.upTo(400 * time.Millisecond)
	if w.account.delayed {
		delay = w.draw(likeaws.Delivery)
		if w.random.Float64() < likeaws.DoubledShare {
			w.deliverAfter(w.draw(likeaws.Delivery), deliver)
		}
	}
	if w.injects(late, what) {
		delay = w.upTo(pick(w, 5*time.Second, time.Minute, 4*time.Minute))
	}
	w.deliverAfter(delay, deliver)
	if w.injects(doubled, what) {
		w.deliverAfter(w.upTo(pick(w, 50*time.Millisecond, 5*time.Second, 3*time.Minute)), deliver)
	}
}

func (w *world) deliverAfter(delay time.Duration, deliver func()) {
	w.checker.inFlight++
	w.clock.After(delay, func() {
		w.checker.inFlight--
		deliver()
	})
}

func (w *world) supply(req record.LaunchRequest, subnet string) (int, record.LaunchError) {
	noCapacity := record.LaunchError{Class: record.NoCapacity, Code: "InsufficientInstanceCapacity"}
	switch {
	case w.clock.Now().Before(w.faults.soldOutUntil):
		return 0, noCapacity
	case w.offersTooLittle(req):
		return 0, record.LaunchError{Class: record.NoCapacity, Code: record.SpotPriceTooLow}
	case w.faults.mostInstances > 0:
		return min(req.Count, max(0, w.faults.mostInstances-w.aliveInstances())), noCapacity
	case w.injects(launchShort, subnet):
		return w.random.IntN(req.Count), noCapacity
	case w.injects(launchThrottled, subnet):
		return 0, record.LaunchError{Class: record.Retry, Code: "RequestLimitExceeded"}
	case w.injects(launchRefused, subnet):
		return 0, pick(w, record.LaunchError{Class: record.Quota, Code: "VcpuLimitExceeded"},
			record.LaunchError{Class: record.Misconfigured, Code: "UnauthorizedOperation"},
			record.LaunchError{Class: record.SubnetFull, Code: "InsufficientFreeAddressesInSubnet"})
	}
	return req.Count, record.LaunchError{}
}

func (w *world) aliveInstances() (count int) {
	for _, i := range w.ec2.Instances() {
		if i.Alive() && !i.Foreign {
			count++
		}
	}
	return count
}

func (w *world) lag() time.Duration {
	if w.injects(listingStale, "an instance's state") {
		return w.upTo(pick(w, 5*time.Second, 3*time.Minute))
	}
	if w.account.delayed {
		return w.draw(likeaws.ListingLag)
	}
	return 0
}

func (w *world) boot(i *model.Instance) model.Boot {
	boot := model.Boot{OS: w.upTo(10 * time.Second), Setup: w.upTo(20 * time.Second)}
	if w.steadyBoots {
		boot = model.Boot{OS: steadyBoot / 4, Setup: steadyBoot * 3 / 4}
	}
	switch b := w.faults.broken; {
	case b != nil && i.Pool == "a":
		boot.Error, boot.Hangs, boot.Defect = b.flaw.Error, b.flaw.Hangs, b.flaw.Defect
		w.checkDoomedBoot(b, i)
	case w.faults.drainsNextBoot && w.checker.nodeOf[i.ID] != "":
		boot.Hangs, w.faults.drainsNextBoot = true, false
		w.clock.After(w.upTo(time.Minute), func() { w.hold(w.slurm.Node(w.checker.nodeOf[i.ID]), slurm.SetDrain) })
	case w.injects(bootFailed, string(i.ID)):
		boot.Error = setupFailed
	case w.injects(bootRefused, string(i.ID)):
		boot.Defect = pick(w, model.TooSmall, model.FailsProlog, model.FailsHealthCheck)
	case w.injects(bootHung, string(i.ID)):
		boot.Hangs = true
	case w.injects(bootSlow, string(i.ID)):
		boot.Setup = w.upTo(3 * bootTimeout)
	}
	return boot
}
