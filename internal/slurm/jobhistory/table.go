package jobhistory

import (
	"errors"
	"hash/maphash"
	"slices"
	"strings"
)

// table reads sacct's output and CSV, which differ only in their layout.
type table struct {
	*collector
	layout
	calendar *calendar
	cells    []string
	// undecided are the lines that wait for a date which shows the order of day and month.
	undecided []line
	doubt     error
	// runs has, by a hash of what identifies each run, its place in Jobs.
	runs map[uint64]int
	seed maphash.Seed

	steps, running, cutShort int
}

func readTable(t *text, opts Options, c *collector) error {
	l, err := findLayout(t, opts)
	if err != nil {
		return err
	}
	tab := &table{collector: c, layout: l, calendar: newCalendar(opts), runs: map[uint64]int{}, seed: maphash.MakeSeed()}
	tab.calendar.serial = tab.hasSerialDates(t.sample)
	for l, ok := t.next(); ok; l, ok = t.next() {
		if err := tab.takeInOrder(tab.withRest(l, t)); err != nil {
			return err
		}
	}
	if len(tab.undecided) > 0 {
		return tab.doubt
	}
	if tab.steps > 0 && len(c.Jobs)+len(c.Skipped) == 0 {
		return errors.New("it has only job steps, whose ids have a dot; export the jobs themselves with sacct -X")
	}
	tab.addNotes()
	return nil
}

// withRest joins the lines of a CSV row that has a line break in a quoted cell.
func (t *table) withRest(l line, text *text) line {
	const mostLines = 100
	if t.delimiter == "" || t.delimiter == "|" || !strings.Contains(l.text, `"`) {
		return l
	}
	for range mostLines {
		var open bool
		if t.cells, open = splitCells(t.cells, l.text, t.delimiter); !open || len(t.cells) >= len(t.fields) && t.endsRow(text) {
			break
		}
		next, ok := text.next()
		if !ok {
			break
		}
		l.text += " " + next.text
	}
	return l
}

// endsRow tells a stray quote in a whole row from one that opens its last cell: another row follows it.
func (t *table) endsRow(text *text) bool {
	next, ok := text.next()
	if ok {
		text.sample = slices.Insert(text.sample, 0, next)
	}
	return !ok || strings.Count(next.text, t.delimiter) >= len(t.fields)-1
}

// takeInOrder holds lines back from the first whose date is ambiguous, until one settles it.
func (t *table) takeInOrder(l line) error {
	if len(t.undecided) == 0 {
		err := t.take(l)
		if errors.Is(err, errUndecided) {
			t.undecided, t.doubt = append(t.undecided, l), lineError{err, l.number}
		} else if err != nil {
			return lineError{err, l.number}
		}
		return nil
	}
	t.undecided = append(t.undecided, l)
	if r, err := t.row(l.text); err == nil {
		r.learnDateOrder()
	}
	if t.calendar.order == "" {
		return nil
	}
	held := t.undecided
	t.undecided = nil
	for _, l := range held {
		if err := t.takeInOrder(l); err != nil {
			return err
		}
	}
	return nil
}

func (t *table) row(text string) (r row, err error) {
	r.table = t
	if t.cells, err = t.cut(t.cells, text); err != nil {
		return r, err
	}
	for i, f := range t.fields {
		if cell := strings.TrimSpace(t.cells[i]); f != other && r.cell[f] == "" && !unknown(cell) {
			r.cell[f] = cell
		}
	}
	return r, nil
}

// take returns only the errors that put the whole file in doubt.
func (t *table) take(l line) error {
	r, err := t.row(l.text)
	if !t.isRow(l.text) {
		return nil
	}
	if err != nil {
		t.unreadable(l.number, err)
		return nil
	}
	if r.isStep() {
		t.steps++
		return nil
	}
	job, request, reason := r.job()
	_, ambiguous := errors.AsType[ambiguity](r.err)
	switch {
	case ambiguous || errors.Is(r.err, errUndecided):
		return r.err
	case reason != "":
		t.skip(reason, l.number)
	case r.err != nil:
		t.unreadable(l.number, r.err)
	case t.repeats(&r, job):
		t.skip(Repeated, l.number)
	default:
		t.add(job, request)
		if r.isRunning() {
			t.running++
		}
		if r.lostSome() {
			t.cutShort++
		}
	}
	return nil
}

// isRow is false for a rule, a comment, a footer, and the header of a further export.
func (t *table) isRow(text string) bool {
	if !strings.ContainsFunc(text, isDigit) || strings.HasPrefix(text, "#") && t.fields[0] != jobName {
		return false
	}
	if first := strings.ToLower(strings.Trim(t.cells[0], " :")); t.fields[0] != jobName && (first == "total" || first == "totals" || first == "sum") {
		return false
	}
	filled, named := 0, 0
	for i, cell := range t.cells {
		if cell = strings.TrimSpace(cell); cell != "" {
			filled++
		}
		if i < len(t.names) && cell != "" && cell == t.names[i] {
			named++
		}
	}
	return named < 2 && (filled > 1 || startsWithDigit(text))
}

// repeats finds a run that overlapping exports both list, and keeps its longer
// length. A requeued job's runs share an id, but not their times.
func (t *table) repeats(r *row, job Job) bool {
	id := r.id()
	if id == "" || strings.HasSuffix(id, "+") {
		return false
	}
	key := maphash.Comparable(t.seed, [...]string{id, r.cell[cluster], r.cell[submit], r.cell[eligible], r.cell[start]})
	i, seen := t.runs[key]
	if seen {
		t.Jobs[i].Length = max(t.Jobs[i].Length, job.Length)
	} else {
		t.runs[key] = len(t.Jobs)
	}
	return seen
}

func (t *table) hasSerialDates(sample []line) bool {
	fractions := false
	for _, l := range sample {
		r, _ := t.row(l.text) // A line that can't be cut has no cells to judge by.
		for _, cell := range r.cell[submit : end+1] {
			if startsWithDigit(cell) && !looksSerial(cell) {
				return false
			}
			fractions = fractions || startsWithDigit(cell) && strings.ContainsAny(cell, ".,")
		}
	}
	return fractions
}

func (t *table) addNotes() {
	if !t.has(eligible) {
		arrival := submit
		if !t.has(submit) {
			arrival = start
		}
		t.note("With no Eligible column, jobs arrive at their %s time, even those that were held or depended on others.", t.name(arrival))
	}
	if !t.has(reqCPUs, allocCPUs, reqTRES, allocTRES) {
		t.note("No column gives CPUs, so each job takes one on each of its nodes.")
	}
	if t.calendar.serial {
		t.note("Times are read as a spreadsheet's serial days.")
	}
	if t.running > 0 {
		t.note("Jobs still running (%d) are replayed for as long as they had run.", t.running)
	}
	if t.cutShort > 0 {
		t.note("sacct cut short the TRES or constraints of some jobs (%d), and what is lost is ignored; sacct -P cuts nothing.", t.cutShort)
	}
}
