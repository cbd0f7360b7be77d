package jobhistory

import (
	"bufio"
	"errors"
	"io"
	"regexp"

	"github.com/nodewake/nodewake/internal/text"
)

const (
	// aboveDocument matches what a saved terminal or a hand puts above a document: the command, sacct's warnings, and comments.
	aboveDocument = `\A(?:(?:.*sacct|#|//|\x60).*\n|\s)*?`
	jsonStart     = aboveDocument + `(\{\s*["}]|\[\s*[{\]])`
	yamlStart     = aboveDocument + `(%YAML|(---\s+)?(jobs|meta): *\r?\n[- ]+\w+:)`
)

// readFormat detects a file's format, and collects its jobs.
func readFormat(r io.Reader, opts Options, c *collector) error {
	decoded, err := text.NewReader(r)
	if err != nil {
		return err
	}
	in := bufio.NewReaderSize(text.Limit(decoded, c.most.bytes, exportLess), 64<<10)
	head, _ := in.Peek(4 << 10) // The next read gets the same error.
	if regexp.MustCompile(yamlStart).Match(head) {
		return errors.New("it is YAML, as from sacct --yaml, which isn't read; use sacct --json, or " + howToExport)
	}
	if at := regexp.MustCompile(jsonStart).FindSubmatchIndex(head); at != nil {
		return readJSON(in, at[2], r, opts, c)
	}
	lines, err := newLineReader(in, c.most, r)
	if err != nil {
		return err
	}
	if len(opts.Columns) == 0 && isSWF(lines.sample) {
		err = readSWF(lines, opts, c)
	} else {
		err = readTable(lines, opts, c)
	}
	if lines.err != nil {
		return lines.err
	}
	return err
}
