package faultsim

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/internal/slurm"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

// admin is the policies that the admin has pushed, and the jobs that users have submitted.
type admin struct {
	// Partition p has pool a, and pool b unless its type is empty.
	maxNodes, static, warm        int
	purchase, allocation, typeOfB string
	image                         int
	budget, monthlyBudget         float64
	prices                        priceLimits
	// These are the same in every pool.
	idleTimeout, drainedTimeout, maxAge time.Duration
	// second says whether there is a partition q.
	second bool
	// restsWith is what a spell that needs a cluster at rest has for standby.
	standby, restsWith standby
	// booked counts the reservations. planned has those of the jobs that were submitted to wait for something.
	booked        int
	jobs, planned []*model.Job
}

const (
	smallType, fallbackType, mediumType = "c6a.large", "c7a.large", "c6a.xlarge"
	// tightBudget pays for two nodes of pool a, or for one of each pool.
	tightBudget = 0.25
	// ampleBudget pays for a static node and any one job.
	ampleBudget = 0.45
	// shortLife is a max_node_age under which static and warm nodes never come to rest.
	shortLife = 2 * time.Minute
	// mostNodes is the largest max_nodes of any pool.
	mostNodes = 4
	// longestJob is that outside a spell.
	longestJob = 8 * time.Minute
)

func (w *world) firstPolicies() {
	w.admin = admin{
		maxNodes: 2 + w.random.IntN(2), static: pick(w, 0, 0, 0, 1), warm: pick(w, 0, 0, 0, 1, 2), second: w.oneIn(8),
		purchase: pick(w, "on-demand", "spot-then-on-demand"), typeOfB: pick(w, "", mediumType), budget: pick(w, 0, 0, tightBudget, ampleBudget),
		idleTimeout: 30 * time.Second, drainedTimeout: pick(w, 30*time.Second, 30*time.Second, 2*time.Minute, time.Hour, policy.Never),
	}
	w.admin.maxAge = pick(w, policy.Never, policy.Never, policy.Never, policy.Never, shortLife)
	w.admin.allocation = pick(w, "in-order", "in-order", "price-capacity-optimized")
	if w.inSpell() {
		w.admin.maxAge = pick(w, policy.Never, policy.Never, policy.Never, 5*time.Hour)
		w.admin.idleTimeout = 3 * coolDown // As by default, it outlasts the closure of a pool.
		w.admin.drainedTimeout = pick(w, 20*time.Minute, 20*time.Minute, time.Hour, policy.Never)
	}
	if w.steerPolicies != nil {
		w.steerPolicies(&w.admin)
	}
	w.pushPolicies()
}

func (w *world) pushPolicies() {
	a := w.admin
	pools := fmt.Sprintf(`{"name":"a","instance_type":%q,"alternatives":[%q],"max_nodes":%d,"static_nodes":%d,"warm_nodes":%d,"purchase":%q,"allocation":%q%s}`,
		smallType, fallbackType, a.maxNodes, a.static, a.warm, a.purchase, a.allocation, a.prices.fields()+a.standby.a.fields()+a.standby.window.fields())
	if a.typeOfB != "" {
		pools += fmt.Sprintf(`,{"name":"b","instance_type":%q,"max_nodes":2%s}`, a.typeOfB, a.standby.b.fields())
	}
	common := fmt.Sprintf(`"idle_timeout":%q,"drained_timeout":%q,"max_node_age":%q,"boot_timeout":%q,"image":"ami-%08d"`,
		a.idleTimeout, orNever(a.drainedTimeout), orNever(a.maxAge), bootTimeout, a.image)
	budget := ""
	if a.budget > 0 {
		budget = fmt.Sprintf(`"max_hourly_usd":%g,`, a.budget)
	}
	if a.monthlyBudget > 0 {
		budget += fmt.Sprintf(`"max_monthly_usd":%.9f,`, a.monthlyBudget)
	}
	w.store.PolicyTable["p"] = record.PushedPolicy{Partition: "p", Text: fmt.Sprintf(`{"partition":"p",%s%s,"pools":[%s]}`, budget, common, pools)}
	delete(w.store.PolicyTable, "q")
	if a.second {
		text := fmt.Sprintf(`{"partition":"q",%s,"pools":[{"name":"c","instance_type":%q,"max_nodes":2%s}]}`, common, smallType, a.standby.c.fields())
		w.store.PolicyTable["q"] = record.PushedPolicy{Partition: "q", Text: text}
	}
	a.jobs, a.planned = nil, nil
	w.checker.pushes = append(w.checker.pushes, pushed{a, w.calmNow()})
	w.demandChanged()
	w.noteComingCauses()
	w.note("admin: pushes %+v", a)
	w.stream(resources.Policies(), "p")
}

func orNever(d time.Duration) string {
	if d == policy.Never {
		return "never"
	}
	return d.String()
}

// static says that the policy keeps a node up.
func (w *world) static(n *model.Node) bool { return n.Pool == "a" && n.Name.Index() <= w.staticNodes() }

func (w *world) changePolicy() {
	switch a := &w.admin; w.random.IntN(6) {
	case 0:
		a.maxNodes = 2 + w.random.IntN(3)
	case 1:
		a.static = 1 - a.static
	case 2:
		if a.purchase != "spot" { // Warm nodes are on-demand.
			a.warm = w.random.IntN(3)
		}
	case 3:
		a.typeOfB = pick(w, "", mediumType, "c6i.large")
	case 4:
		a.image++
	case 5:
		a.second = !a.second
	}
	w.pushPolicies()
}

