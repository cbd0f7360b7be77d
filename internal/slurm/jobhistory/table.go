package jobhistory

import (
	"cmp"
	"errors"
	"hash/maphash"
	"slices"
	"strings"
	"time"
)

// table reads sacct's output and CSV, which differ only in their layout.
type table struct {
	*collector
	layout
	calendar *calendar
	cells    []string
	// lengthUnit is that of plain numbers under a name such as Elapsed.
	lengthUnit   time.Duration
	memoryUnit   MemoryUnit
	ignoreMemory bool
	// undecided are the lines that wait for a date which shows the order of day and month. If none does, the file
	// fails with orderErr.
	undecided   []line
	queuedBytes int
	orderErr    error
	// runs maps a hash of each run's id and times to the run's index in Jobs.
	runs  map[uint64]int
	seed  maphash.Seed
	above rowAbove
	// idsHavePoints says that every id is like 7.0, as a spreadsheet may write job 7.
	idsHavePoints bool

	steps, running, cutShort int
}

func newTable(l layout, opts Options, c *collector) (*table, error) {
	if opts.WholeNodes {
		return nil, errors.New(`--whole-nodes is only for the Standard Workload Format; to give these jobs a node each, set "exclusive": true in the policy`)
	}
	if l.has(dependency, submitLine) {
		c.numbers = map[string][]int32{}
	}
	return &table{
		collector: c, layout: l, calendar: newCalendar(opts), runs: map[uint64]int{}, seed: maphash.MakeSeed(),
		lengthUnit: time.Second, memoryUnit: opts.MemoryUnit, ignoreMemory: opts.IgnoreMemory,
	}, nil
}

func readTable(t *lineReader, opts Options, c *collector) error {
	l, err := findLayout(t, opts)
	if err != nil {
		return err
	}
	tab, err := newTable(l, opts, c)
	if err != nil {
		return err
	}
	tab.judgeIDs(t)
	if err := tab.judgeUnits(t); err != nil {
		return err
	}
	for l, ok := t.next(); ok; l, ok = t.next() {
		if err := cmp.Or(tab.addInOrder(tab.joinContinuation(l, t)), tab.checkQueued(), c.checkLimits()); err != nil {
			return err
		}
	}
	if len(tab.undecided) > 0 {
		return tab.orderErr
	}
	if tab.steps > 0 && len(c.Jobs)+len(c.Skipped) == 0 {
		return errors.New("it has only job steps, whose ids have a dot; export the jobs themselves with sacct -X")
	}
	tab.addNotes()
	return nil
}

// joinContinuation joins the lines of a CSV row that has a line break in a quoted cell.
func (t *table) joinContinuation(l line, lines *lineReader) line {
	const mostLines = 100
	if t.delimiter == "" || t.delimiter == "|" || !strings.Contains(l.text, `"`) {
		return l
	}
	for range mostLines {
		var open bool
		t.cells, open = splitCells(t.cells, l.text, t.delimiter)
		if !open || len(l.text) > longestLine || t.isStrayQuote(lines) {
			break
		}
		next, ok := lines.next()
		if !ok {
			break
		}
		l.text += " " + next.text
	}
	return l
}

// isStrayQuote says that an unclosed quote opens no cell, because the row is full and another row follows it.
func (t *table) isStrayQuote(lines *lineReader) bool {
	if len(t.cells) < len(t.fields) {
		return false
	}
	for next := range lines.ahead() {
		return strings.Count(next.text, t.delimiter) >= len(t.fields)-1
	}
	return true
}

