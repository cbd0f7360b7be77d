package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/google/go-cmp/cmp"
	"github.com/sivchari/kumo"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/nodewake/nodewake/internal/aws/store"
	"github.com/nodewake/nodewake/internal/cli"
	"github.com/nodewake/nodewake/internal/cloud/admission"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/sim/emulator"
	"github.com/nodewake/nodewake/internal/text/document"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

const poolSettings = `"max_nodes":4,"idle_timeout":"5m","purchase":"spot-then-on-demand","memory_headroom":"1G","label":"1.10","features":["fast"],
	"subnets":["subnet-0a","subnet-0b"],"launch_template":{"name":"eda"},"tags":{"code":"010","cost: centre":"? a #1","on":"no"}`

// canonicalPolicies each have a partition sim with a pool of c5.large.
func canonicalPolicies() []string {
	return []string{
		`[{"partition":"sim","pools":[{"instance_type":"c5.large"}]}]`,
		`[{"partition":"sim","pools":[{"instance_type":"c5.large","static_nodes":1,` + poolSettings + `}]}]`,
		`[{"partition":"sim","pools":[{"instance_type":"c5.large",` + poolSettings + `},{"instance_type":"m5.large",` + poolSettings + `}]}]`,
		`[{"partition":"sim","exclusive":true,"pools":[{"instance_type":"c5.large","alternatives":["r5.large"],
		"schedules":[{"days":["sat","sun"],"from":"08:00","warm_nodes":1}]}]},
	  {"partition":"other","pools":[{"instance_type":"m5.large","max_nodes":4}]}]`,
	}
}

// The second job's wait meets the sweep's target only with a static node, so --write has to edit a pool.
const twoJobs = `JobID|Partition|Submit|Elapsed|NCPUS
1|sim|2026-03-04T09:00:00|00:10:00|2
2|sim|2026-03-04T10:00:00|00:10:00|2
`

func TestEveryCommandTakesEverySpellingOfAPolicy(t *testing.T) {
	t.Chdir(t.TempDir())
	backend := kumo.NewServer()
	t.Cleanup(backend.Close)
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": backend.URL, "AWS_REGION": emulator.Region, "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ACCESS_KEY_ID": emulator.AccessKey, "AWS_SECRET_ACCESS_KEY": emulator.AccessKey,
		"AWS_PROFILE": "", "AWS_CA_BUNDLE": "", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
	} {
		t.Setenv(name, value)
	}
	want := map[string]string{}
	rapid.Check(t, func(rt *rapid.T) {
		s := speller{t: rt}
		canonical := s.oneOf("policy", canonicalPolicies()...)
		scenario := s.oneOf("scenario", "check", "sweep", "push", "raw item")
		play := func(spell func([]document.Value) (text, ext string)) string {
			session := &session{t: rt, test: t, config: emulator.Config(backend.URL), partitions: parsed(canonical).Items, spell: spell}
			scenarios()[scenario](session)
			return session.transcript.String()
		}
		if want[scenario+canonical] == "" {
			want[scenario+canonical] = play(func(partitions []document.Value) (string, string) {
				return asJSON(document.Value{Kind: document.List, Items: partitions}), ".json"
			})
		}
		got := play(func(partitions []document.Value) (string, string) {
			var respelled []document.Value
			for _, p := range partitions {
				respelled = append(respelled, s.partition(p))
			}
			text, ext := s.text(respelled)
			rt.Logf("spelled as:\n%s", text)
			if scenario != "raw item" && s.maybe("UTF-16") {
				text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text) // It fails only on invalid UTF-8.
			}
			return text, ext
		})
		if diff := cmp.Diff(want[scenario+canonical], got); diff != "" {
			rt.Fatalf("(-canonical +respelled):\n%s", diff)
		}
	})
}

