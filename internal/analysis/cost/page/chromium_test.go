//go:build chromium

package page_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/sim/browser"
)

func TestInChromium(t *testing.T) {
	b := browser.Start(t)
	upgraded, old := standingBy(reclaimed(cluster(30*36))), cluster(5*36)
	upgraded.runs, old.runs = upgraded.runs[4*36:], nil
	for _, c := range []struct {
		name   string
		store  store
		spread bool
		// charted are the sections that must have something drawn.
		charted string
	}{
		{"month", upgraded, true, "trend days nodes jobs users accounts"},
		{"year", cluster(365 * 36), false, "trend days nodes jobs users accounts"},
		{"day", cluster(36), false, "trend nodes jobs users accounts"},
		{"one", cluster(1), false, "trend nodes jobs users accounts"},
		{"unrecorded", old, true, "trend days nodes"},
		{"none", cluster(0), false, ""},
		{"hostile", hostile(), false, "trend nodes jobs users accounts"},
	} {
		t.Run(c.name, func(t *testing.T) {
			b.Open(t, render(t, c.store, "What the cluster eda spent", c.spread))
			charted := browser.Evaluate[string](t, b, `[...document.querySelectorAll("section:has(rect)")].map(s => s.id).join(" ")`)
			if charted != c.charted {
				t.Errorf("charts in %q, want %q", charted, c.charted)
			}
			for width, scheme := range map[int]string{1200: "light", 900: "dark", 360: "dark"} {
				b.CheckLayout(t, width, scheme)
				if browser.Evaluate[bool](t, b, `[...document.querySelectorAll(".scroll, #figures > div")].some(e => e.scrollWidth > e.clientWidth)`) {
					t.Errorf("%d px: a table or a figure doesn't fit", width)
				}
				b.Screenshot(t, fmt.Sprintf("cost-%s-%d", c.name, width))
			}
			b.CheckQuiet(t)
		})
	}

	t.Run("markup stays text without the content security policy", func(t *testing.T) {
		b.Do(t, "Page.setBypassCSP", `{"enabled":true}`)
		b.Open(t, render(t, hostile(), markup, true))
		if browser.Evaluate[bool](t, b, `!!(window.ran || document.querySelector("script, img, [onerror]"))`) {
			t.Error("a name became markup")
		}
		for _, selector := range []string{"title", "h1", "#jobs td:nth-child(2)", "#jobs td:nth-child(3)", "#users .name", "#accounts .name"} {
			if got := browser.Evaluate[string](t, b, fmt.Sprintf("document.querySelector(%q).textContent", selector)); !strings.Contains(got, markup) {
				t.Errorf("%s shows %q", selector, got)
			}
		}
		b.CheckQuiet(t)
	})
}
