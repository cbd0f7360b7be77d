package hook_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/head/hook"
	"github.com/nodewake/nodewake/internal/head/spool"
)

// sharedCluster has our nodes sim-p-[1-9], and another autoscaler.
type sharedCluster struct {
	t   *testing.T
	dir string
}

func newSharedCluster(t *testing.T, script string) sharedCluster {
	c := sharedCluster{t, stateDir(t)}
	c.write("slurm.conf", "Include nodewake.conf\nNodeName=q-[001-500],sim-p-10,gpu\n")
	c.write("nodewake.conf", "# ours\nNodeName=sim-p-[1-9] State=CLOUD\n")
	c.write("theirs", "#!/bin/sh\n"+script+"\n")
	return c
}

func (c sharedCluster) write(name, text string) string {
	path := filepath.Join(c.dir, name)
	must(c.t, os.WriteFile(path, []byte(text), 0o700))
	return path
}

func (c sharedCluster) start(resumeFile string, args ...string) running {
	env := map[string]string{}
	if resumeFile != "" {
		env["SLURM_RESUME_FILE"] = c.write("resume.json", resumeFile)
	}
	args = append([]string{"--state-dir", c.dir, "--include-file", c.dir + "/nodewake.conf", "--site-program", c.dir + "/theirs"}, args...)
	done := make(running, 1)
	go func() {
		var output strings.Builder
		status := hook.Main(args, func(name string) string { return env[name] }, &output, &output)
		done <- result{status, output.String()}
	}()
	return done
}

func (c sharedCluster) spooled() (nodes string) {
	batch, err := spool.In(c.dir).Read()
	must(c.t, err)
	for _, entry := range batch.Entries {
		nodes += entry.Nodes
	}
	return nodes
}

const echoArguments = `printf '<%s>' "$@"; echo .; exit 7`

func TestEachAutoscalerGetsItsOwnNodes(t *testing.T) {
	for _, kind := range []string{"resume", "suspend", "resume-fail"} {
		c := newSharedCluster(t, echoArguments)
		c.start("", kind, "gpu,q-[098-102,200],sim-p-[8-10]", "knl,a b").ends(t, 7, "<gpu,q-[098-102],q-200,sim-p-10><knl,a b>.")
		if got := c.spooled(); got != "sim-p-[8-9]" {
			t.Errorf("%s spooled %q", kind, got)
		}
	}
}

func TestACallForOneAutoscalerLeavesTheOtherAlone(t *testing.T) {
	c := newSharedCluster(t, echoArguments)
	c.start("", "resume", "q-[001,003]").ends(t, 7, "<q-[001,003]>.")
	c.start("", "resume", "sim-p-1").ends(t, 0, "")
	if got := c.spooled(); got != "sim-p-1" {
		t.Errorf("spooled %q", got)
	}
}

func TestTheResumeFileIsCutDown(t *testing.T) {
	for name, c := range map[string]struct{ whole, want string }{
		"22.05": {
			`{"all_nodes":"q-001,sim-p-[1-2]","jobs":[{"job_id":1,"nodes":"sim-p-1"},{"job_id":2,"nodes":"q-001,sim-p-2"}]}`,
			`{"all_nodes":"q-001","jobs":[{"job_id":2,"nodes":"q-001"}]}`,
		},
		"later": {
			`{"all_nodes_resume":"q-001,sim-p-[1-2]","new":[1],"jobs":[{"job_id":1,"nodes_alloc":"q-002,sim-p-1","nodes_resume":"sim-p-1"},
			{"extra":"sim-p-1","features":null,"job_id":4294967293,"nodes_alloc":"q-[001-002],sim-p-2","nodes_resume":"q-001,sim-p-2"}]}`,
			`{"all_nodes_resume":"q-001","jobs":[{"extra":"sim-p-1","features":null,"job_id":4294967293,"nodes_alloc":"q-[001-002]","nodes_resume":"q-001"}],"new":[1]}`,
		},
		"damaged": {`{"all_nodes":"q-001,sim-`, `{"all_nodes":"q-001","all_nodes_resume":"q-001","jobs":[]}`},
	} {
		t.Run(name, func(t *testing.T) {
			newSharedCluster(t, `echo "<$(cat $SLURM_RESUME_FILE)>"`).start(c.whole, "resume", "q-001,sim-p-[1-2]").ends(t, 0, "<"+c.want+">")
		})
	}
}

func TestTheirNodesWakeWhateverIsBrokenOfOurs(t *testing.T) {
	c := newSharedCluster(t, `echo "<$1>"`)
	must(t, os.Remove(spool.In(c.dir).Dir()))
	c.start("", "resume", "q-001").ends(t, 0, "<q-001>")
	c.start("", "resume", "q-001,sim-p-1").ends(t, 1, "<q-001>")
	must(t, os.Remove(c.dir+"/nodewake.conf"))
	c.start("", "resume", "q-001,sim-p-1").ends(t, 1, "<q-001>")
}

func TestOurNodesDoNotWaitForTheirProgram(t *testing.T) {
	c := newSharedCluster(t, `until [ -e "${0%/*}/go" ]; do sleep 0.05; done`)
	call := c.start("", "resume", "q-001,sim-p-1")
	for deadline := time.Now().Add(patience); c.spooled() == ""; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Error("nothing was spooled while their program ran")
			break
		}
	}
	c.write("go", "")
	call.ends(t, 0, "")
}

func TestAnyOfSeveralSitePrologsCanRefuse(t *testing.T) {
	c := newSharedCluster(t, "")
	passes, refuses := c.write("passes", "#!/bin/sh\nprintf passed.\n"), c.write("refuses", "#!/bin/sh\nprintf refused.; exit 3\n")
	start(c.dir, "--site-prolog", passes, "--site-prolog", passes, "prolog").ends(t, 0, "passed.passed.")
	start(c.dir, "--site-prolog", passes, "--site-prolog", refuses, "prolog").ends(t, 3, "passed.refused.")
	start(c.dir, "--site-prolog", refuses, "--site-prolog", passes, "prolog").ends(t, 3, "refused.")
}
