package slurmlog

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
)

// csvLayout says where a CSV export has its messages.
type csvLayout struct {
	comma rune
	// titleRows counts the lines above the header.
	titleRows int
	// sent is -1 if there is no such column.
	message, sent, columns int
}

func isMessageField(name string) bool { return isField(name, "message") }

func isTimeField(name string) bool { return isField(name, "timestamp") }

// isField matches a field's name in the API, or with the "@" that Logs Insights gives it.
func isField(name, field string) bool {
	return strings.EqualFold(strings.TrimPrefix(strings.TrimSpace(name), "@"), field)
}

// findCSVLayout looks for a header above the first message. Without one, it goes by the first message's row.
func findCSVLayout(head []byte) (csvLayout, bool) {
	for row, line := range bytes.Split(head, []byte("\n")) {
		if hasPrefix(line, "[") {
			break
		}
		for _, comma := range ",;\t" {
			in := csv.NewReader(bytes.NewReader(line))
			in.Comma = comma
			cells, _ := in.Read() // A line that is no CSV has no header or message among its cells.
			layout := csvLayout{comma: comma, titleRows: row, sent: -1, columns: len(cells)}
			layout.message = slices.IndexFunc(cells, hasSlurmsStamp)
			// The AWS CLI's tabbed rows have no header, and no quoting.
			isFirstRow := layout.message > 0 && comma != '\t'
			isHeader := layout.message < 0 && layout.readHeader(cells) && (len(cells) > 1 || row == 0) && cells[0] != "RESULTS"
			if isFirstRow || isHeader {
				return layout, true
			}
		}
		if isMessage(bytes.TrimSpace(line)) {
			break
		}
	}
	return csvLayout{}, false
}

func hasSlurmsStamp(cell string) bool {
	_, _, ok := cutBracketed([]byte(strings.TrimSpace(cell)))
	return ok
}

// readHeader takes the columns from a row, if it is a header. Joined downloads have one each.
func (l *csvLayout) readHeader(cells []string) bool {
	message := slices.IndexFunc(cells, isMessageField)
	if message >= 0 {
		l.message, l.sent, l.columns = message, slices.IndexFunc(cells, isTimeField), len(cells)
	}
	return message >= 0
}

// csvReader reads the CSV that CloudWatch's console and Logs Insights download.
type csvReader struct {
	csvLayout
	rows  *csv.Reader
	limit *text.ValueLimit
	text  []byte
}

func newCSVReader(r io.Reader, layout csvLayout) *csvReader {
	limit := text.LimitValues(r, longestRecord, exportAgain)
	rows := csv.NewReader(limit)
	rows.Comma, rows.FieldsPerRecord, rows.ReuseRecord = layout.comma, -1, true
	rows.TrimLeadingSpace = layout.comma != '\t'
	return &csvReader{csvLayout: layout, rows: rows, limit: limit}
}

func (r *csvReader) next(out *record) error {
	r.limit.Next()
	cells, err := r.rows.Read()
	if broken, isBroken := errors.AsType[*csv.ParseError](err); isBroken {
		return fmt.Errorf("line %d: the CSV is damaged or cut off (%w); %s", broken.StartLine, broken.Err, exportAgain)
	}
	if err != nil {
		return err
	}
	line, _ := r.rows.FieldPos(0)
	*out = record{number: line, exported: true}
	cells[0] = strings.TrimPrefix(cells[0], "\ufeff")
	if line <= r.titleRows || r.readHeader(cells) || len(cells) <= r.message {
		return nil
	}
	// An unquoted comma would cut the message, and could cut a node list.
	hasMore := len(cells) > r.columns && strings.Join(cells[r.columns:], "") != ""
	hasFewer := len(cells) < r.columns && hasSlurmsStamp(cells[r.message])
	if hasMore || hasFewer {
		return fmt.Errorf("line %d: it has %d cells, and the first row has %d; put quotes around each message, or %s", line, len(cells), r.columns, exportAgain)
	}
	r.text = append(r.text[:0], cells[r.message]...)
	out.text = r.text
	if r.sent >= 0 && r.sent < len(cells) {
		out.sent = cells[r.sent]
	}
	return nil
}
