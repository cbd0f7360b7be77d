package cloudcheck_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/admin/doctor"
	"github.com/nodewake/nodewake/internal/admin/doctor/doctortest"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func (w *world) LifecyclesOfDays(context.Context, time.Time, time.Time, time.Time) ([]lifecycle.Lifecycle, error) {
	return w.finished, w.tablesErr
}

// boot gives the next node of the one pool a wake that began some time ago.
func (w *world) boot(instanceType string, hardware record.Hardware, ago time.Duration) lifecycle.Lifecycle {
	number := len(w.ReportTable) + 1
	l := lifecycle.Lifecycle{
		Node: lifecycle.NodeName(fmt.Sprint("p-n-", number)), Partition: "p", Pool: "n",
		InstanceID: lifecycle.InstanceID(fmt.Sprint("i-", number)), InstanceType: instanceType,
	}
	l.ResumedAt, l.SlurmdStartedAt = w.now.Add(-ago), w.now.Add(-ago)
	w.ReportTable[l.InstanceID] = record.BootReport{Instance: l.InstanceID, Hardware: hardware}
	return l
}

func (w *world) up(instanceType string, hardware record.Hardware) {
	l := w.boot(instanceType, hardware, time.Minute)
	inSlurm := events.NodeState{Partition: "p", Pool: "n", Shape: w.partition.Policy.Pools[0].Shape()}
	w.NodeTable[l.Node] = record.Node{Name: l.Node, Slurm: inSlurm, Wake: record.Wake{Lifecycle: l}}
}

func (w *world) wasUp(instanceType string, hardware record.Hardware, ago time.Duration) {
	w.finished = append(w.finished, w.boot(instanceType, hardware, ago))
}

func machine(cpus, threads, sockets, numaNodes, memoryMiB int) record.Hardware {
	return record.Hardware{CPUs: cpus, ThreadsPerCore: threads, Sockets: sockets, NUMANodes: numaNodes, MemoryMiB: memoryMiB}
}

func TestHardwareIsHeldAgainstTheLine(t *testing.T) {
	const (
		// RealMemory is 15360 in the first three.
		smt     = `"memory_headroom": "1G", "pools": [{"name": "n", "instance_type": "m6i.xlarge", "alternatives": ["m6i.2xlarge"]}]`
		noSMT   = `"memory_headroom": "1G", "smt": false, "pools": [{"name": "n", "instance_type": "m6i.xlarge"}]`
		sockets = `"exclusive": true, "pools": [{"name": "n", "instance_type": "c5.18xlarge"}]`
		xlarge  = "m6i.xlarge"
		large   = 1 << 20
	)
	right, small := machine(4, 2, 1, 1, 15460), machine(2, 1, 1, 1, 15460)
	for name, c := range map[string]struct {
		policy string
		boot   func(*world)
		want   string
	}{
		"no node":              {smt, func(*world) {}, "skipped no node has reported"},
		"an older boot report": {smt, func(w *world) { w.up(xlarge, record.Hardware{}) }, "skipped no node has reported"},
		"as the line says":     {smt, func(w *world) { w.up(xlarge, right); w.up(xlarge, right) }, "ok nodes compared: 2"},

		"fewer CPUs": {smt, func(w *world) { w.up(xlarge, small); w.up(xlarge, right); w.up(xlarge, small) },
			"failed p-n-1, p-n-3 (m6i.xlarge): the line has CPUs=4, and the machine 2"},
		"more CPUs":            {noSMT, func(w *world) { w.up(xlarge, right) }, "warning p-n-1 (m6i.xlarge): the line has CPUs=2, and the machine 4"},
		"a larger alternative": {smt, func(w *world) { w.up("m6i.2xlarge", machine(8, 2, 1, 1, large)) }, "ok nodes compared: 1"},
		"more than even that":  {smt, func(w *world) { w.up("m6i.2xlarge", machine(16, 2, 1, 1, large)) }, "warning CPUs=4, and the machine 16"},

		"a flat line":          {smt, func(w *world) { w.up(xlarge, machine(4, 1, 2, 2, large)) }, "ok "},
		"other threads":        {noSMT, func(w *world) { w.up(xlarge, machine(2, 2, 1, 1, large)) }, "failed ThreadsPerCore=1, and the machine 2"},
		"an unknown layout":    {noSMT, func(w *world) { w.up(xlarge, machine(2, 0, 0, 0, large)) }, "ok "},
		"two sockets":          {sockets, func(w *world) { w.up("c5.18xlarge", machine(72, 2, 2, 0, large)) }, "ok "},
		"two NUMA nodes":       {sockets, func(w *world) { w.up("c5.18xlarge", machine(72, 2, 1, 2, large)) }, "ok "},
		"one where two belong": {sockets, func(w *world) { w.up("c5.18xlarge", machine(72, 2, 1, 1, large)) }, "failed SocketsPerBoard=2, and the machine has sockets: 1"},

		"99 MiB to spare": {smt, func(w *world) { w.up(xlarge, right); w.up(xlarge, machine(4, 2, 1, 1, 15459)) },
			"failed RealMemory=15360, and the kernel 15459 MiB"},
		"the headroom to set": {smt, func(w *world) { w.up(xlarge, machine(4, 2, 1, 1, 15000)) }, `failed "memory_headroom" of pool p/n to "1584M"`},
		"a line that is to go": {smt, func(w *world) {
			w.up(xlarge, machine(4, 2, 1, 1, 15000))
			w.partition.Former = slices.Clone(w.partition.Policy.Pools)
			w.partition.Policy.Pools[0].RealMemory = 14000
		}, "failed it then gets RealMemory=14000"},

		"a finished wake":     {smt, func(w *world) { w.wasUp(xlarge, small, time.Hour) }, "failed p-n-1 (m6i.xlarge, at its last wake): the line has CPUs=4"},
		"mended since":        {smt, func(w *world) { w.wasUp(xlarge, right, time.Hour); w.wasUp(xlarge, small, 2*time.Hour) }, "ok nodes compared: 1"},
		"mended, and running": {smt, func(w *world) { w.wasUp(xlarge, small, time.Hour); w.up(xlarge, right) }, "ok nodes compared: 1"},
		"long ago":            {smt, func(w *world) { w.wasUp(xlarge, small, 25*time.Hour) }, "skipped "},
		"before the policy":   {smt, func(w *world) { w.wasUp(xlarge, small, time.Hour); w.partition.AcceptedAt = w.now }, "skipped "},
	} {
		t.Run(name, func(t *testing.T) {
			findings := slices.DeleteFunc(examine(t, c.policy, c.boot), func(f doctor.Finding) bool { return f.Check != "hardware" })
			doctortest.Want(t, findings, "hardware "+c.want)
		})
	}
}
