package manual_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/sim/manual"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

const root = "../../.."

func pages(t *testing.T) []manual.Page {
	t.Helper()
	pages, err := manual.Read(root)
	if err != nil {
		t.Fatal(err)
	}
	return pages
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	changelog, err := manual.ReadPage(root, "CHANGELOG.md")
	if err != nil {
		t.Fatal(err)
	}
	all := append(pages(t), changelog)
	anchors := map[string][]string{}
	for _, page := range all {
		anchors[page.Path] = page.Anchors
	}
	for _, page := range all {
		for _, link := range page.Links {
			if strings.HasPrefix(link, "https://") {
				continue
			}
			file, anchor, _ := strings.Cut(link, "#")
			target := page.Path
			if file != "" {
				target = filepath.Join(filepath.Dir(page.Path), file)
			}
			if _, err := os.Stat(filepath.Join(root, target)); err != nil {
				t.Errorf("%s links to %s, which doesn't exist", page.Path, link)
			} else if anchor != "" && !slices.Contains(anchors[target], anchor) {
				t.Errorf("%s links to %s, but %s has no such heading", page.Path, link, target)
			}
		}
	}
}

func TestTheREADMELinksEveryPage(t *testing.T) {
	all := pages(t)
	for _, page := range all[1:] {
		if !slices.Contains(all[0].Links, page.Path) {
			t.Errorf("the README has no link to %s", page.Path)
		}
	}
}

func TestEveryPolicyIsValid(t *testing.T) {
	isPolicy, found := regexp.MustCompile(`(?m)(^(- )?partition:|"partition": *"[^"]*"[^$]*"(pools|instance_type)")`), 0
	for _, page := range pages(t) {
		for _, block := range page.Blocks {
			if !slices.Contains([]string{"json", "yaml"}, block.Language) || !isPolicy.MatchString(block.Text) {
				continue
			}
			found++
			if _, err := policy.Read(catalog.Builtin(), policy.File{Name: "example." + block.Language, Data: []byte(block.Text)}); err != nil {
				t.Errorf("%s:%d: %v", page.Path, block.Line, err)
			}
		}
	}
	if found == 0 {
		t.Error("no block was recognised as a policy")
	}
}

func TestEveryMakeTargetExists(t *testing.T) {
	makefile, err := os.ReadFile(filepath.Join(root, "Makefile"))
	if err != nil {
		t.Fatal(err)
	}
	call, found := regexp.MustCompile(`(?m)^make ([a-z][a-z-]*)`), 0
	for _, page := range pages(t) {
		for _, match := range call.FindAllStringSubmatch(strings.Join(page.Commands(), "\n"), -1) {
			found++
			if !strings.Contains(string(makefile), "\n"+match[1]+":") {
				t.Errorf("%s has %q, but the Makefile has no such target", page.Path, match[0])
			}
		}
	}
	if found == 0 {
		t.Error("no page calls make")
	}
}
