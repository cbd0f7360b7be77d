package store

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/schema/record"
)

// FuzzBootReport writes any item that a node's role could. What is read of it
// must be small, name no instance, and be fit to store in the node's record.
func FuzzBootReport(f *testing.F) {
	for _, seed := range []string{
		`{"kernel_started_at": "2030-01-02T03:04:05Z", "release": "v1", "error": "no mount", "log": "a\nb", "hardware": {"cpus": 4, "sockets": -1}}`,
		`{"steps": [{"name": "a\u001b[2J", "started_at": "2030-01-02T03:04:05+23:59", "seconds": 1e-300}], "units": [{"name": "u", "seconds": 2}]}`,
		`{"Instance": "i-other", "-": "i-other", "warmed_at": "9999-12-31T23:59:59-23:59", "release": "\u001b` + strings.Repeat("v", 100) + `"}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		written, err := encode(json.RawMessage(data))
		if err != nil {
			return // It is no item.
		}
		report, _, err := decode[record.BootReport](written)
		if err != nil {
			return // It counts as no report.
		}
		report = bounded(report)
		names := []string{report.ProgramVersion}
		for _, s := range report.Steps {
			names = append(names, s.Name)
		}
		for _, u := range report.Units {
			names = append(names, u.Name)
		}
		for _, name := range names {
			if len([]rune(name)) > maxNameRunes || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
				t.Fatalf("kept the name %q", name)
			}
		}
		if report.Instance != "" || len(report.Steps) > MaxSteps || len(report.Units) > MaxUnits || len([]rune(report.Error+report.Log)) > 2*maxTextRunes {
			t.Fatalf("kept %+v", report)
		}
		stored, err := encode(report)
		again, _, errAgain := decode[record.BootReport](stored)
		if diff := cmp.Diff(report, again); err != nil || errAgain != nil || diff != "" {
			t.Fatalf("it can't be stored: %v, %v\n%s", err, errAgain, diff)
		}
	})
}
