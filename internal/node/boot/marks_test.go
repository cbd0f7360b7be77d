package boot

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/aws/store"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func stepNames(steps []lifecycle.Step) (names []string) {
	for _, step := range steps {
		names = append(names, step.Name)
	}
	return names
}

func TestStepsFollowEachOther(t *testing.T) {
	w := fullWorld(t)
	w.script = `#!/bin/sh
echo mounts >"$NODEWAKE_STEPS"
echo >>"$NODEWAKE_STEPS"
echo "the  users" >>"$NODEWAKE_STEPS"
sleep 1
printf licences >"$NODEWAKE_STEPS"
exit 1
`
	w.wantFailure("exit status 1")
	steps := w.report.Steps
	if diff := cmp.Diff([]string{"mounts", "the users", "licences"}, stepNames(steps)); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
	if users := steps[1]; users.Seconds == 0 || users.Seconds != steps[2].StartedAt.Sub(users.StartedAt).Seconds() || steps[0].StartedAt.Before(w.report.SetupStartedAt) {
		t.Errorf("the report is %+v", w.report)
	}
	if w.node.has(stepsPipe) {
		t.Error("the pipe is still there, with no reader")
	}
}

func TestFloodOfStepsNeitherBlocksNorSwells(t *testing.T) {
	w := fullWorld(t)
	w.script = `#!/bin/sh
exec >"$NODEWAKE_STEPS"
printf '\033[2J\377%0200000d\n' 0
seq 50000
yes from a daemon &
`
	w.must(w.boot())
	names := stepNames(w.report.Steps)
	if len(names) != store.MaxSteps || names[0] != "[2J\uFFFD"+strings.Repeat("0", 60) || names[1] != "1" {
		t.Errorf("the steps are %q", names)
	}
}

func TestSlowestUnitsFollowTheTimes(t *testing.T) {
	w := fullWorld(t)
	for _, u := range []struct {
		name                 string
		began, active, ended int
	}{
		{"quick.service", 1000, 1010, 0}, {"one-shot.service", 1000, 0, 8250}, {"starting.service", 500, 0, 0},
		{"never.service", 0, 0, 0}, {"-.mount", 0, 90000, 0}, {"stopped.service", 2000, 5000, 70000},
		{"a.mount", 100, 2100, 0}, {"b.mount", 100, 1600, 0}, {"c.mount", 100, 1100, 0},
	} {
		w.units += fmt.Sprintf("Id=%s\nInactiveExitTimestampMonotonic=%d\nActiveEnterTimestampMonotonic=%d\nInactiveEnterTimestampMonotonic=%d\n\n",
			u.name, 1000*u.began, 1000*u.active, 1000*u.ended)
	}
	w.must(w.boot())
	const want = "[{one-shot.service 7.25} {stopped.service 3} {a.mount 2} {b.mount 1.5} {c.mount 1}]"
	if got := fmt.Sprint(w.report.Units); got != want {
		t.Errorf("the units are %s, want %s", got, want)
	}
	if len(w.reports) != 2 || w.reports[0].Units != nil || w.reports[0].SlurmdStartedAt.IsZero() || w.reports[1].SlurmdStartedAt.IsZero() {
		t.Errorf("the reports are %+v; want the times in both", w.reports)
	}

	w.failing = "list units"
	w.must(w.boot())
}
