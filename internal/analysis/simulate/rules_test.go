package simulate_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// It compiles this package's tests again, with one timed rule added to the planner and one to the agent.
func TestAReplayFollowsRulesAddedLater(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs the compiler")
	}
	dir := t.TempDir()
	write := func(name string, data []byte) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	replace := map[string]string{"new_rules_test.go": "testdata/new_rules_test.go.txt"}
	for _, rule := range []struct{ file, after, code string }{
		{"../../cloud/plan/causes.go", "return []cause{", `
			{name: "too-old", during: serving, check: func(r *round, n *record.Node) (string, bool) {
				return "older than 2 hours", r.reached(n.Wake.LaunchedAt.Add(7200e9))
			}},`},
		{"../../head/noderules/step.go", "func (n *Node) Step(in Input) Action {", `
			if at := n.IdleAt.Add(1000 * time.Second); n.Phase() == Up && !n.Busy && in.Desire.State != events.Closed {
				if in.Now.Before(at) {
					return Action{LookAgainAt: at}
				}
				return n.powerDown()
			}`},
	} {
		before, rest, found := strings.Cut(string(must(os.ReadFile(rule.file))(t)), rule.after)
		if !found {
			t.Fatalf("%s has no %q to add a rule after", rule.file, rule.after)
		}
		replace[rule.file] = write(filepath.Base(rule.file), []byte(before+rule.after+rule.code+rest))
	}
	overlay := write("overlay.json", must(json.Marshal(struct{ Replace map[string]string }{replace}))(t))
	out, err := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-overlay", overlay, "-v", "-run", "TestWithTheNewRules").CombinedOutput()
	if err != nil || !strings.Contains(string(out), "--- PASS: TestWithTheNewRules") {
		t.Errorf("%v\n%s", err, out)
	}
}
