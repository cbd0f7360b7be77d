package slurmlog

import (
	"bytes"

	"github.com/nodewake/nodewake/internal/text"
)

func hasPrefix(b []byte, prefix string) bool {
	return len(b) >= len(prefix) && string(b[:len(prefix)]) == prefix
}

func hasSuffix(b []byte, suffix string) bool {
	return len(b) >= len(suffix) && string(b[len(b)-len(suffix):]) == suffix
}

func contains(b []byte, part string) bool { return bytes.Contains(b, []byte(part)) }

func isDigit(c byte) bool { return c-'0' < 10 }

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

func skipBlanks(b []byte) []byte {
	for len(b) > 0 && isBlank(b[0]) {
		b = b[1:]
	}
	return b
}

// cutWord splits after the first word, and drops the blanks between.
func cutWord(b []byte) (word, rest []byte) {
	for i, c := range b {
		if c <= ' ' && isBlank(c) { // The first test rules out most bytes at half the cost.
			return b[:i], skipBlanks(b[i:])
		}
	}
	return b, nil
}

// wordAfter returns the word that follows the marker, or nothing if the marker is missing.
func wordAfter(b []byte, marker string) (word, rest []byte) {
	_, after, _ := bytes.Cut(b, []byte(marker))
	return cutWord(after)
}

// cutNumber reads the leading digits, of which there must be one to ten.
func cutNumber(b []byte) (n int64, rest []byte, ok bool) {
	i := 0
	for ; i < len(b) && isDigit(b[i]); i++ {
		n = n*10 + int64(b[i]-'0')
	}
	return n, b[i:], i > 0 && i <= 10
}

// printable makes a log's text safe for a terminal, and short.
func printable(b []byte) string { return text.Printable(text.Clip(string(b), 255)) }