// addInOrder adds a line. After an ambiguous date, it queues lines until one shows the order of day and month.
func (t *table) addInOrder(l line) error {
	if len(t.undecided) == 0 {
		above := t.above
		err := t.addLine(l)
		if errors.Is(err, errUndecided) {
			t.above = above // The line will be added again.
			t.undecided, t.orderErr = append(t.undecided, l), lineError{err, l.number}
		} else if err != nil {
			return lineError{err, l.number}
		}
		return nil
	}
	t.undecided = append(t.undecided, l)
	t.queuedBytes += len(l.text)
	if r, err := t.row(l.text); err == nil {
		r.learnDateOrder()
	}
	if t.calendar.order == "" {
		return nil
	}
	queued := t.undecided
	t.undecided, t.queuedBytes = nil, 0
	for _, l := range queued {
		if err := t.addInOrder(l); err != nil {
			return err
		}
	}
	return nil
}

// checkQueued gives up waiting for the order of day and month, which twelve days of jobs always show.
func (t *table) checkQueued() error {
	if len(t.undecided) > t.most.undecided || int64(t.queuedBytes) > t.most.kept {
		return t.orderErr
	}
	return nil
}

func (t *table) row(text string) (r row, err error) {
	r.table = t
	t.cells, err = t.cut(t.cells, text)
	if err != nil {
		return r, err
	}
	for i, f := range t.fields {
		isZeroDate := f >= submit && f <= end && t.cells[i] == "0" && t.calendar.era == dated
		if f != other && r.cell[f] == "" && !isZeroDate {
			r.cell[f] = valueOf(t.cells[i])
		}
	}
	return r, nil
}

// addLine adds or skips a line's job. It returns only errors that fail the whole file.
func (t *table) addLine(l line) error {
	r, err := t.row(l.text)
	switch {
	case !t.isRow(l.text):
		return nil
	case err != nil:
		t.unreadable(place{line: l.number}, err)
		return nil
	}
	isStep, err := r.isStep()
	if err != nil {
		return err
	}
	t.above.set(&r, isStep)
	if isStep {
		t.steps++
		return nil
	}
	return t.addRow(&r, place{line: l.number})
}

func (t *table) addRow(r *row, at place) error {
	r.at = at
	job, d, reason := r.job()
	_, ambiguous := errors.AsType[ambiguity](r.err)
	switch {
	case ambiguous || errors.Is(r.err, errUndecided):
		return r.err
	case reason != "":
		t.skip(reason, at)
	case r.err != nil:
		t.unreadable(at, r.err)
	case t.repeats(r, job):
		t.skip(Repeated, at)
	default:
		t.addJob(r, job, d)
		if r.is("RUNNING", "R") || r.is("SUSPENDED", "S") {
			t.running++
		}
		if r.isCutShort() {
			t.cutShort++
		}
	}
	return nil
}

func (t *table) addJob(r *row, job Job, d demand) {
	trace := r.trace(job)
	job = t.add(job, d, r.kind(), trace)
	if t.numbers != nil {
		t.addID(r.id(), job.Number)
	}
	if clue, mayHaveWaited := r.clue(job, trace); mayHaveWaited {
		t.keep(clue.after...)
		t.clues = append(t.clues, clue)
	}
}

// isRow is false for a line of dashes, a comment, a footer, and the header of an appended export.
func (t *table) isRow(text string) bool {
	first := strings.ToLower(strings.Trim(t.cells[0], " :"))
	commentOrFooter := strings.HasPrefix(text, "#") || slices.Contains([]string{"total", "totals", "sum"}, first)
	if !strings.ContainsFunc(text, isDigit) || (commentOrFooter && t.fields[0] != jobName) {
		return false
	}
	filled, named := 0, 0
	for i, cell := range t.cells {
		cell = strings.TrimSpace(cell)
		if cell != "" {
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
	if id == "" || isCut(id) {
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
	t.noteUnits()
	if t.running > 0 {
		t.note("Jobs still running (%d) are replayed for as long as they had run.", t.running)
	}
	if t.cutShort > 0 {
		t.note("sacct cut short the TRES or constraints of some jobs (%d), and what is lost is ignored; sacct -P cuts nothing.", t.cutShort)
	}
}
