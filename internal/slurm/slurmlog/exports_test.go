package slurmlog_test

import (
	"archive/tar"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/slurm/slurmlog"
)

const logStream = "ip-10-0-0-5.i-0123456789abcdef0.slurmctld"

// logEvent is a line as CloudWatch Logs has it.
type logEvent struct {
	Timestamp int64  `json:"timestamp"`
	Message   string `json:"message"`
	Stream    string `json:"logStreamName"`
}

func (e logEvent) at(layout string) string { return time.UnixMilli(e.Timestamp).UTC().Format(layout) }

func (e logEvent) insightsTime() string { return e.at("2006-01-02 15:04:05.000") }

func eventsOf(t testing.TB, log string) (all []logEvent) {
	for line := range strings.Lines(log) {
		stamp, _, _ := strings.Cut(line, " ")
		at, err := time.Parse("[2006-01-02T15:04:05]", stamp)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, logEvent{at.UnixMilli(), strings.TrimSuffix(line, "\n"), logStream})
	}
	return all
}

func reversed[T any](list []T) []T {
	list = slices.Clone(list)
	slices.Reverse(list)
	return list
}

func each[T, R any](list []T, convert func(T) R) (all []R) {
	for _, item := range list {
		all = append(all, convert(item))
	}
	return all
}

// asJSON escapes "<" and ">", as encoding/json does.
func asJSON[T any](value T, indent string) string {
	data, _ := json.Marshal(value) // These are strings and numbers.
	if indent != "" {
		data, _ = json.MarshalIndent(value, "", indent)
	}
	return string(data) + "\n"
}

func asCSV(header string, events []logEvent, row func(logEvent) []string) string {
	var out strings.Builder
	out.WriteString(header)
	_ = csv.NewWriter(&out).WriteAll(each(events, row)) // A builder takes everything.
	return out.String()
}

func asLines(events []logEvent, line func(logEvent) string) string {
	return strings.Join(each(events, line), "\n") + "\n"
}

func asTar(files ...string) string {
	var out strings.Builder
	w := tar.NewWriter(&out)
	for pair := range slices.Chunk(files, 2) {
		_ = w.WriteHeader(&tar.Header{Name: pair[0], Size: int64(len(pair[1]))}) // A builder takes everything.
		_, _ = w.Write([]byte(pair[1]))
	}
	_ = w.Close()
	return out.String()
}

// pages splits events in three, between two instants.
func pages(events []logEvent) (all [][]logEvent) {
	for size := len(events)/3 + 1; len(events) > 0; {
		end := min(size, len(events))
		for end < len(events) && events[end].Timestamp == events[end-1].Timestamp {
			end++
		}
		all, events = append(all, events[:end]), events[end:]
	}
	return all
}

