// Package text turns users' files into text, and values into text for people.
// Policies, logs and reports may hold any character, and none may act on a
// terminal or a shell.
package text

import (
	"strconv"
	"strings"
	"unicode"
)

// Printable replaces whatever doesn't print, line breaks included.
func Printable(s string) string { return strings.Map(printable, s) }

// PrintableLines is Printable, but keeps line breaks and tabs.
func PrintableLines(s string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' {
			return r
		}
		return printable(r)
	}, strings.ReplaceAll(s, "\r\n", "\n"))
}

func printable(r rune) rune {
	switch {
	case unicode.IsPrint(r):
		return r
	case unicode.IsSpace(r):
		return ' '
	}
	return unicode.ReplacementChar
}

// OneLine turns each run of blanks and unprintable characters into one space.
func OneLine(s string) string { return strings.Join(strings.FieldsFunc(s, isBlank), " ") }

func isBlank(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }

// Escaped quotes s as Go would, if any of it doesn't print.
func Escaped(s string) string {
	if Printable(s) != s {
		return strconv.Quote(s)
	}
	return s
}

// Word quotes s as Go would, unless it is one printable word.
func Word(s string) string {
	if s == "" || strings.ContainsFunc(s, isBlank) {
		return strconv.Quote(s)
	}
	return s
}

// Excerpt cuts what a user wrote to a length that a message can quote.
func Excerpt(s string) string { return Clip(s, 80) }

// Clip cuts s after a number of characters, and marks the cut.
func Clip(s string, most int) string {
	for offset := range s {
		if most == 0 {
			return s[:offset] + "..."
		}
		most--
	}
	return s
}

// ShellQuote makes s one word that sh reads back unchanged.
func ShellQuote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
