package hostlist_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/nodewake/nodewake/internal/slurm/hostlist"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func drawRange(t *rapid.T) string {
	width, from := rapid.IntRange(1, 4).Draw(t, "width"), rapid.IntRange(0, 110).Draw(t, "from")
	if rapid.Bool().Draw(t, "single") {
		return fmt.Sprintf("%0*d", width, from)
	}
	return fmt.Sprintf("%0*d-%0*d", width, from, width, from+rapid.IntRange(0, 12).Draw(t, "more"))
}

func drawTerm(t *rapid.T) string {
	term := rapid.SampledFrom([]string{"n", "sim-r7a-medium-", "gpu8x", "rack-2-"}).Draw(t, "prefix")
	for i := range rapid.IntRange(0, 2).Draw(t, "dimensions") {
		ranges := rapid.SliceOfN(rapid.Custom(drawRange), 1, 3).Draw(t, "ranges")
		term += strings.Repeat("-c", i) + "[" + strings.Join(ranges, ",") + "]"
	}
	return term
}

func TestExpandAgreesWithSlurm(t *testing.T) {
	// This command asks no daemon, but won't run without a configuration.
	conf := filepath.Join(t.TempDir(), "slurm.conf")
	if err := os.WriteFile(conf, []byte("ClusterName=test\nSlurmctldHost=localhost\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		list := strings.Join(rapid.SliceOfN(rapid.Custom(drawTerm), 1, 4).Draw(t, "terms"), ",")
		scontrol := exec.Command("scontrol", "show", "hostnames", list)
		scontrol.Env = []string{"SLURM_CONF=" + conf}
		out, err := scontrol.Output()
		if err != nil {
			t.Fatalf("scontrol show hostnames %s: %v; `make tools` installs Slurm", list, err)
		}
		var want []lifecycle.NodeName
		for name := range strings.FieldsSeq(string(out)) {
			want = append(want, lifecycle.NodeName(name))
		}
		if got, err := hostlist.Expand(list); err != nil || !slices.Equal(got, want) {
			t.Fatalf("Expand(%q) = %v, %v; Slurm gives %v", list, got, err, want)
		}
	})
}

func TestExpandRefuses(t *testing.T) {
	for problem, lists := range map[string][]string{
		"brackets":      {"n[1", "n1]", "n[1]]"},
		"empty":         {",n", "a,,b"},
		"rising range":  {"n[]", "n[2-1]", "n[a]", "n[1-]", "n[-1]", "n[[1]]", "n[1-99999999999]"},
		"longer than":   {strings.Repeat("n", 1<<20) + "[1-65536]", "n[" + strings.Repeat("0", 1<<20) + "-65535]", strings.Repeat("[1]", 254)},
		"more than 655": {"n[0-65536]", "n[1-65536],m", "n[1-300]x[1-300]", "n[0-4294967295]"},
	} {
		for _, list := range lists {
			if _, err := hostlist.Expand(list); err == nil || !strings.Contains(err.Error(), problem) {
				t.Errorf("Expand(%q): error %v, want one with %q", list, err, problem)
			}
		}
	}
}

func TestExpandTakesNoNamesAndTheMost(t *testing.T) {
	for list, want := range map[string]int{"": 0, "n[1-65536]": hostlist.MaxNames} {
		if got, err := hostlist.Expand(list); err != nil || len(got) != want {
			t.Errorf("Expand(%q) gave %d names and error %v", list, len(got), err)
		}
	}
}

func TestNoInputLeavesPunctuationInAName(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		list := rapid.StringOfN(rapid.RuneFrom([]rune("n01[],-")), 0, 12, -1).Draw(t, "list")
		names, _ := hostlist.Expand(list)
		for _, name := range names {
			if name == "" || strings.ContainsAny(string(name), "[],") {
				t.Fatalf("Expand(%q) gave %q", list, name)
			}
		}
	})
}
