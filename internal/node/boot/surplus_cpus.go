package boot

import (
	"fmt"
	"os"
	"path"
)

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
