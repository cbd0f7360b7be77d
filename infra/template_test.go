//go:build cdk

package infra_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-cdk-go/awscdk/v2/assertions"
	"github.com/aws/jsii-runtime-go"
	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/infra"
	"github.com/nodewake/nodewake/internal/schema/resources"
)

func TestMain(m *testing.M) {
	defer jsii.Close()
	m.Run()
}

func newApp(t *testing.T) awscdk.App {
	t.Helper()
	return awscdk.NewApp(&awscdk.AppProps{Outdir: jsii.String(t.TempDir())})
}

// prebuilt stands in for the compiled programs, which take minutes to build.
func prebuilt(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	for _, f := range resources.Functions() {
		if err := os.Mkdir(filepath.Join(dir, string(f)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, string(f), "bootstrap"), []byte(f), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	for _, arch := range []string{"x86_64", "arm64"} {
		if err := os.WriteFile(filepath.Join(dir, "nodewake-boot-"+arch), []byte(arch), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// example is the documented example, read from where its relative paths hold.
func example(t *testing.T) infra.Props {
	t.Helper()
	t.Chdir("..")
	context, err := os.ReadFile("examples/stack/cdk.context.json")
	if err != nil {
		t.Fatal(err)
	}
	props, err := fromContext(t, string(context))
	if err != nil {
		t.Fatal(err)
	}
	return props
}

// template is a synthesized stack.
type template struct {
	Resources map[string]struct {
		Type           string
		DeletionPolicy string
		DependsOn      []string
		Metadata       struct {
			Role resources.Role `json:"nodewake:role"`
		}
		Properties json.RawMessage
	}
	Outputs map[string]struct{ Value text }
}

func newStack(t *testing.T, app awscdk.App, props infra.Props) awscdk.Stack {
	t.Helper()
	props.ProgramsDir = prebuilt(t)
	stack, err := infra.NewStack(app, props)
	if err != nil {
		t.Fatal(err)
	}
	return stack
}

func synthesize(t *testing.T, props infra.Props) template {
	t.Helper()
	return templateOf(t, newStack(t, newApp(t), props))
}

func templateOf(t *testing.T, stack awscdk.Stack) template {
	t.Helper()
	encoded, err := json.Marshal(assertions.Template_FromStack(stack, nil).ToJSON())
	if err != nil {
		t.Fatal(err)
	}
	return decode[template](t, encoded)
}

func decode[T any](t *testing.T, encoded []byte) T {
	t.Helper()
	var v T
	if err := json.Unmarshal(encoded, &v); err != nil {
		t.Fatalf("%v in %s", err, encoded)
	}
	return v
}

// all returns the properties of the resources of one type, by short id.
func all[T any](t *testing.T, tpl template, resourceType string) map[string]T {
	t.Helper()
	found := map[string]T{}
	for id, r := range tpl.Resources {
		if r.Type == resourceType {
			found[short(id)] = decode[T](t, r.Properties)
		}
	}
	return found
}

func same[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// short is a logical id without the construct's id before it and the hash after it.
func short(id string) string {
	return regexp.MustCompile(`^Cluster|[0-9A-F]{8}$`).ReplaceAllString(id, "")
}

// functionID is the short id of the scope that holds a function and its logs.
func functionID(f resources.Function) string {
	return "Functions" + strings.ReplaceAll(string(f), "-", "")
}

func functionARN(f resources.Function) text { return text("<" + functionID(f) + "Function.Arn>") }

const assets = "<assets>"

// text is a template's string, with each reference written as <short id> or <short id.attribute>.
type text string

func (s *text) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(s)) == nil {
		return nil
	}
	var call struct {
		Ref    string
		Sub    string             `json:"Fn::Sub"`
		GetAtt [2]string          `json:"Fn::GetAtt"`
		Join   [2]json.RawMessage `json:"Fn::Join"`
	}
	if err := json.Unmarshal(data, &call); err != nil {
		return err
	}
	switch {
	case call.Ref != "":
		*s = text("<" + short(call.Ref) + ">")
	case call.Sub != "":
		// Only the name of the bucket that holds the assets is made this way.
		*s = assets
	case call.GetAtt[0] != "":
		*s = text("<" + short(call.GetAtt[0]) + "." + call.GetAtt[1] + ">")
	default:
		// The CDK joins with an empty separator.
		var parts texts
		if err := json.Unmarshal(call.Join[1], &parts); err != nil {
			return err
		}
		*s = text(strings.Join(parts, ""))
	}
	return nil
}

// texts is a list, which IAM lets a template write as its only element.
type texts []string

func (l *texts) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		data = []byte("[" + string(data) + "]")
	}
	var list []text
	if err := json.Unmarshal(data, &list); err != nil {
		return err
	}
	for _, s := range list {
		*l = append(*l, string(s))
	}
	return nil
}
