package signs

import (
	"io/fs"
	"os"
	"path/filepath"
)

// stateFiles follows StateSaveLocation. slurmctld replaces a file there within 5 s of a submission, a job's
// start or end, and an admin's update, and all of them every 5 minutes. It saves no registration.
type stateFiles struct {
	dir  string
	last map[Changes]fs.FileInfo
}

// look takes a folder without node_state for one that this slurmctld doesn't use.
func (s *stateFiles) look(dir string) (changes Changes, readable bool) {
	if dir == "" {
		return 0, false
	}
	if dir != s.dir {
		s.dir, s.last = dir, map[Changes]fs.FileInfo{}
	}
	// Partitions seldom change, and slurmctld saves them as it stops and as it is reconfigured.
	for change, name := range map[Changes]string{Jobs: "job_state", Nodes: "node_state", Reservations: "resv_state", Settings: "part_state"} {
		info, _ := os.Stat(filepath.Join(dir, name)) // A file is missing for a moment at each save.
		if !sameVersion(s.last[change], info) {
			changes |= change
		}
		s.last[change] = info
	}
	return changes, s.last[Nodes] != nil
}

func sameVersion(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.ModTime().Equal(b.ModTime())
}
