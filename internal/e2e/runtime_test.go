//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/aws/store"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/sim/emulator"
	"github.com/nodewake/nodewake/internal/sim/local"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

const (
	samplesDir                        = "../../events/samples"
	sampleNode     lifecycle.NodeName = "sim-r7a-medium-1"
	sampleInstance                    = "i-0a1b2c3d4e5f60718"
	// bystander lets a cluster start before the samples' partition exists.
	bystander = `{"partition": "other", "pools": ["c7a.large"]}`
)

// sample reads a sample event, with the local cluster's name and account in it.
func sample(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(samplesDir, name))
	must(t, err)
	return strings.NewReplacer("prod", string(local.Cluster), "123456789012", emulator.Account).Replace(string(data))
}

// sentNow moves all of an event's times, so that it was sent this second.
func sentNow(t testing.TB, event string) string {
	var envelope struct{ Time time.Time }
	must(t, json.Unmarshal([]byte(event), &envelope))
	if envelope.Time.IsZero() {
		return event
	}
	shift := time.Since(envelope.Time).Truncate(time.Second)
	return regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z`).ReplaceAllStringFunc(event, func(text string) string {
		at, err := time.Parse(time.RFC3339, text)
		must(t, err)
		return at.Add(shift).Format(time.RFC3339Nano)
	})
}

// sampleRun is a cluster in which only the built functions act.
type sampleRun struct {
	*cluster
	sandboxes map[resources.Function]*sandbox
	store     *store.Store
	instance  lifecycle.InstanceID
	played    []string
}

func newSampleRun(c *cluster, programs string) *sampleRun {
	must(c.t, local.Dir(c.dir).Inject(c.t.Context(), local.Fault{Kind: local.DropEvents, Drop: resources.Functions()}))
	c.fault("boot-hang")
	r := &sampleRun{cluster: c, sandboxes: map[resources.Function]*sandbox{}}
	r.store = store.New(emulator.Config(c.run("printenv", "AWS_ENDPOINT_URL")), local.Cluster)
	for _, function := range resources.Functions() {
		r.sandboxes[function] = c.startSandbox(programs, function)
	}
	return r
}

// play requires that a sample, and nothing before it, has an effect.
func (r *sampleRun) play(name, effect string, shows func() bool, oldNew ...string) {
	r.t.Helper()
	if shows() {
		r.t.Fatalf("before %s, already %s", name, effect)
	}
	event := strings.NewReplacer(append(oldNew, sampleInstance, string(r.instance))...).Replace(sentNow(r.t, sample(r.t, name)))
	s := r.sandboxes[sampleTargets()[name]]
	if result := s.invoke(event); result.kind != "response" || !shows() {
		r.t.Fatalf("%s gave %+v, want a response after which %s; the log holds:\n%s", name, result, effect, r.read(filepath.Base(s.log)))
	}
	r.played = append(r.played, name)
}

func (r *sampleRun) wake() record.Wake {
	nodes, err := r.store.Nodes(r.t.Context(), []lifecycle.NodeName{sampleNode})
	must(r.t, err)
	if len(nodes) == 0 {
		return record.Wake{}
	}
	return nodes[0].Wake
}

func (r *sampleRun) instanceRecord() record.Instance {
	instance, err := r.store.Instance(r.t.Context(), r.instance)
	must(r.t, err)
	return instance
}

// playAll takes one node from its partition's deploy to the loss of its instance.
func (r *sampleRun) playAll() {
	r.playDeploy()
	r.play("policy-stream.json", "the policy is in force", func() bool {
		partitions, err := r.store.Partitions(r.t.Context(), []string{"sim"})
		must(r.t, err)
		return len(partitions) == 1 && partitions[0].Digest != ""
	})
	r.play("nodes-changed.json", "the node has EC2's one instance", func() bool {
		instances := r.instances()
		r.instance = r.wake().InstanceID
		return len(instances) == 1 && instances[0].ID == r.instance
	})
	r.play("ec2-state-change.json", "the instance has its running time", func() bool { return !r.instanceRecord().RunningAt.IsZero() })

	booted := record.BootReport{Instance: r.instance, KernelStartedAt: time.Now().UTC().Truncate(time.Second)}
	must(r.t, r.store.Reports(emulator.InstanceARNPrefix).PutBootReport(r.t.Context(), booted, time.Now()))
	r.play("report-stream.json", "the wake has the report's time", func() bool { return r.wake().KernelStartedAt.Equal(booted.KernelStartedAt) })
	r.play("snapshot.json", "the node has registered", func() bool { return !r.wake().RegisteredAt.IsZero() })
	r.play("rebalance.json", "the instance is at risk", func() bool { return !r.instanceRecord().RebalanceAt.IsZero() })
	r.play("spot-warning.json", "the instance is in trouble", func() bool { return r.instanceRecord().Notice == record.SpotWarning })

	// No function gets the agent's reports here, so the ping is lost. The rest of the checks still run.
	if result := r.sandboxes[resources.Doctor].invoke(`{"wait_s": 0.1}`); result.kind != "response" || !strings.Contains(result.body, `{"check":"subnets","status":"ok"`) {
		r.t.Errorf("the doctor function gave %+v, want its findings", result)
	}

	r.fault("terminate", string(sampleNode))
	r.play("schedule.json", "the instance is known to be going", func() bool { return r.instanceRecord().State.Going() })
}

func (r *sampleRun) playDeploy() {
	answers := make(chan string, 1)
	cloudFormation := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body) // A short body fails the check below.
		answers <- request.Method + " " + string(body)
	}))
	defer cloudFormation.Close()
	r.play("stack-create.json", "the policy is pushed", func() bool {
		pushed, err := r.store.PushedPolicies(r.t.Context())
		must(r.t, err)
		return slices.ContainsFunc(pushed, func(p record.PushedPolicy) bool { return p.Partition == "sim" })
	}, "https://cloudformation-responses.example", cloudFormation.URL)
	answer := receive(r.sandboxes[resources.StackEvents], answers, "answer CloudFormation")
	if !strings.HasPrefix(answer, "PUT ") || !strings.Contains(answer, `"Status":"SUCCESS"`) {
		r.t.Errorf("CloudFormation got %s, want a PUT of a success", answer)
	}
}

func TestBuiltFunctions(t *testing.T) {
	t.Parallel()
	programs := buildFunctions(t)
	c := newCluster(t).up(bystander)

	r := newSampleRun(c, programs)
	r.playAll()
	for name := range sampleTargets() {
		if !slices.Contains(r.played, name) {
			t.Errorf("%s wasn't played", name)
		}
	}

	// Lambda turns only the lines of a function's output into metrics.
	if log := c.read(filepath.Base(r.sandboxes[resources.SlurmEvents].log)); !regexp.MustCompile(`(?m)^\{"OnTimeStarts":1,"_aws":.*\}$`).MatchString(log) {
		t.Errorf("the node's start gave no metric; the function wrote:\n%s", log)
	}

	// Lambda retries, and then keeps, only an event whose failure it is told of.
	later := strings.Replace(sample(t, "nodes-changed.json"), fmt.Sprint(`"version": `, events.Version), `"version": 99`, 1)
	if result := r.sandboxes[resources.SlurmEvents].invoke(later); result.kind != "error" || !strings.Contains(result.body, "version 99") {
		t.Errorf("an event of a later release gave %+v, want an error that names its version", result)
	}

	for _, function := range resources.Functions() {
		for _, settings := range []string{"", `{"cluster": "local"}`} {
			stdout, stderr, exit := c.try("env", resources.SettingsVariable+"="+settings, filepath.Join(programs, string(function)))
			if exit != 1 || !strings.Contains(stdout+stderr, resources.SettingsVariable) {
				t.Errorf("%s with settings %q: exit status %d and %q, want 1 and the variable's name", function, settings, exit, stdout+stderr)
			}
		}
	}
}

// BenchmarkFunctions measures each built function's time from exec to its first
// request for an event, and its peak memory after its events about one node.
func BenchmarkFunctions(b *testing.B) {
	programs := buildFunctions(b)
	r := newSampleRun(newCluster(b).up(bystander), programs)
	r.playAll()
	for _, function := range resources.Functions() {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.sandboxes[function].pid))
		must(b, err)
		kB, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s+(\d+)`).FindSubmatch(status)[1]), 64)
		must(b, err)
		b.ReportMetric(kB/1024, string(function)+"-peak-MB")

		times := make([]float64, 21)
		for i := range times {
			s := r.startSandbox(programs, function)
			s.stop()
			times[i] = float64(s.startedIn.Microseconds()) / 1000
		}
		b.ReportMetric(median(times), string(function)+"-ready-median-ms")
		b.ReportMetric(slices.Max(times), string(function)+"-ready-worst-ms")
	}
	b.ReportMetric(0, "ns/op")
}
