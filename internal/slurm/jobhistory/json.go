package jobhistory

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
)

// jsonReader reads sacct --json a field at a time, since the steps of one job can take hundreds of megabytes.
// Each job becomes the row that sacct -P prints for it, so both forms follow the same rules.
type jsonReader struct {
	*table
	// file is the input before it was unpacked.
	file    io.Reader
	source  *jsonSource
	limit   *text.ValueLimit
	decoder *json.Decoder
	// values counts the fields and steps since the last job.
	values  int
	ignored json.RawMessage
	// sawList says that a document had a list of jobs, even an empty one. complaint is the first error that sacct reported.
	sawList   bool
	complaint string
}

// readJSON reads any number of documents, which start at an offset. One may also be a job or a list of jobs, as jq prints them.
func readJSON(in *bufio.Reader, offset int, file io.Reader, opts Options, c *collector) error {
	if len(opts.Columns) > 0 {
		return errors.New("it is JSON, which names its own fields; leave out --columns")
	}
	tab, err := newTable(layout{columns: jsonColumns()}, opts, c)
	if err != nil {
		return err
	}
	source := &jsonSource{in: in}
	if _, err := io.CopyN(io.Discard, source, int64(offset)); err != nil {
		return err
	}
	limit := text.LimitValues(source, c.most.value, "no list of jobs has such a value, so export it again")
	j := &jsonReader{table: tab, file: file, source: source, limit: limit, decoder: json.NewDecoder(limit)}
	for j.decoder.More() {
		if err := j.readDocument(); err != nil {
			return j.explain(err)
		}
	}
	if _, err := j.decoder.Token(); !errors.Is(err, io.EOF) {
		return j.explain(err)
	}
	isEmpty := len(c.Jobs)+len(c.Skipped) == 0
	switch {
	case isEmpty && j.complaint != "":
		return fmt.Errorf("it has no jobs, and sacct reported %.200q; %s", j.complaint, howToExport)
	case isEmpty && !j.sawList:
		return errors.New(`it is JSON with no list of "jobs", so it isn't from sacct --json; ` + howToExport)
	}
	tab.addNotes()
	return nil
}

func (j *jsonReader) readDocument() error {
	opening, err := j.token()
	switch {
	case err != nil:
		return err
	case opening == json.Delim('['):
		return j.readRest(j.readJob)
	case opening != json.Delim('{'):
		return errOtherJSON
	}
	var job jsonJob
	err = j.readFields(func(name string) error {
		switch name {
		case "jobs":
			j.sawList = true
			return j.readList(j.readJob)
		case "errors":
			return j.readComplaints()
		}
		return j.readField(&job, name)
	})
	if err != nil || job.id == (jsonNumber{}) {
		return err
	}
	return j.addJSONJob(&job)
}

var errOtherJSON = errors.New(`it is JSON, but not from sacct --json, where each job is an object with a "time"; ` + howToExport)

func (j *jsonReader) readJob() error {
	opening, err := j.token()
	if err != nil || opening != json.Delim('{') {
		return cmp.Or(err, errOtherJSON)
	}
	var job jsonJob
	if err := j.readFields(func(name string) error { return j.readField(&job, name) }); err != nil {
		return err
	}
	return j.addJSONJob(&job)
}

func (j *jsonReader) readField(job *jsonJob, name string) error {
	if name == "steps" {
		return j.readList(j.skipValue)
	}
	target := job.field(name)
	if target == nil {
		return j.skipValue()
	}
	err := j.decode(target)
	if wrong, isWrongType := errors.AsType[*json.UnmarshalTypeError](err); isWrongType {
		job.err = cmp.Or(job.err, fmt.Errorf("%s has an unexpected %.40s", strings.TrimSuffix(name+"."+wrong.Field, "."), wrong.Value))
		return nil
	}
	return err
}

func (j *jsonReader) readComplaints() error {
	var complaints []struct{ Description, Error string }
	err := j.decode(&complaints)
	for _, c := range complaints {
		j.complaint = cmp.Or(j.complaint, c.Description, c.Error)
	}
	return err
}

