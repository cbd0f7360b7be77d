//go:build chromium

package tune_test

import (
	"cmp"
	"context"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/analysis/tune"
)

// inspector shows the page at two widths, and writes down what a reader would find wrong.
const inspector = `<body><iframe width=1200 height=900 srcdoc="%s"></iframe><iframe width=360 height=900 srcdoc="%[1]s"></iframe><script>
onload = () => document.body.textContent = [...document.querySelectorAll("iframe")].map(({contentDocument: page, contentWindow: view}) => {
	const all = selector => [...page.querySelectorAll(selector)], box = e => e.getBoundingClientRect(), found = [];
	if (page.documentElement.scrollWidth > view.innerWidth) found.push("scrolls sideways");
	if (all("script, img, link, [src], [href]").length) found.push("loads or runs something");
	if (!page.querySelector("h1").textContent.includes("<img")) found.push("lost its title");
	for (const mark of all("circle")) {
		const b = box(mark), chart = box(mark.ownerSVGElement);
		if (!b.width || b.left < chart.left - 10 || b.right > chart.right + 10 || b.top < chart.top - 10 || b.bottom > chart.bottom + 10) found.push("misplaced point");
		if (view.getComputedStyle(mark).fill == "rgb(0, 0, 0)") found.push("no colour");
	}
	const follows = (marks, ok) => marks.map(box).every((b, i, boxes) => !i || ok(boxes[i - 1], b));
	if (!follows(all("circle.best"), (a, b) => b.left > a.left && b.top > a.top)) found.push("the frontier doesn't fall");
	const best = all("circle.best").map(box), plot = box(page.querySelector("svg"));
	if (best.at(-1).left - best[0].left < plot.width / 3 || best.at(-1).top - best[0].top < plot.height / 3) found.push("the frontier is squeezed");
	if (!follows(all("text.cost"), (a, b) => b.left > a.right)) found.push("labels overlap");
	return "[" + all("circle.best").length + " best, " + all("circle.chosen").length + " chosen, " + all("#all tbody tr").length + " rows" + found.map(f => "; " + f) + "]";
}).join("");
</script>`

func TestPageInChromium(t *testing.T) {
	t.Run("ordinary", func(t *testing.T) { inspect(t, run(t, plain, "mean=70s", tune.Ranges{})) })
	t.Run("close costs and no p90", func(t *testing.T) { inspect(t, closeCosts(t)) })
}

func inspect(t *testing.T, r tune.Report) {
	program, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	if err != nil {
		t.Fatalf("%v; run `make tools`, or name the browser in CHROMIUM", err)
	}
	var page strings.Builder
	check(t, r.WriteHTML(&page, `<img src=x onerror=alert(1)>`))
	home := t.TempDir()
	path := filepath.Join(home, "page.html")
	check(t, os.WriteFile(path, fmt.Appendf(nil, inspector, html.EscapeString(page.String())), 0o600))

	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "--headless", "--dump-dom", "--user-data-dir="+home, "--no-first-run", "--disable-gpu", "--disable-quic",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage",
		"--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server", "file://"+path)
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox") // It won't start as root otherwise.
	}
	cmd.Env = append(os.Environ(), "HOME="+home, "XDG_CONFIG_HOME="+home, "XDG_CACHE_HOME="+home)
	found, err := cmd.Output()
	check(t, err)
	if want := strings.Repeat(fmt.Sprintf("[%d best, 1 chosen, %d rows]", len(r.Steps()), len(r.Trials)), 2); !strings.Contains(string(found), want) {
		t.Errorf("Chromium found %.500s; want %s", found, want)
	}
}
