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
)

// admin is the policies that the admin has pushed, and the jobs that users have submitted.
type admin struct {
	// Partition p has pool a, and pool b unless its type is empty.
	maxNodes, static, warm int
	purchase, typeOfB      string
	image                  int
	budget                 float64
	// second says whether there is a partition q.
	second bool
	jobs   []*model.Job
}

const (
	smallType, fallbackType = "c6a.large", "c7a.large"
	// ampleBudget pays for a static node and any one job.
	ampleBudget = 0.45
)

func (w *world) firstPolicies() {
	w.admin = admin{
		maxNodes: 2 + w.random.IntN(2), static: pick(w, 0, 0, 0, 1), warm: pick(w, 0, 0, 0, 1, 2), second: w.oneIn(8),
		purchase: pick(w, "on-demand", "spot-then-on-demand"), typeOfB: pick(w, "", "c6a.xlarge"), budget: pick(w, 0, 0, 0.25, ampleBudget),
	}
	w.pushPolicies()
}

func (w *world) pushPolicies() {
	a := w.admin
	pools := fmt.Sprintf(`{"name":"a","instance_type":%q,"alternatives":[%q],"max_nodes":%d,"static_nodes":%d,"warm_nodes":%d,"purchase":%q}`,
		smallType, fallbackType, a.maxNodes, a.static, a.warm, a.purchase)
	if a.typeOfB != "" {
		pools += fmt.Sprintf(`,{"name":"b","instance_type":%q,"max_nodes":2}`, a.typeOfB)
	}
	common := fmt.Sprintf(`"idle_timeout":"30s","boot_timeout":"%s","image":"ami-%08d"`, bootTimeout, a.image)
	budget := ""
	if a.budget > 0 {
		budget = fmt.Sprintf(`"max_hourly_usd":%g,`, a.budget)
	}
	w.store.PolicyTable["p"] = record.PushedPolicy{Partition: "p", Text: fmt.Sprintf(`{"partition":"p",%s%s,"pools":[%s]}`, budget, common, pools)}
	delete(w.store.PolicyTable, "q")
	if a.second {
		text := fmt.Sprintf(`{"partition":"q",%s,"pools":[{"name":"c","instance_type":%q,"max_nodes":2}]}`, common, smallType)
		w.store.PolicyTable["q"] = record.PushedPolicy{Partition: "q", Text: text}
	}
	a.jobs = nil
	w.note("admin: pushes %+v", a)
	w.stream(resources.Policies(), "p")
}

func (w *world) changePolicy() {
	switch a := &w.admin; w.random.IntN(6) {
	case 0:
		a.maxNodes = 2 + w.random.IntN(3)
	case 1:
		a.static = 1 - a.static
	case 2:
		a.warm = w.random.IntN(3)
	case 3:
		a.typeOfB = pick(w, "", "c6a.xlarge", "c6i.large")
	case 4:
		a.image++
	case 5:
		a.second = !a.second
	}
	w.pushPolicies()
}

func (w *world) changeBudget() {
	w.admin.budget = pick(w, 0, 0.11, 0.25, ampleBudget)
	w.pushPolicies()
}

func (w *world) order(change func(*record.Orders)) {
	change(&w.store.OrdersRecord)
	w.stream(resources.Orders(), "orders")
}

func (w *world) pause() {
	w.order(func(o *record.Orders) { o.PausedAll = true })
	w.clock.After(w.upTo(2*time.Minute), w.unpause)
}

func (w *world) unpause() {
	if w.store.OrdersRecord.PausedAll {
		w.note("admin: unpauses")
		w.order(func(o *record.Orders) { o.PausedAll = false })
	}
}

func (w *world) recycle() bool {
	i := w.anInstance(func(*model.Instance) bool { return true })
	if i != nil {
		w.order(func(o *record.Orders) { o.Recycle = append(slices.Clone(o.Recycle), i.ID) })
	}
	return i != nil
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
	w.checker.byAdmin = true
	defer func() { w.checker.byAdmin = false }()
	return w.slurm.UpdateNodes(context.Background(), []lifecycle.NodeName{n.Name}, u) == nil
}

func (w *world) drain() bool { return w.drainNode(w.aNode()) }

func (w *world) drainNode(n *model.Node) bool {
	if n == nil || w.checker.drains[n] != nil || !w.asAdmin(n, slurm.Update{State: slurm.SetDrain, Reason: adminsReason}) {
		return false
	}
	w.checker.drains[n], w.checker.everDrained[n] = &drain{at: w.clock.Now()}, true
	if w.oneIn(2) {
		w.clock.After(w.upTo(3*time.Minute), func() { w.undrain(n) })
	}
	return true
}

func (w *world) undrain(n *model.Node) {
	if w.checker.drains[n] != nil && !w.slurm.Away() {
		delete(w.checker.drains, n)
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
		Runtime: w.upTo(pick(w, 5*time.Second, time.Minute, time.Minute, 8*time.Minute)), Requeueable: true, Interactive: w.oneIn(5),
	}
	if w.slurm.Node("q-c-1") != nil && w.oneIn(2) {
		spec.Partition = "q"
	}
	if j, err := w.slurm.Submit(spec); err == nil {
		w.admin.jobs = append(w.admin.jobs, j)
	}
}
