package slurmlog_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"time"
	_ "time/tzdata"
	"unicode/utf16"

	"github.com/nodewake/nodewake/internal/slurm/slurmlog"
)

// restamped writes the example again with another prefix on each line.
func restamped(t *testing.T, prefix func(time.Time) string) string {
	var out strings.Builder
	for line := range strings.Lines(example) {
		stamp, message, _ := strings.Cut(line, " ")
		at, err := time.Parse("[2006-01-02T15:04:05]", stamp)
		if err != nil {
			t.Fatal(err)
		}
		out.WriteString(prefix(at) + " " + message)
	}
	return out.String()
}

func zoneOf(t *testing.T, name string) *time.Location {
	zone, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func TestPrefixes(t *testing.T) {
	india, chicago := zoneOf(t, "Asia/Kolkata"), zoneOf(t, "America/Chicago")
	layout := func(layout string, zone *time.Location, after string) func(time.Time) string {
		return func(at time.Time) string { return at.In(zone).Format(layout) + after }
	}
	const tag = " head slurmctld[812]:"
	for name, c := range map[string]struct {
		prefix func(time.Time) string
		exact  bool
	}{
		"iso8601":    {layout("[2006-01-02T15:04:05]", chicago, ""), false},
		"iso8601_ms": {layout("[2006-01-02T15:04:05.000]", chicago, ""), true},
		"rfc5424":    {layout("[2006-01-02T15:04:05-07:00]", india, ""), false},
		"rfc5424_ms": {layout("[2006-01-02T15:04:05.000-07:00]", india, ""), true},
		"rfc3339":    {layout("[2006-01-02T15:04:05Z07:00]", time.UTC, ""), false},
		"short":      {layout("[Jan 02 15:04:05]", chicago, ""), false},
		"thread_id": {func(at time.Time) string {
			return fmt.Sprintf("[%s.%-6d %5d %-12s 0x7f3c]", at.In(chicago).Format(time.Stamp), at.Nanosecond()/1000, 812, "sched_agent")
		}, true},
		"syslog":               {layout(time.Stamp, chicago, tag), false},
		"syslog without a pid": {layout(time.Stamp, chicago, " head slurmctld:"), false},
		"stderr in a journal":  {layout(time.StampMicro, chicago, tag+" slurmctld:"), true},
		"short-iso":            {layout("2006-01-02T15:04:05-0700", india, tag), false},
		"short-full":           {layout("Mon 2006-01-02 15:04:05 MST", chicago, tag), false},
		"short-full in UTC":    {layout("Mon 2006-01-02 15:04:05 MST", time.UTC, tag), false},
		"short-unix":           {func(at time.Time) string { return fmt.Sprintf("%d.%06d%s", at.Unix(), at.Nanosecond()/1000, tag) }, true},
		"rsyslog":              {layout("2006-01-02T15:04:05.000000-07:00", india, tag), true},
		"RFC 5424":             {func(at time.Time) string { return "<30>1 " + at.Format(time.RFC3339Nano) + " head slurmctld 812 - -" }, true},
		"clock in syslog":      {layout(time.Stamp, chicago, tag+" [104233]"), false},
		"both stamps": {func(at time.Time) string {
			return at.In(india).Format(time.RFC3339) + tag + at.In(india).Format(" [Jan 02 15:04:05.000]")
		}, true},
		"a log service's UTC": {func(at time.Time) string {
			return at.Add(3*time.Second).Format(time.RFC3339) + at.In(chicago).Format(" [2006-01-02T15:04:05.000]")
		}, true},
		"grep": {func(at time.Time) string {
			return "slurmctld.log-20250305:17:" + at.In(chicago).Format("[2006-01-02T15:04:05.000]")
		}, true},
	} {
		t.Run(name, func(t *testing.T) {
			want, r := read(t, example).Lifecycles[0], readIn(t, chicago, restamped(t, c.prefix))
			if len(r.Lifecycles) != 1 {
				t.Fatalf("found:\n%s", told(r))
			}
			for i, m := range want.Moments() {
				if !c.exact {
					m.At = m.At.Truncate(time.Second)
				}
				same(t, m, r.Lifecycles[0].Moments()[i])
			}
		})
	}
}

func TestOtherProgramsInSyslogAreIgnored(t *testing.T) {
	log := restamped(t, func(at time.Time) string { return at.Format(time.Stamp) + " head slurmctld[8]:" })
	noise := "-- Logs begin at Mon 2025-03-03 --\nMar  4 12:00:00 head slurmd[9]: Launching batch job 1\nMar  4 12:00:01 head bash[9]: powering up node x\n"
	same(t, "od-r7a-dy-8-gb-1 job=41 started 188\n", told(read(t, noise+log)))
}

func inUTF16(text string, order binary.AppendByteOrder) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		out = order.AppendUint16(out, unit)
	}
	return string(out)
}

