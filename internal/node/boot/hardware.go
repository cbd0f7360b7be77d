package boot

import (
	"errors"
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/slurm/hostlist"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

const (
	cpuFolder  = "/sys/devices/system/cpu"
	numaFolder = "/sys/devices/system/node"
)

func (l linux) Hardware() (record.Hardware, error) {
	hardware, errCPUs := l.processors()
	// A NUMA node without CPUs, such as a GPU's memory, is no part of Slurm's layout.
	numaNodes, errNUMA := l.readRanges("node", path.Join(numaFolder, "has_cpu"))
	memoryMiB, errMemory := l.memoryMiB()
	hardware.NUMANodes, hardware.MemoryMiB = len(numaNodes), memoryMiB
	return hardware, errors.Join(errCPUs, errNUMA, errMemory)
}

func (l linux) processors() (record.Hardware, error) {
	online, err := l.readRanges("cpu", path.Join(cpuFolder, "online"))
	if err != nil {
		return record.Hardware{}, err
	}
	threads, sockets := 0, map[string]bool{}
	for _, cpu := range online {
		topology := path.Join(cpuFolder, string(cpu), "topology")
		siblings, errSiblings := l.readRanges("cpu", path.Join(topology, "thread_siblings_list"))
		socket, errSocket := os.ReadFile(l.path(path.Join(topology, "physical_package_id")))
		if err := errors.Join(errSiblings, errSocket); err != nil {
			return record.Hardware{CPUs: len(online)}, err
		}
		threads = max(threads, len(siblings))
		sockets[string(socket)] = true
	}
	return record.Hardware{CPUs: len(online), ThreadsPerCore: threads, Sockets: len(sockets)}, nil
}

// readRanges reads a list such as "0-2,5", and puts the prefix before each number.
func (l linux) readRanges(prefix, file string) ([]lifecycle.NodeName, error) {
	ranges, err := os.ReadFile(l.path(file))
	if err != nil {
		return nil, err
	}
	expanded, err := hostlist.Expand(prefix + "[" + strings.TrimSpace(string(ranges)) + "]")
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return expanded, nil
}

func (l linux) memoryMiB() (int, error) {
	info, err := os.ReadFile(l.path("/proc/meminfo"))
	if err != nil {
		return 0, err
	}
	var kib int
	_, total, _ := strings.Cut(string(info), "MemTotal:")
	if _, err := fmt.Sscanf(total, "%d kB", &kib); err != nil {
		return 0, fmt.Errorf("read MemTotal in /proc/meminfo: %w", err)
	}
	return kib / 1024, nil
}

// DropSurplusCPUs takes CPUs offline on an alternative type with SMT that has more vCPUs
// than the node's line, but fewer cores. slurmd would bind the line's CPUs to one
// thread of each core, which is too few. With just the line's count online, it
// binds them one to one. slurmd needs their numbers to have no gap, so the highest go offline.
func (l linux) DropSurplusCPUs(lineCPUs int) error {
	if lineCPUs == 0 { // The record doesn't say.
		return nil
	}
	hardware, err := l.processors()
	if err != nil {
		return err
	}
	enoughCores := hardware.CPUs >= lineCPUs*hardware.ThreadsPerCore
	if hardware.CPUs <= lineCPUs || enoughCores {
		return nil
	}
	l.log.Info("taking CPUs offline that the node's line doesn't have", "online", hardware.CPUs, "line", lineCPUs)
	for cpu := hardware.CPUs - 1; cpu >= lineCPUs; cpu-- {
		online := path.Join(cpuFolder, fmt.Sprint("cpu", cpu), "online")
		if err := os.WriteFile(l.path(online), []byte("0"), 0o644); err != nil {
			return err
		}
	}
	return nil
}