func exports(events []logEvent) map[string]string {
	type page struct {
		Events []logEvent `json:"events"`
		Token  string     `json:"nextForwardToken"`
	}
	type pair struct {
		Field string `json:"field"`
		Value string `json:"value"`
	}
	message := func(e logEvent) string { return e.Message }
	console := func(e logEvent) []string { return []string{fmt.Sprint(e.Timestamp), e.Message} }
	insights := func(e logEvent) []string { return []string{e.insightsTime(), e.Message} }
	s3 := func(e logEvent) string { return e.at("2006-01-02T15:04:05.000Z ") + e.Message }
	joined := func(page []logEvent) logEvent {
		return logEvent{page[0].Timestamp, strings.Join(each(page, message), "\n") + "\n", logStream}
	}
	newestFirst, inChunks := reversed(events), slices.Concat(reversed(pages(events))...)
	otherStream := logEvent{events[0].Timestamp, `2025-03-04 02:00:00,889 - [slurm_plugin.clustermgtd:_maintain] - INFO - nodes: ['a', "b"]`, "clustermgtd"}
	return map[string]string{
		"console CSV":            asCSV("timestamp,message\n", events, console),
		"console CSV, resaved":   strings.ReplaceAll(asCSV("\ufeffLog of c\n\nTimestamp,Message\n", events, console), "\n", "\r\n"),
		"console CSV with CR":    strings.ReplaceAll(asCSV("timestamp,message\n", events, console), "\n", "\r"),
		"CSV without its header": asCSV("", events, console),
		"CSV, multi-line":        asCSV("timestamp,message\n", each(pages(events), joined), console),
		"CSV of a log group": asCSV("timestamp,message,logStreamName\n", append([]logEvent{otherStream}, events...),
			func(e logEvent) []string { return append(console(e), e.Stream) }),
		"Insights CSV": asCSV("@timestamp,@message\n", newestFirst, insights),
		"Insights CSV, other columns": asCSV("@logStream,@message,@timestamp\n", newestFirst,
			func(e logEvent) []string { return []string{e.Stream, e.Message, e.insightsTime()} }),
		"Insights JSON": asJSON(each(newestFirst, func(e logEvent) map[string]string {
			return map[string]string{"@timestamp": e.insightsTime(), "@message": e.Message}
		}), "    "),
		"Insights Markdown": "| @timestamp | @message |\n| --- | --- |\n" +
			asLines(newestFirst, func(e logEvent) string { return "| " + e.insightsTime() + " | " + e.Message + " |" }),
		"get-query-results": asJSON(map[string][][]pair{"results": each(newestFirst, func(e logEvent) []pair {
			return []pair{{"@timestamp", e.insightsTime()}, {"@message", e.Message}, {"@ptr", "CmQKKQ=="}}
		})}, "    "),
		"get-query-results as text": "Complete\n" + asLines(newestFirst, func(e logEvent) string {
			return "RESULTS\t@timestamp\t" + e.insightsTime() + "\nRESULTS\t@message\t" + e.Message
		}),
		"get-log-events":             asJSON(page{events, "f/1"}, "    "),
		"get-log-events on one line": zipped(asJSON(page{events, "f/1"}, "")),
		"pages, the last one first":  strings.Join(each(reversed(pages(events)), func(p []logEvent) string { return asJSON(page{p, "f/1"}, " ") }), ""),
		"a query of messages":        asJSON(each(events, message), " "),
		"JSON lines":                 asLines(events, func(e logEvent) string { return asJSON(e, "") }),
		"get-cluster-log-events": asJSON(map[string][]map[string]string{"events": each(events, func(e logEvent) map[string]string {
			return map[string]string{"message": e.Message, "timestamp": e.at("2006-01-02T15:04:05.000Z")}
		})}, "  "),
		"get-log-events as text": "b/1\tf/1\n" + asLines(events, func(e logEvent) string {
			return fmt.Sprintf("EVENTS\t%d\t%s\t%d", e.Timestamp+4000, e.Message, e.Timestamp)
		}),
		"filter-log-events as text": asLines(events, func(e logEvent) string {
			return fmt.Sprintf("EVENTS\t3953\t%d\t%s\t%s\t%d", e.Timestamp+4000, e.Stream, e.Message, e.Timestamp)
		}),
		"a query of messages as text": strings.Join(each(events, message), "\t") + "\n",
		"tail":                        asLines(events, func(e logEvent) string { return e.at("2006-01-02T15:04:05.000000-07:00 ") + e.Stream + " " + e.Message }),
		"tail, short":                 asLines(events, func(e logEvent) string { return e.at("2006-01-02T15:04:05 ") + e.Message }),
		"S3":                          zipped(asLines(inChunks, s3)),
		"export-cluster-logs": zipped(asTar("c-logs/cloudwatch-logs/ip-10-0-0-9.i-0abc.slurmd", "[2025-03-04T12:00:00.000] slurmd version 23.11.10 started\n",
			"c-logs/cloudwatch-logs/"+logStream, asLines(inChunks, s3), "c-logs/c-cfn-events", "[[]]")),
		"plain, newest first": asLines(newestFirst, message),
		"plain, in chunks":    asLines(inChunks, message),
	}
}

func realLogs(t *testing.T) (all []story) {
	for _, name := range []string{"local", "local-24.11", "local-26.05"} {
		log, err := os.ReadFile("testdata/" + name + ".log")
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, story{name: name, log: string(log)})
	}
	return all
}

func TestExportsGiveWhatThePlainLogGives(t *testing.T) {
	awkward := story{name: "awkward", log: example + "[2025-03-04T13:00:00.000] POWER: power_save: waking nodes n[1,3]\n" +
		`[2025-03-04T13:00:09.000] update_node: node n1 reason set to: disk "a", 'b' > 90% \ full` + "\n" +
		"[2025-03-04T13:00:09.000] update_node: node n1 state set to DOWN\n"}
	for _, s := range slices.Concat(stories(t), realLogs(t), []story{awkward}) {
		want := read(t, s.log)
		for format, export := range exports(eventsOf(t, s.log)) {
			t.Run(s.name+"/"+format, func(t *testing.T) {
				got := read(t, export)
				if strings.HasPrefix(format, "plain") {
					got.FileNotes = nil // These say that the lines were sorted.
				}
				same(t, want, got)
			})
		}
	}
}

