package local

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/nodewake/nodewake/internal/node/boot"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/sim/fakeec2"
	"github.com/nodewake/nodewake/internal/sim/local/proc"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// machines puts a process behind each of the EC2 stand-in's instances. The
// stand-in makes one call at a time for each instance.
type machines struct {
	s *supervisor

	mu    sync.Mutex
	count int
	byID  map[lifecycle.InstanceID]*machineProcess
}

type machineProcess struct {
	Machine
	// child is nil while the machine is stopped.
	child *proc.Child
	// thaw is the timer of the last wake from hibernation.
	thaw *time.Timer
}

func newMachines(s *supervisor) *machines {
	return &machines{s: s, byID: map[lifecycle.InstanceID]*machineProcess{}}
}

func (m *machines) find(id lifecycle.InstanceID) *machineProcess {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.byID[id]
}

// Start returns when the machine has power.
func (m *machines) Start(instance fakeec2.Instance) error {
	dir := m.s.Dir.forSlurm()
	m.mu.Lock()
	m.count++
	// Numbered, not named by id, to keep slurmstepd's socket paths short.
	p := &machineProcess{Machine: Machine{Instance: instance, Home: dir.path("run", "i", strconv.Itoa(m.count))}}
	m.byID[instance.ID] = p
	m.mu.Unlock()

	if err := p.makeDisk(dir); err != nil {
		return fmt.Errorf("prepare %s: %w", instance.ID, err)
	}
	return m.powerOn(p, m.s.Dir.timetable(time.Now(), m.s.BootTime))
}

// Suspend returns when the machine is off. It keeps its disk, and in hibernation its processes.
func (m *machines) Suspend(id lifecycle.InstanceID, hibernate bool) {
	p := m.find(id)
	if !hibernate {
		p.powerOff()
		return
	}
	p.cancelThaw()
	signalAll(p.child, syscall.SIGSTOP)
	// No real hibernation is too short for the boot program to notice.
	time.Sleep(boot.ShortestSleep + 100*time.Millisecond)
}

// Resume takes a quarter of the boot time after a stop. A thaw takes an eighth, all before the kernel runs.
func (m *machines) Resume(instance fakeec2.Instance) error {
	p := m.find(instance.ID)
	if p.child == nil {
		return m.powerOn(p, m.s.Dir.timetable(time.Now(), m.s.BootTime/4))
	}
	pending := time.Now().Add(m.s.BootTime / 8)
	return m.powerOn(p, m.s.Dir.timetable(pending, 0))
}

// Stop ends the instance's slurmd and jobs, and takes its disk away.
func (m *machines) Stop(id lifecycle.InstanceID) {
	p := m.find(id)
	m.mu.Lock()
	delete(m.byID, id)
	m.mu.Unlock()
	p.powerOff()
	_ = os.RemoveAll(p.Home)
}

func (m *machines) powerOn(p *machineProcess, t Timetable) error {
	p.Timetable, p.Hangs = t, m.s.faults.nextBootHangs()
	err := p.save()
	switch child := p.child; {
	case err != nil:
	case child == nil:
		cmd := exec.Command(m.s.self, "local", "machine", p.Home)
		cmd.Env = append(daemonEnv(), variables(m.s.Dir, m.s.endpoint, resources.NodeRole)...)
		p.child, err = m.s.family.Start(cmd, m.s.Dir.log(string(p.Instance.ID)))
	case !p.Hangs:
		p.thaw = time.AfterFunc(time.Until(t.KernelAt), func() { signalAll(child, syscall.SIGCONT) })
	}
	if err != nil {
		m.s.log.Error("an instance didn't start", "instance", p.Instance.ID, "error", err)
		return err
	}
	time.Sleep(time.Until(t.RunningAt))
	return nil
}

func (p *machineProcess) powerOff() {
	if p.child == nil {
		return
	}
	p.cancelThaw()
	// A frozen machine has to run again to end what runs on it.
	p.child.Signal(syscall.SIGTERM)
	p.child.Signal(syscall.SIGCONT)
	p.child.Stop(10 * time.Second)
	p.child = nil
}

func (p *machineProcess) cancelThaw() {
	if p.thaw != nil {
		p.thaw.Stop()
	}
}

// signalAll signals a machine and all that runs on it.
func signalAll(machine *proc.Child, signal syscall.Signal) {
	select {
	case <-machine.Done(): // Its id may be another's by now.
	default:
		machine.Signal(signal)
		for _, pid := range proc.Descendants(machine.PID()) {
			_ = syscall.Kill(pid, signal)
		}
	}
}
