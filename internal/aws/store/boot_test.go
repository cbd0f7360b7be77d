package store

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

func TestReportIsBounded(t *testing.T) {
	at := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	step, unit := lifecycle.Step{Name: "mounts", StartedAt: at}, lifecycle.Unit{Name: `dev-a\x2db.swap`, Seconds: 1.5}
	got := bounded(record.BootReport{
		WarmedAt: time.Unix(9, 0), Error: "cause" + strings.Repeat("é", 9000), Log: strings.Repeat("é", 9000) + "end",
		Steps: append([]lifecycle.Step{
			{Name: "no start"},
			{Name: "\x00\n", StartedAt: at},
			{Name: "negative", StartedAt: at, Seconds: -1},
			{Name: "endless", StartedAt: at, Seconds: 1e300},
			{Name: " a\x1b[2J\r\n\u202eb ", StartedAt: at.In(time.FixedZone("", 3600)), Seconds: 2},
		}, slices.Repeat([]lifecycle.Step{step}, 1000)...),
		Units: append([]lifecycle.Unit{
			{Name: "no number", Seconds: math.NaN()},
			{Name: strings.Repeat("é", 1000), Seconds: 3},
		}, slices.Repeat([]lifecycle.Unit{unit}, 1000)...),
	})
	want := record.BootReport{
		Error: "cause" + strings.Repeat("é", 3995), Log: strings.Repeat("é", 3997) + "end",
		Steps: append([]lifecycle.Step{{Name: "a [2J b", StartedAt: at, Seconds: 2}}, slices.Repeat([]lifecycle.Step{step}, MaxSteps-1)...),
		Units: append([]lifecycle.Unit{{Name: strings.Repeat("é", 64), Seconds: 3}}, slices.Repeat([]lifecycle.Unit{unit}, MaxUnits-1)...),
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestReportedHardwareIsBounded(t *testing.T) {
	largest := record.Hardware{CPUs: 1920, ThreadsPerCore: 2, Sockets: 16, NUMANodes: 16, MemoryMiB: 32 << 20}
	for reported, want := range map[record.Hardware]record.Hardware{
		largest: largest,
		{CPUs: 4, ThreadsPerCore: -2, Sockets: 5, NUMANodes: 1, MemoryMiB: math.MaxInt}: {CPUs: 4, NUMANodes: 1},
		{CPUs: math.MaxInt, ThreadsPerCore: 2, Sockets: 1, MemoryMiB: 512}:              {MemoryMiB: 512},
	} {
		got := bounded(record.BootReport{Hardware: reported}).Hardware
		if got != want {
			t.Errorf("of %+v, kept %+v, want %+v", reported, got, want)
		}
	}
}
