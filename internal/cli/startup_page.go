package cli

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nodewake/nodewake/internal/analysis/startup"
	"github.com/nodewake/nodewake/internal/analysis/startup/page"
	"github.com/nodewake/nodewake/internal/durable"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// writePage replaces the file only once the page is whole.
func (c *startupCommand) writePage(cmd *cobra.Command, found foundStarts, by []startup.Dimension) error {
	path, err := c.pagePath()
	if err != nil {
		return err
	}
	var html bytes.Buffer
	err = page.Write(&html, page.Page{
		Title: "Start-up times of " + found.from, Notes: found.notes, Lifecycles: found.lifecycles,
		GroupOf: func(l lifecycle.Lifecycle) string {
			if len(by) == 0 {
				return "all"
			}
			return strings.Join(startup.KeyOf(&l, by).Cells(by), " ")
		},
	})
	if err != nil {
		return fmt.Errorf("make the page for %s: %w", c.html, err)
	}
	if err := durable.WriteFile(path, html.Bytes(), 0o644); err != nil {
		return err
	}
	fmt.Fprintln(cmd.ErrOrStderr(), "Wrote", c.html)
	return nil
}

// pagePath follows links, and refuses what a page mustn't take the place of.
func (c *startupCommand) pagePath() (string, error) {
	target, err := os.Stat(c.html)
	if c.html == "-" || err == nil && !target.Mode().IsRegular() {
		return "", fmt.Errorf("--html: %s is no ordinary file; give a name such as startup.html", c.html)
	}
	if err != nil {
		return c.html, nil //nolint:nilerr // The file is new, or writing it will say what is wrong.
	}
	for _, pattern := range c.logs {
		for _, path := range expandGlob(pattern) {
			if log, err := os.Stat(path); err == nil && os.SameFile(log, target) {
				return "", fmt.Errorf("--html: %s is a log being read; give a name such as startup.html", c.html)
			}
		}
	}
	return filepath.EvalSymlinks(c.html)
}
