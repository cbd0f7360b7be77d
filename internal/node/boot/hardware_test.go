package boot

import (
	"fmt"
	"testing"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
)

const meminfo = "MemTotal:        7923456 kB\nMemFree:         7000000 kB\n"

func (w *world) putCPU(cpu, socket int, siblings string) {
	topology := fmt.Sprintf("%s/cpu%d/topology/", cpuFolder, cpu)
	w.put(topology+"physical_package_id", fmt.Sprintln(socket))
	w.put(topology+"thread_siblings_list", siblings+"\n")
}

func TestHardwareIsReported(t *testing.T) {
	for name, c := range map[string]struct {
		machine func(*world)
		want    record.Hardware
	}{
		"two sockets of two cores with two threads": {
			func(w *world) {
				w.put(cpuFolder+"/online", "0-7\n")
				for cpu := range 8 {
					w.putCPU(cpu, cpu%4/2, fmt.Sprintf("%d,%d", cpu%4, cpu%4+4))
				}
				w.put(numaFolder+"/has_cpu", "0-3\n")
				w.put("/proc/meminfo", meminfo)
			},
			record.Hardware{CPUs: 8, ThreadsPerCore: 2, Sockets: 2, NUMANodes: 4, MemoryMiB: 7737},
		},
		"second threads offline, and a kernel without NUMA": {
			func(w *world) {
				w.put(cpuFolder+"/online", "0,2\n")
				w.putCPU(0, 36, "0")
				w.putCPU(1, 36, "0-1")
				w.putCPU(2, 36, "2")
				w.put("/proc/meminfo", meminfo)
			},
			record.Hardware{CPUs: 2, ThreadsPerCore: 1, Sockets: 1, MemoryMiB: 7737},
		},
		"a CPU without a topology": {
			func(w *world) {
				w.put(cpuFolder+"/online", "0-1\n")
				w.putCPU(0, 0, "0")
				w.put(numaFolder+"/has_cpu", "0\n")
			},
			record.Hardware{CPUs: 2, NUMANodes: 1},
		},
		"nothing readable": {
			func(w *world) {
				w.put(cpuFolder+"/online", "many\n")
				w.put(numaFolder+"/has_cpu", "\n")
				w.put("/proc/meminfo", "MemTotal: much kB\n")
			},
			record.Hardware{},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := fullWorld(t)
			c.machine(w)
			w.must(w.boot())
			if w.report.Hardware != c.want {
				t.Errorf("got %+v, want %+v", w.report.Hardware, c.want)
			}
		})
	}
}

func TestFailedBootReportsItsHardware(t *testing.T) {
	w := fullWorld(t)
	w.put("/proc/meminfo", meminfo)
	w.failing = "sethostname"
	w.wantFailure("set the host name")
	if w.report.Hardware.MemoryMiB != 7737 {
		t.Errorf("got %+v", w.report.Hardware)
	}
}

func TestOnlyCPUsThatWouldSpoilTheBindingGoOffline(t *testing.T) {
	// The machine has three cores of two threads.
	for lineCPUs, want := range map[int]string{0: "111111", 2: "111111", 3: "111111", 4: "111100", 6: "111111", 8: "111111"} {
		w := newWorld(t, resources.NodeSettings{})
		w.lineCPUs = lineCPUs
		w.put(cpuFolder+"/online", "0-5\n")
		for cpu := range 6 {
			w.putCPU(cpu, 0, fmt.Sprintf("%d,%d", cpu%3, cpu%3+3))
			w.put(fmt.Sprintf("%s/cpu%d/online", cpuFolder, cpu), "1")
		}
		w.must(w.boot())
		var online string
		for cpu := range 6 {
			online += w.get(fmt.Sprintf("%s/cpu%d/online", cpuFolder, cpu))
		}
		if online != want {
			t.Errorf("for a line of %d CPUs, those online are %s, want %s", lineCPUs, online, want)
		}
	}
}
