//go:build moto && terraform

package packaging_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nodewake/nodewake/internal/admin/push"
	"github.com/nodewake/nodewake/internal/aws/guardstack"
	"github.com/nodewake/nodewake/internal/aws/store"
	"github.com/nodewake/nodewake/internal/cloud/admission"
	"github.com/nodewake/nodewake/internal/cloud/deployment"
	"github.com/nodewake/nodewake/internal/cloud/destroyguard"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/sim/mototest"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/policy"
)

const provider = `
provider "aws" {
  s3_use_path_style       = true
  skip_metadata_api_check = true
}
`

// serveStackEvents puts the real handler in front of moto, which would run it in Docker. It is
// the HTTP proxy too, so that a call with the account's id in its host name reaches moto as well.
func (a *account) serveStackEvents(tables *store.Store) {
	guard := &destroyguard.Guard{Stack: guardstack.New(mototest.Config(a.url), cluster), Now: time.Now}
	handler := deployment.Handler{Cluster: cluster, Store: tables, Guard: guard, Log: slog.New(slog.DiscardHandler)}
	moto, err := url.Parse(a.url)
	must(a.t, err)
	mux := http.NewServeMux()
	mux.Handle("/", httputil.NewSingleHostReverseProxy(moto))
	mux.HandleFunc("POST /2015-03-31/functions/{name}/invocations", func(w http.ResponseWriter, r *http.Request) {
		var request deployment.Request
		errRead := json.NewDecoder(r.Body).Decode(&request)
		verdict, err := handler.Invoke(r.Context(), request)
		if err != nil {
			w.Header().Set("X-Amz-Function-Error", "Unhandled")
			fmt.Fprintf(w, `{"errorMessage": %q}`, err)
			return
		}
		errWrite := json.NewEncoder(w).Encode(verdict)
		if errRead != nil || errWrite != nil || r.PathValue("name") != cluster.Function(resources.StackEvents) {
			a.t.Errorf("%s: %v, %v", r.URL, errRead, errWrite)
		}
	})
	server := httptest.NewServer(mux)
	a.t.Cleanup(server.Close)
	a.env = append(a.env, "AWS_ENDPOINT_URL="+server.URL, "HTTP_PROXY="+server.URL, "HTTPS_PROXY="+server.URL)
}

// wantPartitions does what the policies' stream sets off, and checks the partitions that are then in force.
func (a *account) wantPartitions(tables *store.Store, want string) {
	a.t.Helper()
	ctx := a.t.Context()
	pushed, err := tables.PushedPolicies(ctx)
	must(a.t, err)
	stored, err := tables.AllPartitions(ctx)
	must(a.t, err)
	submissions := admission.Submissions{Pushed: pushed, Stored: stored, Builtin: catalog.Builtin()}
	verdicts := admission.Accept(submissions, time.Now())
	for _, v := range verdicts {
		must(a.t, tables.PutPartition(ctx, v.Partition))
	}
	var got []string
	for _, p := range submissions.After(verdicts) {
		if p.Live() {
			got = append(got, fmt.Sprint(p.Name, " ", p.Policy.Pools[0].IdleTimeout, p.Rejected.Reason))
		}
	}
	if strings.Join(got, ", ") != want {
		a.t.Errorf("the partitions are %q, want %s", got, want)
	}
}

func (a *account) apply(want string) {
	a.t.Helper()
	if out := a.run("terraform apply -auto-approve"); !strings.Contains(out, want) {
		a.t.Fatalf("the apply didn't end with %q:\n%s", want, out)
	}
}