func scenarios() map[string]func(*session) {
	return map[string]func(*session){
		"check": func(s *session) {
			file := s.save(s.partitions)
			s.note("policy validate --json " + file)
			s.note("policy render --json " + file)
			s.note("simulate --json --jobs - --policy " + file)
			var files []string
			for _, p := range s.partitions {
				files = append(files, s.save([]document.Value{p}))
			}
			s.note("policy render " + strings.Join(files, " "))
		},
		"sweep": func(s *session) {
			sweep := "simulate --json --jobs - --policy " + s.save(s.partitions) +
				" --sweep --idle-timeouts 1m --static-nodes 0,1 --spare-nodes 0 --warm-nodes 0 --wait-target 10s --write "
			for _, out := range []string{"out.json", "out.yaml"} {
				s.note(sweep + out)
				written, err := os.ReadFile(out)
				s.must(err)
				s.noteMeaning(string(written))
			}
		},
		"push": func(s *session) {
			s.createCluster()
			file := s.save(s.partitions)
			s.note("policy plan --json " + file)
			s.change("policy push " + file)
			s.resizeAndRollBack()
		},
		"raw item": func(s *session) {
			s.createCluster()
			text, _ := s.spell(s.partitions[:1])
			s.must(s.tables.PushPolicies(s.test.Context(), []record.PushedPolicy{{Partition: "sim", Text: text}}))
			s.accept()
			s.resizeAndRollBack()
		},
	}
}

// session runs commands on one spelling of some policies, and keeps what they print.
type session struct {
	t          *rapid.T
	test       *testing.T
	config     aws.Config
	tables     *store.Store
	partitions []document.Value
	spell      func([]document.Value) (text, ext string)
	files      int
	transcript strings.Builder
}

func (s *session) must(err error) {
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *session) save(partitions []document.Value) (name string) {
	text, ext := s.spell(partitions)
	s.files++
	name = fmt.Sprint("policy", s.files, ext)
	s.must(os.WriteFile(name, []byte(text), 0o644))
	return name
}

func (s *session) run(command string) (stdout, stderr string) {
	var out, said strings.Builder
	if status := cli.Run(s.test.Context(), strings.Fields(command), strings.NewReader(twoJobs), &out, &said); status != 0 {
		s.t.Fatalf("nodewake %s: exit status %d: %s", command, status, &said)
	}
	return out.String(), said.String()
}

var timeOfDay = regexp.MustCompile(`\d{4}-\d\d-\d\d[ T]\d\d:\d\d\S*`)

func (s *session) note(command string) {
	stdout, stderr := s.run(command)
	s.transcript.WriteString(timeOfDay.ReplaceAllString(stdout+stderr, "TIME"))
}

// noteMeaning keeps what a policy resolves to. It sorts the pools, since editing one of a glob's moves it.
func (s *session) noteMeaning(text string) {
	docs, err := policy.Read(catalog.Builtin(), policy.File{Data: []byte(text)})
	s.must(err)
	for _, doc := range docs {
		slices.SortFunc(doc.Partition.Pools, func(a, b policy.Pool) int { return strings.Compare(a.Name, b.Name) })
		s.noteResolved(doc.Partition)
	}
}

func (s *session) noteResolved(p policy.Partition) {
	resolved, err := json.MarshalIndent(p, "", " ")
	s.must(err)
	s.transcript.Write(resolved)
}

func (s *session) createCluster() {
	name := resources.Cluster(fmt.Sprint("spelled", time.Now().UnixNano()%1e12)) // All of a process's emulators share their tables.
	s.test.Setenv("NODEWAKE_CLUSTER", string(name))
	_, err := emulator.CreateTables(s.test.Context(), s.config, name)
	s.must(err)
	s.tables = store.New(s.config, name)
}

// accept is the stack's part of a change.
func (s *session) accept() {
	ctx := s.test.Context()
	stored, err := s.tables.AllPartitions(ctx)
	s.must(err)
	pushed, err := s.tables.PushedPolicies(ctx)
	s.must(err)
	for _, v := range admission.Accept(admission.Submissions{Stored: stored, Pushed: pushed, Builtin: catalog.Builtin()}, time.Now()) {
		if v.Partition.Rejected.Reason != "" {
			s.t.Fatal(v.Partition.Rejected.Reason)
		}
		s.must(s.tables.PutRevision(ctx, v.Partition, v.Revision))
		s.noteResolved(v.Partition.Policy)
	}
}

func (s *session) change(command string) {
	s.note(command + " --yes --wait 0")
	s.accept()
}

func (s *session) resizeAndRollBack() {
	s.change("resize sim c5.large --static 12")
	resized, _ := s.run("policy get sim")
	s.noteMeaning(resized)
	s.change("policy rollback sim")
	s.note("policy history sim")
	s.change("policy delete sim")
}
