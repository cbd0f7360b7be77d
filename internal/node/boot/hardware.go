package boot

import (
	"errors"
	"fmt"
	"os"
	"path"
	"strconv"
	"strings"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/slurm/hostlist"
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
		topology := path.Join(cpuFolder, cpu, "topology")
		siblings, errSiblings := l.readRanges("cpu", path.Join(topology, "thread_siblings_list"))
		socket, errSocket := os.ReadFile(l.path(path.Join(topology, "physical_package_id")))
		err := errors.Join(errSiblings, errSocket)
		if err != nil {
			return record.Hardware{CPUs: len(online)}, err
		}
		threads = max(threads, len(siblings))
		sockets[string(socket)] = true
	}
	return record.Hardware{CPUs: len(online), ThreadsPerCore: threads, Sockets: len(sockets)}, nil
}

// readRanges reads a list such as "0-2,5", and puts the prefix before each number.
func (l linux) readRanges(prefix, file string) ([]string, error) {
	ranges, err := os.ReadFile(l.path(file))
	if err != nil {
		return nil, err
	}
	expanded, err := hostlist.Expand(prefix + "[" + strings.TrimSpace(string(ranges)) + "]")
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	names := make([]string, len(expanded))
	for i, name := range expanded {
		names[i] = string(name)
	}
	return names, nil
}

func (l linux) memoryMiB() (int, error) {
	info, err := os.ReadFile(l.path("/proc/meminfo"))
	if err != nil {
		return 0, err
	}
	for line := range strings.Lines(string(info)) {
		fields := strings.Fields(line)
		if len(fields) == 3 && fields[0] == "MemTotal:" {
			kib, err := strconv.Atoi(fields[1])
			return kib / 1024, err
		}
	}
	return 0, errors.New("/proc/meminfo has no MemTotal")
}
