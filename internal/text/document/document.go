// Package document parses a user's file, in YAML or in JSON with comments, into
// a tree of values that know their line and column. It limits the time and the
// memory that any file can take.
package document

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/nodewake/nodewake/internal/text"
)

// The limits on every file. MaxValues counts what YAML aliases repeat.
const (
	MaxSize   = 1 << 20
	MaxValues = 100_000
	maxDepth  = 32
)

// Problem is one thing wrong with a file. Message ends with the fix.
type Problem struct {
	At      Place
	Message string
}

// Options are the limits, checks and messages that depend on what the file is for.
type Options struct {
	// MaxText limits the bytes of keys and values, with YAML's aliases expanded.
	MaxText int
	// MaxTokens limits YAML's words and punctuation marks.
	MaxTokens int
	// RefuseSlips refuses the broken YAML that the parser would guess a meaning for.
	RefuseSlips bool
	// TooLarge is the fix for a file over MaxSize, MaxValues or MaxText.
	TooLarge string
	// AfterJSON is the fix for text that follows the top-level JSON value.
	AfterJSON string
	// UnknownTag is the whole message for a YAML tag such as !Ref. Without it, such tags are kept.
	UnknownTag func(tag string) string
}

// Source turns a file as an editor saved it into the text that the parsers take.
func Source(data []byte, options Options) (string, error) {
	if len(data) > MaxSize {
		return "", fmt.Errorf("the file is over %d MiB; %s", MaxSize>>20, options.TooLarge)
	}
	source, err := text.Decode(data)
	if err != nil {
		return "", err
	}
	if strings.HasPrefix(strings.TrimSpace(source), "```") {
		return "", errors.New("the text is inside a Markdown code fence; remove the ``` lines around it")
	}
	// A comment in a legacy encoding is harmless. In a value, the caller can
	// refuse the replacement character.
	source = strings.ToValidUTF8(source, string(utf8.RuneError))
	return text.Tidy(source), nil
}

// builder is what JSON and YAML share: the problems so far, and the limits.
type builder struct {
	options  Options
	problems []Problem
	// stopped is set at a syntax error or a limit. The file then gives no values.
	stopped           bool
	values, textBytes int
}

func (b *builder) result(roots ...Value) ([]Value, []Problem) {
	if b.stopped {
		return nil, b.problems
	}
	return roots, b.problems
}

// fail records a problem that leaves the rest of the file readable.
func (b *builder) fail(at Place, format string, args ...any) {
	if !b.stopped {
		b.problems = append(b.problems, Problem{at, fmt.Sprintf(format, args...)})
	}
}

// stop records a problem that ends the parsing.
func (b *builder) stop(at Place, format string, args ...any) {
	at.Path = ""
	b.fail(at, format, args...)
	b.stopped = true
}

// withinLimits counts one more value, and reports whether to go on.
func (b *builder) withinLimits(at Place, depth int) bool {
	b.values++
	switch {
	case depth > maxDepth:
		b.tooDeep(at)
	case b.values > MaxValues:
		b.stop(at, "the file holds over %d values, counting what its aliases repeat; %s", MaxValues, b.options.TooLarge)
	case b.textBytes > b.options.MaxText:
		b.stop(at, "the file is over %d MiB, counting what its aliases repeat; %s", b.options.MaxText>>20, b.options.TooLarge)
	}
	return !b.stopped
}

func (b *builder) tooDeep(at Place) {
	b.stop(at, "the file nests over %d levels deep; check its brackets and aliases", maxDepth)
}

// dropDuplicates refuses a key that is given twice, since either value could be
// the one that was meant.
func (b *builder) dropDuplicates(members []Member) []Member {
	firstLine := make(map[string]int, len(members))
	kept := members[:0]
	for _, m := range members {
		if line, ok := firstLine[m.Key]; ok {
			b.fail(m.KeyAt, "duplicate key, first given on line %d; keep one of the two", line)
			continue
		}
		firstLine[m.Key] = m.KeyAt.Line
		kept = append(kept, m)
	}
	return kept
}
