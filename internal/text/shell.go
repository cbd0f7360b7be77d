package text

import "strings"

// ShellQuote makes text one word that sh reads back unchanged.
func ShellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
