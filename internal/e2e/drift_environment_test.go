//go:build e2e

package e2e

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/sim/emulator"
	"github.com/nodewake/nodewake/internal/sim/local"
)

func TestDriftFunctionsGetTheirSettingsAndRole(t *testing.T) {
	t.Parallel()
	template := templateOf(t)
	functions, err := resourcesOf[functionProps](template, "AWS::Lambda::Function")
	must(t, err)
	byName := map[string]functionProps{}
	for _, f := range functions {
		byName[f.props.FunctionName] = f.props
	}
	if len(functions) != len(resources.Functions()) {
		t.Errorf("the stack has %d functions, want %v", len(functions), resources.Functions())
	}
	for _, function := range resources.Functions() {
		props := byName[local.Cluster.Function(function)]
		if role := template.roleOf(props.Role); role != function.Role() || len(props.Environment.Variables) != 1 {
			t.Errorf("%s has role %q and variables %v, want %s and only its settings", function, role, props.Environment.Variables, function.Role())
		}
		value := props.Environment.Variables[resources.SettingsVariable]
		s, err := resources.ParseSettings(value)
		must(t, err)
		strict := json.NewDecoder(strings.NewReader(value))
		strict.DisallowUnknownFields()
		must(t, strict.Decode(new(resources.Settings)))
		if s.Cluster != local.Cluster || s.InstanceARNPrefix != emulator.InstanceARNPrefix || !strings.HasSuffix(s.QueueURL, "/"+local.Cluster.AgentQueue()) ||
			s.HostedZone == "" || s.AlarmTopic == "" || s.Node.Domain == "" || s.InstanceProfile == "" || len(s.Node.BootPrograms) == 0 {
			t.Errorf("the settings of %s don't name the stack's resources: %s", function, value)
		}
	}
}

func TestDriftFunctionsReadNoOtherVariable(t *testing.T) {
	t.Parallel()
	const ownFiles = `{{if and .Module .Module.Main}}{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}{{end}}`
	files, err := exec.Command("go", "list", "-deps", "-f", ownFiles, functionPackages).Output()
	must(t, err)
	var reads []string
	for name := range strings.Lines(string(files)) {
		file, err := parser.ParseFile(token.NewFileSet(), strings.TrimSpace(name), nil, 0)
		must(t, err)
		ast.Inspect(file, func(node ast.Node) bool {
			// A reader that is passed on as a value counts too.
			expression, _ := node.(ast.Expr)
			reader := expression
			if call, ok := node.(*ast.CallExpr); ok {
				reader = call.Fun
			}
			selector, ok := reader.(*ast.SelectorExpr)
			if ok && slices.Contains([]string{"Getenv", "LookupEnv", "Environ", "ExpandEnv"}, selector.Sel.Name) {
				reads = append(reads, types.ExprString(expression))
				return false
			}
			return true
		})
	}
	if want := []string{"os.Getenv(resources.SettingsVariable)"}; !slices.Equal(slices.Compact(reads), want) {
		t.Errorf("the functions' packages read the environment with %q, and the stack sets only what %q reads", reads, want)
	}
}
