package agent

import (
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/nodewake/nodewake/internal/head/standby"
)

func (a *agent) standbyFile() string { return filepath.Join(a.StateDir, "standby.json") }

// loadStandby starts afresh if the file can't be read, since all that it holds can be learnt again.
func (a *agent) loadStandby() {
	var learnt standby.Memory
	data, err := a.host.ReadFile(a.standbyFile())
	if err == nil {
		err = json.Unmarshal(data, &learnt)
	}
	if err == nil {
		a.standingBy.decider.Memory = learnt
	} else if !errors.Is(err, fs.ErrNotExist) {
		a.Log.Warn("forgetting the start-up times and jobs' runs that waking ahead goes by", "file", a.standbyFile(), "error", err)
	}
}

// saveStandby leaves it to the state file, which is in the same folder, to tell of a full disk.
func (a *agent) saveStandby() {
	s := &a.standingBy
	lessonsAreDue := s.savedLessons != s.decider.Lessons && a.since(s.savedAt) >= saveLessonsEvery
	if s.savedRevision == s.decider.Revision && !lessonsAreDue {
		return
	}
	data, err := json.Marshal(s.decider.Memory)
	if err == nil && a.host.WriteFile(a.standbyFile(), data) == nil {
		s.savedRevision, s.savedLessons, s.savedAt = s.decider.Revision, s.decider.Lessons, a.host.Now()
	}
}