func TestEncodingsAndDamage(t *testing.T) {
	half := strings.Index(example, "[2025-03-04T12:25:14")
	head, tail := example[:half], example[half:]
	for name, log := range map[string]string{
		"gzip":                zipped(example),
		"gzip in two members": zipped(head) + zipped(tail),
		"CRLF":                strings.ReplaceAll(example, "\n", "\r\n"),
		"CR":                  strings.ReplaceAll(example, "\n", "\r"),
		"no final newline":    strings.TrimSpace(example),
		"BOM":                 "\ufeff" + head + "\ufeff" + tail,
		"UTF-16LE":            inUTF16(example, binary.LittleEndian),
		"UTF-16 joined":       inUTF16(head, binary.LittleEndian) + inUTF16(tail, binary.LittleEndian),
		"UTF-16BE in gzip":    zipped(inUTF16(example, binary.BigEndian)),
		"indented":            "  " + strings.ReplaceAll(example, "\n", " \n\n\t"),
		"no-break spaces":     strings.ReplaceAll(example, " ", "\u00a0"),
		"grep's colours":      strings.ReplaceAll(example, "JobId=41", "\x1b[01;31m\x1b[KJobId=41\x1b[m\x1b[K"),
		"copytruncate":        strings.Repeat("\x00", 5<<20) + example,
		"a crash":             head + "[2025-03-04T12:23:00.000] sched: Allo\x00\x00\x00" + tail,
		"a very long line":    head + "[2025-03-04T12:23:00.000] error: " + strings.Repeat("x", 9<<20) + "\n" + tail,
		"cut at the front":    "1 NodeList=q-dy-a-1 #CPUs=1\n" + example,
		"cut in a node list":  example + "[2025-03-04T12:40:00.000] sched: Allocate JobId=42 NodeList=od-r7a-dy-8-gb-1",
		"cut in a wake":       example + "[2025-03-04T12:40:00.000] POWER: power_save: waking nodes od-r7a-dy",
		"joined to itself":    head + example + example,
	} {
		t.Run(name, func(t *testing.T) { same(t, read(t, example).Lifecycles, read(t, log).Lifecycles) })
	}
}

func TestWhatIsSkippedIsNoted(t *testing.T) {
	whole := zipped(example + strings.Repeat("[2025-03-04T13:00:00.000] error: again\n", 10000))
	cut := read(t, whole[:len(whole)-30])
	same(t, read(t, example).Lifecycles, cut.Lifecycles)
	wantNote(t, cut, "log1: the data is cut off after line")
	wantNote(t, read(t, example+"[2025-03-04T13:00:00] sched: Allocate JobId=2 NodeList=a[1-9999999] #CPUs=1\n"), "1 line whose node list can't be read")
	wantNote(t, read(t, example+"[2025-13-04T13:00:00] Node a now responding\n"), "log1: skipped 1 line about jobs or nodes")
}

