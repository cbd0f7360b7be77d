package importer

import "testing"

func TestATitleIsBlankedAndLinesKeepTheirNumbers(t *testing.T) {
	for text, want := range map[string]string{
		"\nMy cluster\n\nRegion: x\n": "\n\n\nRegion: x\n",
		"Partitions\n{\"a\": 1}":      "\n{\"a\": 1}",
		"---\nRegion: x\n":            "---\nRegion: x\n",
		"just\nprose\n":               "just\nprose\n",
	} {
		if got := withoutTitle(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}