func (w *world) changeBudget() {
	w.admin.budget = pick(w, 0, 0.11, tightBudget, ampleBudget)
	w.pushPolicies()
}

func (w *world) order(change func(*record.Orders)) {
	w.noteCauses()
	change(&w.store.OrdersRecord)
	w.demandChanged()
	w.stream(resources.Orders(), "orders")
}

func (w *world) pauseAll() { w.order(func(o *record.Orders) { o.PausedAll = true }) }

func (w *world) pause() {
	w.pauseAll()
	w.clock.After(w.upTo(2*time.Minute), w.unpause)
}

func (w *world) unpause() {
	if w.store.OrdersRecord.PausedAll && !w.faults.staysPaused {
		w.note("admin: unpauses")
		w.order(func(o *record.Orders) { o.PausedAll, o.ReleaseAll = false, false })
	}
}

func (w *world) recycle() bool {
	i := w.anInstance(func(*model.Instance) bool { return true })
	if i != nil {
		w.orderRecycle(i.ID)
	}
	return i != nil
}

func (w *world) orderRecycle(id lifecycle.InstanceID) {
	w.note("admin: recycles %s", id)
	w.order(func(o *record.Orders) { o.Recycle = append(slices.Clone(o.Recycle), id) })
}

// aNode picks a node, and favours those that are awake.
func (w *world) aNode() *model.Node {
	if n := pick(w, w.slurm.AllNodes()...); n == nil || !n.Has(model.PoweredDown) {
		return n
	}
	return pick(w, w.slurm.AllNodes()...)
}

func (w *world) asAdmin(n *model.Node, u slurm.Update) bool {
	if n == nil {
		return false
	}
	w.note("admin: %s %s", n.Name, u.State)
	w.demandChanged()
	w.checker.byAdmin = true
	defer func() { w.checker.byAdmin = false }()
	return w.slurm.UpdateNodes(context.Background(), []lifecycle.NodeName{n.Name}, u) == nil
}

func (w *world) drain() bool { return w.drainNode(w.aNode()) }

// hold drains a node or sets it down.
func (w *world) hold(n *model.Node, state slurm.Transition) bool {
	if n == nil || w.checker.drains[n] != nil || !w.asAdmin(n, slurm.Update{State: state, Reason: adminsReason}) {
		return false
	}
	d := &drain{at: w.clock.Now(), since: w.clock.Now()}
	if lifted := w.checker.lifted[n]; lifted != nil && w.checker.resumedAt[n].After(w.checker.readAt) {
		d.since = lifted.since
	}
	w.checker.drains[n], w.checker.everDrained[n] = d, true
	return true
}

func (w *world) drainNode(n *model.Node) bool {
	if !w.hold(n, slurm.SetDrain) {
		return false
	}
	if w.oneIn(2) {
		w.clock.After(w.upTo(3*time.Minute), func() { w.undrain(n) })
	}
	return true
}

func (w *world) undrain(n *model.Node) {
	if w.checker.drains[n] != nil {
		w.resume(n)
	}
}

// resume recycles a node that Slurm has found too small, because Slurm won't resume that until it has been released.
func (w *world) resume(n *model.Node) {
	switch {
	case w.slurm.Away():
	case n.Has(model.InvalidReg) && !n.Has(model.PoweringDown):
		w.orderRecycle(n.Slurmd.Instance)
	default:
		w.checker.lifted[n] = w.checker.drains[n]
		delete(w.checker.drains, n)
		w.checker.resumedAt[n] = w.clock.Now()
		w.asAdmin(n, slurm.Update{State: slurm.SetResume})
	}
}

// power powers down a node that is up, or powers up one that is asleep, as Slurm's manual intends.
func (w *world) power() bool {
	switch n := w.aNode(); {
	case n == nil || w.checker.drains[n] != nil:
		return false
	case n.Up():
		w.checker.sentDownByAdmin[n] = true
		return w.asAdmin(n, slurm.Update{State: slurm.SetPowerDown})
	default:
		return n.Flags == model.PoweredDown && w.asAdmin(n, slurm.Update{State: slurm.SetPowerUp})
	}
}

// scheduleJobs has jobs come in bursts, with gaps of about the idle timeout and a sweep.
func (w *world) scheduleJobs() {
	for range 1 + w.random.IntN(4) {
		at := w.upTo(faultsLast)
		for range 1 + w.random.IntN(2) {
			w.clock.After(at+w.upTo(pick(w, time.Millisecond, 3*time.Second)), w.submit)
		}
	}
}

func (w *world) submit() {
	spec := model.JobSpec{
		Request: model.Request{Partition: "p", Nodes: pick(w, 1, 1, 1, 2), Resources: model.Resources{CPUs: pick(w, 1, 2, 2, 2, 4)}},
		Runtime: w.upTo(pick(w, 5*time.Second, time.Minute, time.Minute, longestJob)), Requeueable: true, Interactive: w.oneIn(5),
	}
	if w.slurm.Node("q-c-1") != nil && w.oneIn(2) {
		spec.Partition = "q"
	}
	w.submitJob(spec)
}

func batchJob(nodes, cpus int, runtime time.Duration) model.JobSpec {
	return model.JobSpec{Request: model.Request{Partition: "p", Nodes: nodes, Resources: model.Resources{CPUs: cpus}}, Runtime: runtime, Requeueable: true}
}

// submitJob returns nil if Slurm doesn't take the job.
func (w *world) submitJob(spec model.JobSpec) *model.Job {
	j, err := w.slurm.Submit(spec)
	if err == nil {
		w.admin.jobs = append(w.admin.jobs, j)
	}
	return j
}
