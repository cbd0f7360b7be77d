package jobhistory

import (
	"fmt"
	"slices"
	"strings"
)

// isCut says that sacct cut a cell short to fit its column.
func isCut(cell string) bool { return strings.HasSuffix(cell, "+") }

// id prefers an id that is whole. It is empty where a spreadsheet has rounded the id to the likes of 5.00E+07.
func (r *row) id() string {
	id, raw := r.cell[jobID], r.cell[rawID]
	rawIsWhole := raw != "" && !isCut(raw)
	if id == "" || (isCut(id) && rawIsWhole) {
		id = raw
	}
	if startsWithDigit(id) && strings.Contains(id, "E+") {
		return ""
	}
	return id
}

func isStepID(id string) bool { return startsWithDigit(id) && strings.Contains(id, ".") }

func (r *row) isPendingRange() bool { return strings.Contains(r.cell[jobID], "_[") }

// isStep tells a step from a job. It fails if the id is cut before the place of a dot, and nothing else tells.
func (r *row) isStep() (bool, error) {
	id := r.id()
	switch {
	case isStepID(id):
		return !r.isJobWithPoint(id), nil
	case id == "":
		return r.hasStepName(), nil
	case !isCut(id), r.isPendingRange():
		return false, nil
	case isStepID(r.cell[rawID]):
		return true, nil
	}
	for _, onlyOfJobs := range []field{partition, user, reqTRES} {
		if r.table.has(onlyOfJobs) {
			return r.cell[onlyOfJobs] == "", nil
		}
	}
	if r.hasStepName() {
		return true, nil
	}
	// A step comes right after its job or its job's other steps, whose ids start as its own does.
	above := r.table.above
	if !strings.HasPrefix(above.id, strings.TrimSuffix(id, "+")) {
		return false, nil
	}
	// An array's tasks have one name, and a task's first step is batch or extern. A later step may have any name.
	isNamedTask := strings.Contains(id, "_") && r.cell[jobName] != ""
	hasOtherName := r.cell[jobName] != above.jobName
	if isNamedTask && (hasOtherName || !above.isStep) {
		return hasOtherName, nil
	}
	return false, fmt.Errorf("sacct cut the ids short, so %.60q may be a job or a step; export them again with sacct -X -P, or with -o JobID%%30", id)
}

// isJobWithPoint tells job 7, which a spreadsheet may write as 7.0, from the first step of that job.
func (r *row) isJobWithPoint(id string) bool {
	job, hasPoint := strings.CutSuffix(id, ".0")
	if !hasPoint || r.table.has(partition) {
		return hasPoint && r.cell[partition] != ""
	}
	above := r.table.above
	jobAbove, _, _ := strings.Cut(above.id, ".")
	isFurtherRun := above.id == id && !above.isStep
	return jobAbove != job || isFurtherRun
}

// rowAbove is what the rows so far say about the next one.
type rowAbove struct {
	id     string
	isStep bool
	// jobName is that of the last job.
	jobName string
}

func (a *rowAbove) set(r *row, isStep bool) {
	a.id, a.isStep = r.id(), isStep
	if !isStep {
		a.jobName = r.cell[jobName]
	}
}

func (r *row) hasStepName() bool {
	return r.cell[partition] == "" && slices.Contains([]string{"batch", "extern"}, r.cell[jobName])
}
