package page_test

import (
	"encoding/hex"
	"maps"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/nodewake/nodewake/internal/analysis/startup/page"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// vision maps linear RGB to what a reader sees.
type vision [3][3]float64

// visions are those of Machado, Oliveira and Fernandes (2009), at full severity.
func visions() map[string]vision {
	return map[string]vision{
		"normal vision": {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}},
		"protanopia":    {{0.152286, 1.052583, -0.204868}, {0.114503, 0.786281, 0.099216}, {-0.003882, -0.048116, 1.051998}},
		"deuteranopia":  {{0.367322, 0.860646, -0.227968}, {0.280085, 0.672501, 0.047413}, {-0.011820, 0.042940, 0.968881}},
		"tritanopia":    {{1.255528, -0.076749, -0.178779}, {-0.078411, 0.930809, 0.147602}, {0.004733, 0.691367, 0.303900}},
	}
}

// lab gives a colour in CIELAB, where a distance of about 2 is the least that can be seen.
func (v vision) lab(t *testing.T, colour string) []float64 {
	rgb, err := hex.DecodeString(colour)
	if err != nil || len(rgb) != 3 {
		t.Fatalf("%q is no colour", colour)
	}
	var linear, seen, xyz [3]float64
	for i, c := range rgb {
		linear[i] = float64(c) / 255 / 12.92
		if c > 10 {
			linear[i] = math.Pow((float64(c)/255+0.055)/1.055, 2.4)
		}
	}
	for i, row := range v {
		seen[i] = min(1, max(0, floats.Dot(row[:], linear[:])))
	}
	for i, row := range [][]float64{{0.4124, 0.3576, 0.1805}, {0.2126, 0.7152, 0.0722}, {0.0193, 0.1192, 0.9505}} {
		ofWhite := floats.Dot(row, seen[:]) / floats.Sum(row)
		xyz[i] = 7.787*ofWhite + 16.0/116
		if ofWhite > 0.008856 {
			xyz[i] = math.Cbrt(ofWhite)
		}
	}
	return []float64{116*xyz[1] - 16, 500 * (xyz[0] - xyz[1]), 200 * (xyz[1] - xyz[2])}
}

func seriesColours(sheet string) map[string]string {
	colours := map[string]string{}
	for _, rule := range regexp.MustCompile(`(?m)^(.*) \{ --colour: #(\w+);`).FindAllStringSubmatch(sheet, -1) {
		for selector := range strings.SplitSeq(rule[1], ",") {
			colours[strings.Trim(selector, " .")] = rule[2]
		}
	}
	return colours
}

func TestEverySeriesHasItsOwnColour(t *testing.T) {
	const leastDistance = 15
	lightSheet, darkSheet, _ := strings.Cut(string(page.Style()), "prefers-color-scheme: dark")
	light, dark := seriesColours(lightSheet), seriesColours(lightSheet)
	maps.Copy(dark, seriesColours(darkSheet))
	light["the card"], dark["the card"] = "ffffff", "1b2129"

	series := []string{"the card"}
	for _, phase := range lifecycle.AllPhases() {
		series = append(series, string(phase))
	}
	template, err := os.ReadFile("page.html")
	if err != nil {
		t.Fatal(err)
	}
	for _, key := range regexp.MustCompile(`class="key (\w+)"`).FindAllStringSubmatch(string(template), -1) {
		if !slices.Contains(series, key[1]) {
			series = append(series, key[1])
		}
	}
	if len(series) != len(light) {
		t.Fatalf("the page has the series %q, and the style sheet has %q", series, light)
	}
	for scheme, colours := range map[string]map[string]string{"light": light, "dark": dark} {
		for name, v := range visions() {
			for i, a := range series {
				for _, b := range series[:i] {
					if d := floats.Distance(v.lab(t, colours[a]), v.lab(t, colours[b]), 2); d < leastDistance {
						t.Errorf("in the %s scheme, with %s, %s and %s are only %.1f apart", scheme, name, a, b, d)
					}
				}
			}
		}
	}
}
