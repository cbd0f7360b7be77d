package userdata

import (
	"encoding/json"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/shared/catalog"
)

func awkwardSettings() resources.NodeSettings {
	build := resources.Object{Bucket: strings.Repeat("b", 63), Key: strings.Repeat("k", 80), SHA256: strings.Repeat("A", 64)}
	return resources.NodeSettings{
		BootPrograms: map[catalog.Arch]resources.Object{catalog.X86: build, catalog.ARM: {Bucket: "b", Key: "k"}},
		Setup:        resources.SetupScript{Object: build},
		SlurmPrefix:  "/it's $(echo a) `echo b` \\n \"%s\"\nEND\n# é '@CLUSTER@'",
	}
}

func TestSettingsReachTheNodeAsTheyAre(t *testing.T) {
	// Only the line that prints them is run, without its destination.
	line := regexp.MustCompile(`(?m)^(printf .*) >/run/nodewake/node.json$`).FindStringSubmatch(Render("eda", awkwardSettings()))
	if line == nil {
		t.Fatal("no line writes the settings")
	}
	out, err := exec.Command("sh", "-c", line[1]).Output()
	if err != nil {
		t.Fatal(err)
	}
	var got resources.NodeSettings
	if err := json.Unmarshal(out, &got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(awkwardSettings(), got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestSmallAndTheSameEveryTime(t *testing.T) {
	text := Render("eda", awkwardSettings())
	if len(text) > 7<<10 {
		t.Errorf("the user data has %d bytes, and is in every attempt's record", len(text))
	}
	for range 20 {
		if Render("eda", awkwardSettings()) != text {
			t.Fatal("the same settings gave different user data")
		}
	}
}

func TestBuildWithoutAChecksumMatchesNoFile(t *testing.T) {
	text := Render("eda", awkwardSettings())
	for _, want := range []string{"arch=x86_64 sum='" + strings.Repeat("a", 64) + "' ", "arch=arm64 sum=unknown "} {
		if !strings.Contains(text, want) {
			t.Errorf("there is no %q in:\n%s", want, text)
		}
	}
}

// The end-to-end test shows what follows the wait.
func TestAnInstanceWithNoBootProgramWaitsForControllerTimeout(t *testing.T) {
	for seconds, want := range map[int]string{0: "7200", 600: "600", -1: "infinity"} {
		if text := Render("eda", resources.NodeSettings{ControllerTimeoutSeconds: seconds}); !strings.Contains(text, "'sleep "+want+" || exit;") {
			t.Errorf("with %d s, there is no sleep of %s in:\n%s", seconds, want, text)
		}
	}
}

// The virtual-machine test shows what systemd makes of these.
func TestOnlyAShutdownStopsTheSetUpScriptsDaemons(t *testing.T) {
	unit := regexp.MustCompile(`(?s)nodewake-boot.service <<END\n\[Unit\](.*?)\[Service\](.*?)END\n`).FindStringSubmatch(Render("eda", awkwardSettings()))
	if unit == nil {
		t.Fatal("no lines write the unit")
	}
	for section, settings := range map[string][]string{
		unit[1]: {"RefuseManualStop=yes", "IgnoreOnIsolate=yes", "Before=slurmd.service"},
		unit[2]: {"RemainAfterExit=yes", "OOMPolicy=continue"},
	} {
		for _, setting := range settings {
			if !strings.Contains(section, "\n"+setting+"\n") {
				t.Errorf("there is no %s in:%s", setting, section)
			}
		}
	}
}

func TestAShutdownEndsMungeThenJobsThenTheSetUpScriptsDaemons(t *testing.T) {
	// Only the line that prints the jobs' drop-in is run, without its destination.
	line := regexp.MustCompile(`(?m)^(printf .*) >\$units/scope.d/nodewake.conf$`).FindStringSubmatch(Render("eda", awkwardSettings()))
	if line == nil {
		t.Fatal("no line writes the drop-in")
	}
	// systemd stops units in the reverse of this order.
	const want = "[Unit]\nAfter=nodewake-boot.service\nBefore=munge.service\n"
	out, err := exec.Command("sh", "-c", line[1]).Output()
	if err != nil || string(out) != want {
		t.Errorf("got %q, %v; want %q", out, err, want)
	}
}
