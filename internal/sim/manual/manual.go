// Package manual reads the README and the pages under docs/, so that tests can
// run their commands and follow their links.
package manual

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// Page is one Markdown file.
type Page struct {
	// Path is relative to the checkout.
	Path   string
	Blocks []Block
	// Spans are the pieces of code within sentences and tables.
	Spans []string
	Links []string
	// Anchors are GitHub's names for the headings.
	Anchors []string
}

// Commands has the lines of the page's shell blocks, whatever they need, and its spans.
func (p Page) Commands() []string {
	commands := slices.Clone(p.Spans)
	for _, block := range p.Blocks {
		if block.Language == "sh" {
			commands = append(commands, strings.Split(strings.ReplaceAll(block.Text, "\\\n", " "), "\n")...)
		}
	}
	return commands
}

// Block is a fenced block. Its fence is a language and then marks, as in "sh needs=cluster" or "yaml file=sim.yaml".
type Block struct {
	Line     int
	Language string
	Needs    Need
	// File is the name under which the reader saves the block.
	File string
	Text string
}

// Need is what a block's commands need beyond the nodewake programs.
type Need string

// The tests run the blocks that need nothing or a cluster.
const (
	Nothing  Need = ""
	Cluster  Need = "cluster"
	AWS      Need = "aws"
	Root     Need = "root"
	Checkout Need = "checkout"
)

// Read reads the README and the docs of the checkout at root.
func Read(root string) ([]Page, error) {
	docs, err := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	if err != nil || len(docs) == 0 {
		return nil, fmt.Errorf("%s has no docs", root)
	}
	paths := []string{"README.md"}
	for _, doc := range docs {
		paths = append(paths, filepath.Join("docs", filepath.Base(doc)))
	}
	pages := make([]Page, len(paths))
	for i, path := range paths {
		pages[i], err = ReadPage(root, path)
		if err != nil {
			return nil, err
		}
	}
	return pages, nil
}

// ReadPage reads one file of the checkout at root.
func ReadPage(root, path string) (Page, error) {
	source, err := os.ReadFile(filepath.Join(root, path))
	if err != nil {
		return Page{}, err
	}
	page := Page{Path: path}
	headings := map[string]int{}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	err = ast.Walk(document, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := n.(type) {
		case *ast.Link:
			page.Links = append(page.Links, string(n.Destination))
		case *ast.CodeSpan:
			page.Spans = append(page.Spans, plainText(n, source))
		case *ast.Heading:
			page.Anchors = append(page.Anchors, anchor(plainText(n, source), headings))
		case *ast.FencedCodeBlock:
			block, err := readBlock(n, source)
			if err != nil {
				return ast.WalkStop, fmt.Errorf("%s:%d: %w", path, block.Line, err)
			}
			page.Blocks = append(page.Blocks, block)
		}
		return ast.WalkContinue, nil
	})
	return page, err
}

func readBlock(n *ast.FencedCodeBlock, source []byte) (Block, error) {
	b := Block{Text: string(n.Lines().Value(source))}
	if n.Lines().Len() > 0 {
		b.Line = bytes.Count(source[:n.Lines().At(0).Start], []byte("\n"))
	}
	if n.Info == nil {
		return b, fmt.Errorf("the block names no language; write %q for commands and %q for output", "sh", "text")
	}
	fence := strings.Fields(string(n.Info.Value(source)))
	b.Language = fence[0]
	for _, mark := range fence[1:] {
		key, value, _ := strings.Cut(mark, "=")
		need := Need(value)
		switch {
		case key == "file":
			b.File = value
		case key == "needs" && (need == Cluster || need == AWS || need == Root || need == Checkout):
			b.Needs = need
		default:
			return b, fmt.Errorf("unknown mark %q; docs/contributing.md lists the marks", mark)
		}
	}
	return b, nil
}

func plainText(n ast.Node, source []byte) string {
	if leaf, ok := n.(*ast.Text); ok {
		return string(leaf.Value(source))
	}
	var whole strings.Builder
	for child := n.FirstChild(); child != nil; child = child.NextSibling() {
		whole.WriteString(plainText(child, source))
	}
	return whole.String()
}

// anchor numbers a heading that the page has had before, as GitHub does.
func anchor(heading string, seen map[string]int) string {
	name := strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-', r == '_', unicode.IsLetter(r), unicode.IsDigit(r):
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
	seen[name]++
	if seen[name] > 1 {
		return fmt.Sprintf("%s-%d", name, seen[name]-1)
	}
	return name
}
