//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/sim/manual"
)

// TestManual does what a reader of each page would: it saves the page's files and runs its commands, in order, in one shell.
func TestManual(t *testing.T) {
	t.Parallel()
	pages, err := manual.Read("../..")
	must(t, err)
	for _, page := range pages {
		if !slices.ContainsFunc(page.Blocks, canRun) {
			continue
		}
		t.Run(filepath.Base(page.Path), func(t *testing.T) {
			t.Parallel()
			c := newCluster(t)
			c.giveReadersFiles()
			switch {
			case slices.ContainsFunc(page.Blocks, startsCluster):
				c.dir = filepath.Join(c.work, "cluster")
			case slices.ContainsFunc(page.Blocks, func(b manual.Block) bool { return b.Needs == manual.Cluster }):
				c.up(c.read("examples/demo.json"))
			}
			c.env = append(c.env, "AWS_EC2_METADATA_DISABLED=true")
			c.run("bash", c.write("page.sh", c.scriptOf(page)))
		})
	}
}

func canRun(b manual.Block) bool {
	return b.Language == "sh" && b.File == "" && (b.Needs == manual.Nothing || b.Needs == manual.Cluster)
}

func startsCluster(b manual.Block) bool { return canRun(b) && strings.Contains(b.Text, "local up ") }

// giveReadersFiles supplies a built checkout, and what an admin brings from their own cluster.
func (c *cluster) giveReadersFiles() {
	c.t.Helper()
	must(c.t, os.CopyFS(filepath.Join(c.work, "examples"), os.DirFS("../../examples")))
	must(c.t, os.CopyFS(c.work, os.DirFS("testdata/manual")))
	c.run("sh", "-c", `ln -s "$(dirname "$(command -v nodewake)")" bin`)
	log, err := os.ReadFile("../slurm/slurmlog/testdata/local-24.11.log")
	must(c.t, err)
	c.write("slurmctld.log", string(log))
}

// leavesScratch catches a block whose mark was forgotten, before it changes this machine or calls AWS.
var leavesScratch = regexp.MustCompile(`(?m)^ *(sudo|sacct|aws|cdk|terraform|systemctl|apt-get|dnf|install|mount|user(add|mod)|make)\b|nodewake (un)?install|[ >]/(etc|usr|var|opt)/`)

// scriptOf changes only where a page's own local cluster lives, and ties that cluster's life to the test's.
func (c *cluster) scriptOf(page manual.Page) string {
	contain := strings.NewReplacer("/tmp/cluster", c.dir, "local up ", fmt.Sprintf("local up --until-exit-of %d ", os.Getpid()))
	var script strings.Builder
	script.WriteString("set -e\n" + `trap 'echo "$block: failed: $BASH_COMMAND" >&2' ERR` + "\n")
	for _, b := range page.Blocks {
		switch {
		case b.File != "":
			fmt.Fprintf(&script, "cat >%s <<'END_OF_BLOCK'\n%sEND_OF_BLOCK\n", b.File, b.Text)
		case canRun(b) && leavesScratch.MatchString(b.Text):
			c.t.Fatalf("%s:%d: %q could reach beyond the test; mark the block with what it needs", page.Path, b.Line, leavesScratch.FindString(b.Text))
		case canRun(b):
			fmt.Fprintf(&script, "block=%s:%d\n%s", page.Path, b.Line, contain.Replace(b.Text))
		}
	}
	return script.String()
}
