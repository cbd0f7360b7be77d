//go:build chromium

package page_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/analysis/startup/page"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// flaws lists what a reader would find wrong with the layout.
const flaws = `(() => {
	const all = selector => [...document.querySelectorAll(selector)], box = e => e.getBoundingClientRect(), found = [];
	if (document.documentElement.scrollWidth > innerWidth) found.push("the page scrolls sideways");
	for (const mark of all("rect:not([open] > summary *), circle")) {
		const b = box(mark), chart = box(mark.ownerSVGElement);
		if (!(b.width > 0 && b.height > 0)) found.push("no size: " + mark.outerHTML);
		if (b.left < chart.left - 5 || b.right > chart.right + 5 || b.top < chart.top - 5 || b.bottom > chart.bottom + 5) found.push("outside: " + mark.outerHTML);
		if (getComputedStyle(mark).fill == "rgb(0, 0, 0)") found.push("no colour: " + mark.outerHTML);
	}
	for (const label of all(".axis text")) {
		const next = label.nextElementSibling?.nextElementSibling;
		if (next && box(label).right > box(next).left) found.push("labels overlap: " + label.textContent + ", " + next.textContent);
	}
	for (const mark of all(".stack rect")) {
		if (!mark.closest("section").querySelector(".key." + mark.classList[0])) found.push("not in the legend: " + mark.outerHTML);
	}
	const light = colour => colour.match(/\d+/g).slice(0, 3).map(c => ((c / 255 + 0.055) / 1.055) ** 2.4).reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
	const paper = light(getComputedStyle(document.body).backgroundColor);
	if (matchMedia("(prefers-color-scheme: dark)").matches != paper < 0.5) found.push("the page ignores the colour scheme");
	for (const text of all("h1, .soft, .bad, td")) {
		const ink = light(getComputedStyle(text).color);
		if (Math.max(ink / paper, paper / ink) < 4.5) found.push("faint: " + text.outerHTML);
	}
	return found.slice(0, 5);
})()`

func TestInChromium(t *testing.T) {
	b := startBrowser(t)
	every := "phases groups trend distributions slowest latest failed"
	for _, c := range []struct {
		name string
		page page.Page
		// charted are the sections that must have something drawn.
		charted string
	}{
		{"cluster", page.Page{Lifecycles: cluster(3000)}, every},
		{"log", page.Page{Title: "slurmctld.log", Notes: []string{"2 starts were incomplete."}, Lifecycles: fromLog(cluster(90))}, every},
		{"one", page.Page{Lifecycles: []lifecycle.Lifecycle{logged("small", monday(), 187.999)}}, "phases groups trend distributions slowest"},
		{"failures", page.Page{Lifecycles: []lifecycle.Lifecycle{failed(monday()), failed(after(monday(), 7200))}}, "trend"},
		{"none", page.Page{}, ""},
		{"hostile", hostile(), every},
	} {
		t.Run(c.name, func(t *testing.T) {
			b.open(t, render(t, c.page))
			charted := evaluate[string](t, b, `[...document.querySelectorAll("section:has(rect)")].map(s => s.id).join(" ")`)
			if charted != c.charted {
				t.Errorf("charts in %q, want %q", charted, c.charted)
			}
			looks := map[int]string{1200: "light", 900: "dark", 360: "dark"}
			for width, scheme := range looks {
				b.show(t, width, scheme)
				b.screenshot(t, fmt.Sprintf("%s-%d", c.name, width))
			}
			evaluate[bool](t, b, `document.querySelectorAll("details").forEach(d => d.open = true), true`)
			for width, scheme := range looks {
				b.show(t, width, scheme)
				for _, flaw := range evaluate[[]string](t, b, flaws) {
					t.Errorf("%d px, %s: %s", width, scheme, flaw)
				}
			}
			checkQuiet(t, b)
		})
	}

	t.Run("markup stays text without the content security policy", func(t *testing.T) {
		b.do(t, "Page.setBypassCSP", `{"enabled":true}`)
		b.open(t, render(t, hostile()))
		if evaluate[bool](t, b, `!!(window.ran || document.querySelector("script, img, [onerror]"))`) {
			t.Error("a label became markup")
		}
		for _, selector := range []string{"title", "h1", "#notes li", "#groups .name", "figure:last-child b", "summary b", ".step .name", ".facts", ".one title"} {
			if got := evaluate[string](t, b, fmt.Sprintf("document.querySelector(%q).textContent", selector)); !strings.Contains(got, markup) {
				t.Errorf("%s shows %q", selector, got)
			}
		}
		checkQuiet(t, b)
	})
}

func checkQuiet(t *testing.T, b *browser) {
	t.Helper()
	if requests := b.heard("Network.requestWillBeSent"); len(requests) != 1 {
		t.Errorf("want one request, for the page itself; got %v", requests)
	}
	for _, method := range []string{"Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"} {
		if got := b.heard(method); len(got) > 0 {
			t.Errorf("%s: %v", method, got)
		}
	}
}