func (j *jsonReader) addJSONJob(job *jsonJob) error {
	j.values = 0
	r := row{table: j.table, cell: job.cells()}
	at := place{job: cmp.Or(r.id(), "with no id")}
	switch {
	case job.time == nil && job.queueState != nil:
		return errors.New("it is from squeue --json or scontrol, which list only the jobs of the moment; use sacct --json, or " + howToExport)
	case job.time == nil:
		return errOtherJSON
	case job.err != nil:
		j.unreadable(at, job.err)
	default:
		if err := j.addRow(&r, at); err != nil {
			return at.wrap(err)
		}
	}
	if len(j.Jobs)+j.Skipped.Total() == j.most.jsonAheadAt {
		return j.most.checkAhead(j.file, `"submission":`, j.most.jobs, "jobs") // A step has no such field.
	}
	return j.checkLimits()
}

// readFields reads the rest of an object.
func (j *jsonReader) readFields(readValue func(name string) error) error {
	return j.readRest(func() error {
		key, err := j.token()
		name, _ := key.(string) // The decoder allows no other key.
		if err != nil {
			return err
		}
		return readValue(name)
	})
}

// readList takes null for an empty list.
func (j *jsonReader) readList(readItem func() error) error {
	opening, err := j.token()
	switch {
	case err != nil || opening == nil:
		return err
	case opening != json.Delim('['):
		return errOtherJSON
	}
	return j.readRest(readItem)
}

// readRest reads the items of an open list or object, and its closing bracket.
func (j *jsonReader) readRest(readItem func() error) error {
	for j.decoder.More() {
		if err := readItem(); err != nil {
			return err
		}
	}
	_, err := j.token()
	return err
}

func (j *jsonReader) skipValue() error { return j.decode(&j.ignored) }

func (j *jsonReader) decode(target any) error {
	if err := j.beginValue(); err != nil {
		return err
	}
	return j.decoder.Decode(target)
}

func (j *jsonReader) token() (json.Token, error) {
	if err := j.beginValue(); err != nil {
		return nil, err
	}
	return j.decoder.Token()
}

func (j *jsonReader) beginValue() error {
	j.limit.Next()
	j.values++
	if j.values > j.most.fields {
		return text.OverLimit(j.most.fields, "steps and fields for one job", exportLess)
	}
	return nil
}

// explain gives the decoder's errors a line and a fix. A syntax error has the line on which its value starts.
func (j *jsonReader) explain(err error) error {
	ahead, _ := io.ReadAll(j.decoder.Buffered()) // It reads from memory.
	line := 1 + j.source.lineEnds - bytes.Count(bytes.TrimLeft(ahead, ", \t\r\n"), []byte("\n"))
	_, isSyntax := errors.AsType[*json.SyntaxError](err)
	_, isWrongType := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return lineError{errors.New("its JSON is cut off; copy or export the file again"), line}
	case isSyntax:
		return lineError{fmt.Errorf("its JSON is damaged (%w); export the file again, with nothing but sacct's output in it", err), line}
	case isWrongType:
		return errOtherJSON
	}
	return err
}

// jsonSource counts the lines that the decoder reads, and turns byte order marks into spaces.
type jsonSource struct {
	in       *bufio.Reader
	lineEnds int
}

func (s *jsonSource) Read(p []byte) (int, error) {
	const mark = "\ufeff" // Files joined with cat have one each.
	next, err := s.in.Peek(len(mark))
	if len(next) == 0 {
		return 0, err
	}
	isMark := string(next) == mark
	chunk, _ := s.in.Peek(min(len(p), s.in.Buffered())) // These bytes are there already.
	if i := bytes.IndexByte(chunk[min(1, len(chunk)):], mark[0]); i >= 0 {
		chunk = chunk[:1+i]
	}
	used := len(chunk)
	if isMark {
		chunk, used = []byte(" "), len(mark)
	}
	n := copy(p, chunk)
	s.lineEnds += bytes.Count(chunk, []byte("\n"))
	_, err = s.in.Discard(used)
	return n, err
}