func TestANodeListLongerThanTheBuffer(t *testing.T) {
	var names []string
	for i := range 20000 {
		names = append(names, fmt.Sprint(2*i))
	}
	r := read(t, "[2025-03-04T13:00:00] POWER: power_save: waking nodes n["+strings.Join(names, ",")+"]\n")
	same(t, len(names), len(r.Lifecycles))
}

func TestRefusals(t *testing.T) {
	damaged := []byte(zipped(example))
	damaged[len(damaged)-6] ^= 1
	for name, c := range map[string]struct{ log, want string }{
		"binary":                {"\x7fELF\x02\x01\x01\x00\x00\x00\x03", "not a text file"},
		"UTF-16LE with no mark": {inUTF16(example, binary.LittleEndian)[2:], "UTF-16 without a byte order mark"},
		"UTF-16BE with no mark": {inUTF16(example, binary.BigEndian)[2:], "UTF-16 without a byte order mark"},
		"prose":                 {"Dear admin,\nthe nodes are slow.\n", "not a Slurm log"},
		"slurmd":                {"[2025-03-04T12:00:00.000] slurmd version 23.11.10 started\n[2025-03-04T12:00:09.000] error: JobId=4 lost\n", "a slurmd log"},
		"slurmd's tail":         {"[2025-03-04T12:00:00.000] [41.batch] done with job\n", "a slurmd log"},
		"slurmdbd":              {"[2025-03-04T12:00:00.000] slurmdbd version 23.11.10 started\n", "a slurmdbd log"},
		"clock":                 {restamped(t, func(time.Time) string { return "[104233]" }), "LogTimeFormat=clock"},
		"no times":              {restamped(t, func(time.Time) string { return "slurmctld:" }), "no times"},
		"xz":                    {"\xfd7zXZ\x00\x00", "xzcat"},
		"damaged gzip":          {string(damaged), "gzip data is damaged"},
		"gzip's stub":           {zipped(example)[:12], "data is cut off"},
	} {
		_, err := slurmlog.Read(sources(example, c.log), slurmlog.Options{})
		if err == nil || !strings.HasPrefix(err.Error(), "log2: ") || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want an error about log2 that says %q", name, err, c.want)
		}
	}
	failing := io.MultiReader(strings.NewReader(example), iotest.ErrReader(io.ErrClosedPipe))
	if _, err := slurmlog.Read([]slurmlog.Source{{Name: "pipe", Reader: failing}}, slurmlog.Options{}); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a failed read gave %v", err)
	}
}

func TestAFileWithoutASignOfSlurmIsSkippedOnlyBesideALog(t *testing.T) {
	for name, c := range map[string]struct{ log, want string }{
		"empty":        {"", "it is empty"},
		"blank":        {zipped("\n \n"), "it is empty"},
		"just rotated": {"[2025-03-09T03:00:00.000] error: Munge decode failed: Expired credential\n", "not a Slurm log"},
		"resume's log": {"2025-03-04 12:00:00,889 - [slurm_plugin.resume:main] - INFO - ResumeProgram startup.\n", "not a Slurm log"},
	} {
		_, err := slurmlog.Read(sources(c.log, ""), slurmlog.Options{})
		if err == nil || !strings.HasPrefix(err.Error(), "log1: ") || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want an error about log1 that says %q", name, err, c.want)
		}
		r := read(t, c.log, example)
		same(t, read(t, example).Lifecycles, r.Lifecycles)
		wantNote(t, r, "log1: skipped")
	}
}

func TestAQuietLogIsNoError(t *testing.T) {
	for _, message := range []string{
		"slurmctld version 24.11.5 started on cluster c",
		"auth/jwt: auth_p_token_generate: created token for root for 1800 seconds",
		"error: slurm_receive_msg [127.0.0.1:55832]: Zero Bytes were transmitted or received",
	} {
		same(t, "", told(read(t, "[2025-03-04T12:00:00.000] "+message+"\n")))
	}
}
