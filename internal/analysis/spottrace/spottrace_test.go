package spottrace_test

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/nodewake/nodewake/internal/analysis/spottrace"
)

func TestTheNextOutageIsThatOfTheRepeatedSamples(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		samples := rapid.SliceOfN(rapid.IntRange(0, 1), 1, 12).Draw(t, "samples")
		data, _ := json.Marshal(samples)
		trace, err := spottrace.Read("traces/a.json", strings.NewReader(fmt.Sprintf(`{"metadata": {"gap_seconds": 10}, "data": %s}`, data)))
		if err != nil || trace.Zone != "a" {
			t.Fatal(trace, err)
		}
		from := rapid.IntRange(-30, 400).Draw(t, "from")
		want, wantFound := 0, false
		for at := from; at < from+200 && !wantFound; at++ {
			if samples[max(at, 0)/10%len(samples)] == 0 {
				want, wantFound = at, true
			}
		}
		if got, found := trace.NextOutage(time.Duration(from) * time.Second); found != wantFound || got != time.Duration(want)*time.Second {
			t.Errorf("got %v, %v; want %d s, %v", got, found, want, wantFound)
		}
	})
}

func TestOtherSpellingsOfATrace(t *testing.T) {
	trace, err := spottrace.Read("a", strings.NewReader("\ufeff{\"data\": [true, 1.0, false,\r\n1], \"metadata\": {\"gap_seconds\": 1.5, \"type\": \"r5\"}}"))
	if at, _ := trace.NextOutage(0); err != nil || at != 3*time.Second || trace.Span != 6*time.Second || trace.UpShare() != 0.75 {
		t.Errorf("got %+v, %v", trace, err)
	}
}

func TestErrorsNameThePlace(t *testing.T) {
	const head = `{"metadata": {"gap_seconds": 60},` + "\n"
	for given, want := range map[string]string{
		" \n":                             "a: it is empty",
		"time,up\n0,1":                    "a:1:2: invalid character",
		"[1, 0]":                          "a:1:1: unexpected array",
		head + `"data": [1, 0`:            "a:2:13: unexpected end",
		head + `"data": [1]} {}`:          "a:2:14: invalid character",
		head + `"data": "101"}`:           "a:2:13: data: unexpected string",
		head + `"data": []}`:              "a: data has no samples",
		head + `"data": [1, 16]}`:         "a: data[1] is neither 1 nor 0",
		head + `"data": [1, 0, null]}`:    "a: data[2] is neither",
		head + `"data": ["1"]}`:           "a: data[0] is neither",
		`{"gap_seconds": 1, "data": [1]}`: "a: metadata.gap_seconds is missing",
		"{\x00}":                          "a: this is not a text file",

		`{"metadata": {"gap_seconds": 0}, "data": [1]}`:                                      "gap_seconds is 0; give",
		`{"metadata": {"gap_seconds": 1e300}, "data": [1]}`:                                  "gap_seconds is 1e+300; give",
		`{"metadata": {"gap_seconds": 86400}, "data": [` + strings.Repeat("1,", 366) + "1]}": "367 samples at 86400 s last over a year",
	} {
		if _, err := spottrace.Read("a", strings.NewReader(given)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q gave %v, want %q", given, err, want)
		}
	}
}

type spaces struct{}

func (spaces) Read(p []byte) (int, error) { return copy(p, strings.Repeat(" ", len(p))), nil }

func TestAnEndlessFileIsRefused(t *testing.T) {
	if _, err := spottrace.Read("a", io.MultiReader(strings.NewReader("{"), spaces{})); err == nil || !strings.Contains(err.Error(), "over 64 MiB") {
		t.Error(err)
	}
}
