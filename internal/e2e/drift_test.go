//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/sim/awslog"
)

// suiteVariable names the folder that one run of the suite shares, also with
// the tests that run this binary again in a namespace.
const suiteVariable = "NODEWAKE_TEST_SUITE"

// callsHeader comes before a cluster's calls in the file that collects them.
type callsHeader struct {
	Test     string
	Settings resources.Settings
}

// collectCalls keeps a cluster's log of AWS calls for the check after the suite.
func (c *cluster) collectCalls() {
	header := callsHeader{Test: c.t.Name()}
	err := readJSONFile(filepath.Join(c.dir, "etc", "settings.json"), &header.Settings)
	if errors.Is(err, fs.ErrNotExist) {
		return // The cluster never started.
	}
	must(c.t, err)
	calls, err := os.ReadFile(filepath.Join(c.dir, "log", "aws-calls.jsonl"))
	must(c.t, err)
	file, err := os.CreateTemp(os.Getenv(suiteVariable), "calls-*.jsonl")
	must(c.t, err)
	must(c.t, json.NewEncoder(file).Encode(header))
	_, err = file.Write(calls)
	must(c.t, errors.Join(err, file.Close()))
}

// checkDrift compares the collected AWS calls with the stack's rights. Only the whole suite must use every grant.
func checkDrift(dir string, whole bool) error {
	drifts, err := findDrift(dir, whole)
	if len(drifts) > 0 {
		return fmt.Errorf("the code has drifted from the stack:\n%s", strings.Join(drifts, "\n"))
	}
	return err
}

func findDrift(dir string, whole bool) ([]string, error) {
	logs, err := filepath.Glob(filepath.Join(dir, "calls-*.jsonl"))
	if err != nil || len(logs) == 0 && !whole {
		return nil, err
	}
	template, err := synthesized()
	if err != nil {
		return nil, err
	}
	a, err := newAudit(template)
	if err != nil {
		return nil, err
	}
	for _, log := range logs {
		if err := a.read(log); err != nil {
			return nil, err
		}
	}
	denied, unused, err := a.findings()
	if !whole {
		return denied, err
	}
	return append(denied, unused...), err
}

func (a *audit) read(log string) error {
	file, err := os.Open(log)
	if err != nil {
		return err
	}
	defer file.Close()
	decoder := json.NewDecoder(file)
	var header callsHeader
	for err = decoder.Decode(&header); err == nil; {
		var call awslog.Call
		if err = decoder.Decode(&call); err == nil && !isUnread(call, header.Test) {
			a.call(withoutMissingTemplate(call, header.Test), header.Settings, header.Test)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return fmt.Errorf("read the calls of %s: %w", header.Test, err)
}

// isUnread finds a call to STS that the released local mode logged, which can't tell STS's operations apart.
// Every other test that pushes a policy makes the same call, and has it checked.
func isUnread(call awslog.Call, test string) bool {
	return strings.HasPrefix(test, "TestUpgradeAndRollback/") && call.Service == "sts" && call.Operation == "POST /"
}

// withoutMissingTemplate reads a launch as this checkout's local mode would have logged it. A function may call CreateFleet
// before its template exists, and the released local mode logs that template as one with no tags.
func withoutMissingTemplate(call awslog.Call, test string) awslog.Call {
	if strings.HasPrefix(test, "TestUpgradeAndRollback/") && call.Operation == "CreateFleet" {
		call.Needs = slices.DeleteFunc(call.Needs, func(n awslog.Need) bool {
			return strings.Contains(n.Resource, ":launch-template/") && len(n.Facts) == 0
		})
	}
	return call
}
