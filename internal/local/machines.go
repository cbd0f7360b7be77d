package local

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"time"

	"github.com/nodewake/nodewake/internal/local/fakeec2"
	"github.com/nodewake/nodewake/internal/local/proc"
	"github.com/nodewake/nodewake/internal/topology"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// machines puts a process behind each of the EC2 stand-in's instances.
type machines struct {
	s *supervisor

	mu      sync.Mutex
	count   int
	running map[lifecycle.InstanceID]machineProcess
}

type machineProcess struct {
	child *proc.Child
	home  string
}

func newMachines(s *supervisor) *machines {
	return &machines{s: s, running: map[lifecycle.InstanceID]machineProcess{}}
}

// Start returns when the machine has power.
func (m *machines) Start(instance fakeec2.Instance) error {
	launchedAt, s := time.Now(), m.s
	m.mu.Lock()
	m.count++
	// Numbered, not named by id, to keep slurmstepd's socket paths short.
	home := s.Dir.forSlurm().path("run", "i", strconv.Itoa(m.count))
	m.mu.Unlock()

	machine := Machine{
		Instance: instance.ID, Home: home, Hangs: s.faults.nextBootHangs(),
		Timetable: s.Dir.timetable(launchedAt, s.BootTime),
	}
	if err := machine.prepare(s.Dir.forSlurm()); err != nil {
		return fmt.Errorf("prepare %s: %w", instance.ID, err)
	}
	cmd := exec.Command(s.self, "local", "machine", home)
	cmd.Env = append(daemonEnv(), variables(s.Dir, s.endpoint, topology.NodeRole)...)
	child, err := s.family.Start(cmd, s.Dir.log(string(instance.ID)))
	if err != nil {
		s.log.Error("an instance didn't start", "instance", instance.ID, "error", err)
		return err
	}
	m.mu.Lock()
	m.running[instance.ID] = machineProcess{child, home}
	m.mu.Unlock()
	time.Sleep(time.Until(machine.RunningAt))
	return nil
}

// Stop ends the instance's slurmd and jobs, and takes its disk away.
func (m *machines) Stop(id lifecycle.InstanceID) {
	m.mu.Lock()
	machine, ok := m.running[id]
	delete(m.running, id)
	m.mu.Unlock()
	if ok {
		machine.child.Stop(10 * time.Second)
		_ = os.RemoveAll(machine.home)
	}
}