func TestTheDocumentedModuleManagesPolicies(t *testing.T) {
	a := newAccount(t, "terraform")
	a.unpackWithout("Custom::", "AWS::Lambda::EventSourceMapping")
	tables := store.New(mototest.Config(a.url), cluster)
	a.serveStackEvents(tables)
	plugins, err := filepath.Abs("../.tools/terraform/plugins")
	must(t, err)
	// With -plugin-dir, Terraform asks no registry.
	a.env = append(a.env, "CHECKPOINT_DISABLE=1", "TF_CLI_ARGS=-no-color", "TF_INPUT=0", "TF_CLI_ARGS_init=-plugin-dir="+plugins)
	module := documented(t, "deploy.md", "## Deploy with Terraform", "hcl")
	setPolicy := func(instanceType, idle string) {
		a.write("sim.json", fmt.Sprintf(`{"partition": "sim", "pools": [%q], "idle_timeout": %q} // Not a ${variable}.`, instanceType, idle))
	}
	a.write("main.tf", module+provider)
	a.write("setup.sh", "mount -a")
	setPolicy("c7a.large", "1m")

	a.run("terraform init; terraform fmt -check -diff -recursive; terraform validate")
	a.apply("0 changed, 0 destroyed")
	a.wantPartitions(tables, "big 5m0s, sim 1m0s")
	script := a.settings().Node.Setup.Object
	wantScript := func(want string) {
		t.Helper()
		if got := a.run("aws s3 cp s3://" + script.Bucket + "/" + script.Key + " -"); got != want {
			t.Errorf("%+v has %q, want %q", script, got, want)
		}
	}
	wantScript("mount -a")

	// A warm instance fetches the script at its wake, from where it was at its launch.
	a.write("setup.sh", "mount -av")
	a.run("terraform apply -auto-approve")
	wantScript("mount -av")

	setPolicy("c7a.large", "2m")
	a.apply("0 added, 1 changed, 0 destroyed")
	a.wantPartitions(tables, "big 5m0s, sim 2m0s")

	setPolicy("c7a.larg", "3m")
	if out, err := a.try("terraform apply -auto-approve"); err == nil || !strings.Contains(out, `"c7a.large"?`) {
		t.Errorf("a misspelt type gave %v, and no hint:\n%s", err, out)
	}
	a.wantPartitions(tables, "big 5m0s, sim 2m0s")

	// The next apply undoes a push.
	docs, err := policy.Read(catalog.Builtin(), policy.File{Name: "sim.json", Data: []byte(`{"partition": "sim", "pools": ["c7a.large"], "idle_timeout": "9m"}`)})
	must(t, err)
	must(t, push.Push(t.Context(), tables, docs))
	a.wantPartitions(tables, "big 5m0s, sim 9m0s")
	setPolicy("c7a.large", "2m")
	a.write("main.tf", strings.Replace(module, "big = ", "# ", 1)+provider)
	a.apply("0 added, 1 changed, 1 destroyed")
	a.wantPartitions(tables, "sim 2m0s")

	// This upgrade also leaves out the set-up script.
	a.makeNextRelease()
	a.write("main.tf", strings.NewReplacer(release, nextRelease, "big = ", "# ", "setup_script = ", "# ").Replace(module)+provider)
	untilUpdated, _, _ := strings.Cut(a.run("terraform init; terraform apply -auto-approve"), "cluster: Modifications complete")
	if strings.Contains(untilUpdated, "Destroying...") {
		t.Errorf("the old release's files went before the stack was updated:\n%s", untilUpdated)
	}
	if node := a.settings().Node; !strings.HasPrefix(node.BootPrograms[catalog.X86].Key, "next/") || node.Setup.Object.Key != "" {
		t.Errorf("after the upgrade, nodes have %+v", node)
	}
	a.wantPartitions(tables, "sim 2m0s")

	// A destroy while jobs run removes nothing. The guard imports the template's real export.
	guard := guardstack.New(mototest.Config(a.url), cluster)
	must(t, guard.Create(t.Context()))
	before := a.run("terraform state list")
	if out, err := a.try("terraform destroy -auto-approve"); err == nil || !strings.Contains(out, "ForceDestroy=true") {
		t.Fatalf("a destroy with jobs gave %v, and no advice:\n%s", err, out)
	}
	if after := a.run("terraform state list"); after != before {
		t.Errorf("of\n%s\nthe refused destroy left\n%s", before, after)
	}
	a.wantPartitions(tables, "sim 2m0s")
	must(t, guard.Delete(t.Context()))

	a.detachPolicies()
	a.run("terraform destroy -auto-approve")
	a.wantCounts(0, 0)
	if left := a.run("aws s3 ls"); left != "" {
		t.Errorf("the destroy left the bucket %s", left)
	}
}
