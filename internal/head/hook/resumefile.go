package hook

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

const resumeFileVariable = "SLURM_RESUME_FILE"

// object keeps the fields that a later Slurm adds.
type object map[string]json.RawMessage

// cutResumeFile gives Slurm's resume file without our nodes, and without the
// jobs that then wake none. If the file is unreadable, it gives one with no
// jobs, as Slurm does for an admin's POWER_UP.
func cutResumeFile(path, theirs string, isOurs ownership) ([]byte, error) {
	var file object
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &file)
	}
	if err == nil {
		data, err = cutJobs(file, isOurs)
	}
	if err != nil {
		return fmt.Appendf(nil, `{"all_nodes":%[1]q,"all_nodes_resume":%[1]q,"jobs":[]}`, theirs), fmt.Errorf("read Slurm's resume file: %w", err)
	}
	return data, nil
}

func cutJobs(file object, isOurs ownership) ([]byte, error) {
	var jobs []object
	if err := json.Unmarshal(file["jobs"], &jobs); err != nil {
		return nil, err
	}
	// In each pair of fields, the first is the name in 22.05 and the second the later one.
	_, err := file.cut(isOurs, "all_nodes", "all_nodes_resume")
	kept := []object{}
	for _, job := range jobs {
		wakes, wakesErr := job.cut(isOurs, "nodes", "nodes_resume")
		_, allocErr := job.cut(isOurs, "nodes_alloc")
		if err = errors.Join(err, wakesErr, allocErr); wakes {
			kept = append(kept, job)
		}
	}
	if err == nil {
		file["jobs"], err = json.Marshal(kept)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(file)
}

// cut takes our nodes out of some fields, and says whether any node is left.
func (o object) cut(isOurs ownership, fields ...string) (left bool, err error) {
	for _, field := range fields {
		var list string
		if json.Unmarshal(o[field], &list) != nil {
			continue
		}
		_, list, err = isOurs.split(list)
		if err != nil {
			return false, err
		}
		o[field], _ = json.Marshal(list) // A string always encodes.
		left = left || list != ""
	}
	return left, nil
}

// inMemory makes a file as Slurm makes its own: it needs no disk, and goes when this process does.
func inMemory(data []byte) (path string, err error) {
	fd, err := unix.MemfdCreate("resumeprog", unix.MFD_CLOEXEC)
	if err == nil {
		path = fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), fd)
		err = os.WriteFile(path, data, 0o600)
	}
	if err != nil {
		return "", fmt.Errorf("make a resume file: %w", err)
	}
	return path, nil
}