func TestTheOrderOfAnExportDoesNotMatter(t *testing.T) {
	for _, s := range realLogs(t) {
		want, events := read(t, s.log), eventsOf(t, s.log)
		for seed := range uint64(20) {
			rand.New(rand.NewPCG(seed, 0)).Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
			same(t, want, read(t, asJSON(events, "")))
		}
	}
}

func TestAnExportThroughTheRepeatedHour(t *testing.T) {
	log := start(1, "2024-11-03T01:58:00", "2024-11-03T01:00:50", "2024-11-03T01:01:00") +
		start(2, "2024-11-03T01:59:00", "2024-11-03T02:00:50", "2024-11-03T02:01:00")
	for format, export := range exports(eventsOf(t, log)) {
		if !strings.HasPrefix(format, "Insights") && !strings.HasPrefix(format, "get-") {
			continue
		}
		t.Run(format, func(t *testing.T) {
			same(t, "q-dy-a-1 job=1 started 180\nq-dy-a-2 job=2 started 120\n", told(readIn(t, zoneOf(t, "America/New_York"), export)))
			wantNote(t, read(t, export), "--timezone")
		})
	}
}

func TestMessagesWithoutATimeTakeTheExports(t *testing.T) {
	events := each(eventsOf(t, example), func(e logEvent) logEvent {
		_, e.Message, _ = strings.Cut(e.Message, " ")
		return e
	})
	all := exports(events)
	for _, format := range []string{"console CSV", "Insights CSV", "Insights JSON", "get-query-results", "get-log-events", "get-cluster-log-events", "S3"} {
		t.Run(format, func(t *testing.T) { same(t, read(t, example).Lifecycles, read(t, all[format]).Lifecycles) })
	}
}

func TestSyslogInAnExport(t *testing.T) {
	events := each(eventsOf(t, example), func(e logEvent) logEvent {
		_, message, _ := strings.Cut(e.Message, " ")
		e.Message = e.at(time.StampMilli) + " head slurmctld[8]: " + message
		return e
	})
	all := exports(events)
	for _, format := range []string{"console CSV", "Insights JSON", "get-log-events as text", "tail", "S3"} {
		t.Run(format, func(t *testing.T) { same(t, read(t, example).Lifecycles, read(t, all[format]).Lifecycles) })
	}
}

func TestDamagedExports(t *testing.T) {
	const wake = "[2025-03-04T12:22:26.001] POWER: power_save: waking nodes n[1,3]"
	for want, export := range map[string]string{
		"line 2: the CSV is damaged":       "timestamp,message\n1,\"" + wake,
		"line 2: it has 3 cells":           "timestamp,message\n1," + wake + "\n",
		"line 2: it has 2 cells":           "1," + wake + "\n2," + example,
		"JSON is damaged after message 1":  `["` + wake + `",]`,
		"line 1: Slurm's line is inside":   `   "message": "` + wake + "\",\n",
		"line 2: Slurm's line is inside":   "events:\n- message: '" + wake + "'\n",
		"an export without messages":       `{"events": [], "nextForwardToken": "f/1"}`,
		`no file with "slurmctld"`:         asTar("c-logs/slurmd", example),
		"slurmctld.gz: its gzip header is": asTar("slurmctld.gz", "\x1f\x8bnot gzip at all"),
	} {
		if _, err := slurmlog.Read(sources(export), slurmlog.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error that says %q", err, want)
		}
	}
	whole := exports(eventsOf(t, example))["get-log-events"]
	cut := read(t, whole[:strings.Index(whole, "suspending")])
	same(t, told(read(t, example)), told(cut))
	wantNote(t, cut, "cut off after line 9")
}

func TestANameNeverTakesInStrayCharacters(t *testing.T) {
	for _, stray := range []string{`"`, `"},`, `\n`, "'"} {
		r := read(t, "[2025-03-04T12:22:26.001] POWER: power_save: waking nodes n1"+stray+"\n")
		same(t, "", told(r))
		wantNote(t, r, "1 line whose node list can't be read")
	}
}

func TestATabInAReasonIsKept(t *testing.T) {
	r := read(t, "[2025-03-04T12:00:00] powering up node n1\n[2025-03-04T12:00:09] update_node: node n1 reason set to: a\tb\n"+
		"[2025-03-04T12:00:09] update_node: node n1 state set to DOWN\n")
	same(t, "n1 job= failed: a b\n", told(r))
}
