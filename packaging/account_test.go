//go:build moto

package packaging_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/sim/mototest"
)

// The names that the docs' commands have.
const (
	cluster     = resources.Cluster("eda")
	release     = "nodewake_1.2.3_stack"
	nextRelease = "nodewake_1.3.0_stack"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(content)
}

// documented joins the blocks of code in a language between a page's heading and the next.
func documented(t *testing.T, page, heading, language string) string {
	t.Helper()
	_, section, _ := strings.Cut(read(t, "../docs", page), "\n"+heading+"\n")
	section, _, _ = strings.Cut(section, "\n##")
	block := regexp.MustCompile("(?ms)^( *)```" + language + `\b[^\n]*\n(.*?)^ *` + "```")
	var code strings.Builder
	for _, match := range block.FindAllStringSubmatch(section, -1) {
		indent, lines := match[1], match[2] // A block in a list is indented.
		for line := range strings.Lines(lines) {
			code.WriteString(strings.TrimPrefix(line, indent))
		}
	}
	if code.Len() == 0 {
		t.Fatalf("%s has no %s under %q", page, language, heading)
	}
	return code.String()
}

// An account is moto, and a user's folder that has only the release.
type account struct {
	t        *testing.T
	url, dir string
	env      []string
}

// newAccount gives the user only the named programs, so neither Go nor Node.
func newAccount(t *testing.T, programs ...string) *account {
	t.Helper()
	// moto finds the bucket in a template's URL only under the name localhost.
	a := &account{t: t, url: strings.Replace(mototest.Start(t), "127.0.0.1", "localhost", 1), dir: t.TempDir()}
	bin := t.TempDir()
	link := func(program string) {
		path, err := exec.LookPath(program)
		if err != nil {
			t.Fatalf("%v; scripts/install-tools.sh installs what the tests need", err)
		}
		must(t, os.Symlink(path, filepath.Join(bin, filepath.Base(path))))
	}
	link("tar")
	link("gzip")
	for _, name := range append(programs, "aws") {
		// Only .tools' own: an older AWS CLI would ignore AWS_ENDPOINT_URL.
		path, err := filepath.Abs("../.tools/bin/" + name)
		must(t, err)
		link(path)
	}
	a.env = []string{
		"PATH=" + bin, "HOME=" + t.TempDir(), "AWS_ENDPOINT_URL=" + a.url, "AWS_EC2_METADATA_DISABLED=true",
		"AWS_ACCESS_KEY_ID=testing", "AWS_SECRET_ACCESS_KEY=testing", "AWS_REGION=us-east-1", "AWS_DEFAULT_REGION=us-east-1",
	}
	build := exec.Command("./release.sh", a.dir, "stack")
	build.Env = append(build.Environ(), "VERSION=v1.2.3")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("release.sh: %v\n%s", err, out)
	}
	a.run(`aws iam create-role --role-name slurm-head-node --assume-role-policy-document '{}'`)
	return a
}

func (a *account) try(script string) (string, error) {
	cmd := exec.CommandContext(a.t.Context(), "/bin/sh", "-ec", script)
	cmd.Dir, cmd.Env = a.dir, a.env
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (a *account) run(script string) string {
	a.t.Helper()
	out, err := a.try(script)
	if err != nil {
		a.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return out
}

func (a *account) write(name, content string) {
	a.t.Helper()
	must(a.t, os.WriteFile(filepath.Join(a.dir, name), []byte(content), 0o644))
}

// unpackWithout takes out of the template the types of resource for which moto would run a function in Docker.
func (a *account) unpackWithout(types ...string) {
	a.t.Helper()
	a.run("tar xf " + release + ".tar.gz")
	var (
		template map[string]json.RawMessage
		all      map[string]json.RawMessage
	)
	must(a.t, json.Unmarshal([]byte(read(a.t, a.dir, release, "template.json")), &template))
	must(a.t, json.Unmarshal(template["Resources"], &all))
	maps.DeleteFunc(all, func(_ string, declared json.RawMessage) bool {
		var resource struct{ Type string }
		must(a.t, json.Unmarshal(declared, &resource))
		return slices.ContainsFunc(types, func(prefix string) bool { return strings.HasPrefix(resource.Type, prefix) })
	})
	template["Resources"], _ = json.Marshal(all) // They were decoded from JSON.
	encoded, _ := json.Marshal(template)
	a.write(release+"/template.json", string(encoded))
}

// makeNextRelease copies the unpacked release with a new name for each file, as new programs would have.
func (a *account) makeNextRelease() {
	a.t.Helper()
	next := filepath.Join(a.dir, nextRelease)
	must(a.t, os.CopyFS(next, os.DirFS(filepath.Join(a.dir, release))))
	must(a.t, os.Rename(filepath.Join(next, "files/nodewake"), filepath.Join(next, "files/next")))
	keys := regexp.MustCompile(`nodewake/([0-9a-f]{64})`)
	a.write(nextRelease+"/template.json", keys.ReplaceAllString(read(a.t, next, "template.json"), "next/$1"))
}

// settings are the functions', as CloudFormation resolved them.
func (a *account) settings() resources.Settings {
	a.t.Helper()
	settings, err := resources.ParseSettings(a.run("aws lambda get-function-configuration --output text --function-name " +
		cluster.Function(resources.Sweeper) + " --query Environment.Variables." + resources.SettingsVariable))
	must(a.t, err)
	return settings
}

// detachPolicies has to come before a removal, because moto can't delete a stack's
// managed policies, nor a role that has one. It lists the roles that had any.
func (a *account) detachPolicies() string {
	a.t.Helper()
	return a.run(`aws iam get-account-authorization-details --filter Role --output text \
		--query "RoleDetailList[?AttachedManagedPolicies].[RoleName, join(' ', AttachedManagedPolicies[].PolicyArn)]" |
		while read -r role policies; do
			for policy in $policies; do aws iam detach-role-policy --role-name "$role" --policy-arn "$policy"; done
			echo "$role"
		done`)
}

func (a *account) wantCounts(tables, functions int) {
	a.t.Helper()
	got := a.run(`echo $(aws dynamodb list-tables --query 'length(TableNames)') $(aws lambda list-functions --query 'length(Functions)')`)
	if want := fmt.Sprintln(tables, functions); got != want {
		a.t.Errorf("the numbers of tables and functions are %q, want %q", got, want)
	}
}
