package jobhistory

import (
	"cmp"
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

// isStepID matches 7.0, 7.1+0 and 7.batch, whole or cut short, but not PBS's 7.server.
func isStepID(id string) bool {
	_, step, hasDot := strings.Cut(id, ".")
	if !hasDot || !startsWithDigit(id) {
		return false
	}
	step, cut := strings.CutSuffix(strings.ToLower(step), "+")
	isNumbered := strings.Trim(step, "0123456789+") == ""
	return isNumbered || slices.ContainsFunc([]string{"batch", "extern", "interactive", "tbd"}, func(name string) bool {
		return step == name || (cut && strings.HasPrefix(name, step))
	})
}

// hasPoint matches both the first step of job 7, and that job as a spreadsheet may write it.
func hasPoint(id string) bool { return strings.HasSuffix(id, ".0") }

// judgeIDs takes ids such as 7.0 for jobs only if no id is plain or another step's.
func (t *table) judgeIDs(lines *lineReader) {
	if !t.has(jobID, rawID) {
		return
	}
	for s := range t.sampleRows(lines.ahead()) {
		id := s.id()
		if !startsWithDigit(id) {
			continue
		}
		t.idsHavePoints = hasPoint(id)
		if !t.idsHavePoints {
			return
		}
	}
}

func (r *row) isPendingRange() bool { return strings.Contains(r.cell[jobID], "_[") }

// isStep tells a step from a job. It fails if the id is cut before the place of a dot, and nothing else tells.
func (r *row) isStep() (bool, error) {
	id := r.id()
	switch {
	case r.table.idsHavePoints && hasPoint(id):
		return r.table.has(partition) && r.cell[partition] == "", nil
	case r.table.idsHavePoints && startsWithDigit(id):
		return false, fmt.Errorf("the ids before %.60q all end in .0, so they may be jobs or steps; export the jobs with sacct -X -P", id)
	case isStepID(id):
		return true, nil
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

// rowAbove is what the rows so far say about the next one.
type rowAbove struct {
	// id is from the column in which an id counts as cut: JobID, or else JobIDRaw.
	id     string
	isStep bool
	// jobName is that of the last job.
	jobName string
}

func (a *rowAbove) set(r *row, isStep bool) {
	a.id, a.isStep = cmp.Or(r.cell[jobID], r.cell[rawID]), isStep
	if !isStep {
		a.jobName = r.cell[jobName]
	}
}

func (r *row) hasStepName() bool {
	return r.cell[partition] == "" && slices.Contains([]string{"batch", "extern"}, r.cell[jobName])
}
