package model

import (
	"maps"
	"slices"

	"github.com/nodewake/nodewake/internal/slurm"
)

// seekLicences says whether a job's licences are free, and has it reviewed whenever that may change.
func (s *Slurm) seekLicences(j *Job) (free bool) {
	if !j.seeksLicences {
		j.seeksLicences, s.licenceSeekers = true, append(s.licenceSeekers, j)
	}
	for name, count := range j.Licences {
		if s.licencesHeld[name]+count > s.Licences[name] {
			return false
		}
	}
	return true
}

func (s *Slurm) takeLicences(j *Job) {
	if len(j.Licences) == 0 {
		return
	}
	for name, count := range j.Licences {
		s.licencesHeld[name] += count
	}
	s.reviewLicenceSeekers()
}

func (s *Slurm) returnLicences(j *Job) {
	if len(j.Licences) == 0 || len(j.On) == 0 {
		return
	}
	for name, count := range j.Licences {
		s.licencesHeld[name] -= count
	}
	s.later(0, s.reviewLicenceSeekers)
}

func (s *Slurm) reviewLicenceSeekers() {
	s.licenceSeekers = slices.DeleteFunc(s.licenceSeekers, func(j *Job) bool {
		j.seeksLicences = j.State == slurm.JobPending
		return !j.seeksLicences
	})
	for _, j := range s.licenceSeekers {
		s.review(j)
	}
}

func (s *Slurm) freeLicences() map[string]int {
	free := maps.Clone(s.Licences)
	for name := range free {
		free[name] -= s.licencesHeld[name]
	}
	return free
}
