package jobhistory

import (
	"cmp"
	"strings"
	"time"
)

// No job is skipped for a value that only this file reads.

func (r *row) kind() Kind {
	kind := Kind{User: r.cell[user], Name: r.cell[jobName]}
	unit := time.Minute
	if r.table.lengthUnit == day && strings.ContainsAny(r.cell[timeLimit], ".,") {
		unit = day
	}
	if startsWithDigit(r.cell[timeLimit]) {
		kind.TimeLimit, _ = parseLength(r.cell[timeLimit], unit)
	}
	return kind
}

func (r *row) trace(job Job) trace {
	// at saves parsing a time that is the arrival's.
	at := func(f field) (int64, bool) {
		if r.cell[f] != "" && r.cell[f] == r.cell[eligible] && job.ArrivalMilli > 0 {
			return job.ArrivalMilli, true
		}
		return r.moment(f)
	}
	t := trace{submittedMilli: job.ArrivalMilli}
	if r.cell[eligible] == "" {
		return t
	}
	if submitted, known := at(submit); known {
		t.submittedMilli = min(submitted, job.ArrivalMilli)
	}
	if ended, known := at(end); known {
		t.endedMilli = ended
	} else if started, known := at(start); known {
		t.endedMilli = started + job.Length.Milliseconds()
	}
	return t
}

// clue says whether the job may have waited in the queue before its arrival.
func (r *row) clue(job Job, t trace) (c clue, mayHaveWaited bool) {
	waited := job.ArrivalMilli-t.submittedMilli > noticedWithin.Milliseconds()
	if !waited && r.cell[eligible] != "" {
		return c, false
	}
	text := cmp.Or(r.cell[dependency], option(r.cell[submitLine], "-d", "--dependency"))
	c = clue{job: job.Number, after: endsAwaited(text), depends: text != "", begins: option(r.cell[submitLine], "-b", "--begin") != ""}
	return c, waited || c.depends
}

// option is the value of one of sbatch's options on a command line.
func option(line, short, long string) string {
	words := strings.Fields(line)
	for i, word := range words {
		value, joined := strings.CutPrefix(word, long+"=")
		switch {
		case joined:
			return strings.Trim(value, `"'`)
		case (word == short || word == long) && i+1 < len(words):
			return strings.Trim(words[i+1], `"'`)
		case word == "--wrap" || strings.HasPrefix(word, "--wrap="):
			return "" // The rest is the job's own command.
		}
	}
	return ""
}

// endsAwaited lists the ids in a dependency such as afterok:7:8,afterany:9. It has none unless all their ends fulfil that.
func endsAwaited(dependency string) (ids []string) {
	if strings.Contains(dependency, "?") {
		return nil
	}
	for item := range strings.FieldsFuncSeq(dependency, func(r rune) bool { return r == ',' || r == ' ' }) {
		item, _, _ = strings.Cut(item, "(")
		if startsWithDigit(item) {
			item = "afterany:" + item
		}
		kind, list, _ := strings.Cut(item, ":")
		if kind != "afterok" && kind != "afterany" {
			return nil
		}
		for id := range strings.SplitSeq(list, ":") {
			ids = append(ids, strings.Clone(strings.TrimSuffix(id, "_*")))
		}
	}
	return ids
}
