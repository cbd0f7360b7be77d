//go:build cdk

package infra_test

import (
	"archive/zip"
	"encoding/json"
	"io/fs"
	"maps"
	"math/bits"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/jsii-runtime-go"

	"github.com/nodewake/nodewake/infra"
	"github.com/nodewake/nodewake/infra/internal/standin"
	"github.com/nodewake/nodewake/internal/schema/resources"
)

func writeRelease(t *testing.T) (dir string) {
	t.Helper()
	dir = t.TempDir()
	if err := (infra.Release{Version: "v1.2.3", ProgramsDir: prebuilt(t)}).Write(dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

func readFile(t *testing.T, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func releaseTemplate(t *testing.T) openTemplate {
	t.Helper()
	return decode[openTemplate](t, readFile(t, writeRelease(t), "template.json"))
}

// A choice is the same thing said in the template's parameters and in the CDK's settings.
type choice struct{ parameters, settings values }

func leastChoice() choice {
	return choice{
		values{"Bucket": "releases", "Cluster": "eda", "Vpc": "vpc-0000000a", "Subnets": "subnet-0000000a", "SecurityGroups": "sg-0000000a"},
		values{"cluster": "eda", "vpc": "vpc-0000000a", "subnets": "subnet-0000000a", "security_groups": "sg-0000000a"},
	}
}

func (c choice) and(more ...choice) choice {
	for _, m := range more {
		c = choice{c.parameters.with(m.parameters), c.settings.with(m.settings)}
	}
	return c
}

func both(parameter, setting, value string) choice {
	return choice{values{parameter: value}, values{setting: value}}
}

const (
	siteKey    = "arn:aws:kms:us-east-1:111122223333:key/"
	siteIAM    = "arn:aws:iam::111122223333:"
	siteSecret = "arn:aws:secretsmanager:us-east-1:111122223333:secret:hpc/munge-AbC123"
	siteTopic  = "arn:aws:sns:us-east-1:111122223333:alarms"
)

// compatibleChoices can all be made at once.
func compatibleChoices() []choice {
	secret := both("MungeSecret", "munge_secret", siteSecret)
	return []choice{
		both("Subnets", "subnets", "subnet-0123456789abcdef0,subnet-0123456789abcdef1,subnet-0000000c"),
		both("SecurityGroups", "security_groups", "sg-0000000a,sg-0000000b"),
		both("HeadNode", "head_node", "head.example.com:6817"),
		both("HeadNodeRole", "head_node_role", "slurm-head-node"),
		both("Domain", "domain", "hpc.example.internal"),
		both("ImageX86", "image_x86_64", "ami-0000000a"),
		both("ImageArm64", "image_arm64", "ami-0000000b"),
		both("ImageKmsKeys", "image_kms_keys", siteKey+"a,"+siteKey+"b"),
		both("ImageParameter", "image_parameters", "/images/rocky9"),
		both("SlurmConf", "slurm_conf", "/shared/slurm.conf"),
		both("SlurmPrefix", "slurm_prefix", "/opt/slurm"),
		{values{"ControllerTimeoutSeconds": "600"}, values{"controller_timeout": "10m"}},
		{values{"SetupScriptKey": "nodes/setup.sh"}, values{"setup_script": "s3://releases/nodes/setup.sh"}},
		both("SetupScriptPrefix", "setup_script_prefixes", "s3://scripts/nodes/"),
		{values{"SetupTimeoutSeconds": "90"}, values{"setup_timeout": "90s"}},
		secret,
		secret.and(both("MungeKmsKey", "munge_kms_key", siteKey+"c")),
		secret.and(both("MungeEndpointOnly", "munge_endpoint_only", "true")),
		both("JobRole", "job_role", siteIAM+"role/jobs"),
		both("NodeManagedPolicies", "node_managed_policies", siteIAM+"policy/a,"+siteIAM+"policy/b"),
		both("NodeRoles", "node_roles", siteIAM+"role/a,"+siteIAM+"role/hpc/b"),
		both("AlarmEmail", "alarm_email", "hpc@example.com"),
		both("AlarmHourlyUsd", "alarm_hourly_usd", "12.5"),
		both("HistoryDays", "history_days", "3650"),
		both("FunctionMemory", "function_memory", "1769"),
		both("ForceDestroy", "force_destroy", "true"),
	}
}

func fullChoice() choice { return leastChoice().and(compatibleChoices()...) }

// otherChoices each rule out some of the compatible ones.
func otherChoices() []choice {
	return []choice{
		both("Names", "names", "ec2").and(
			choice{values{"ControllerTimeoutSeconds": "never"}, values{"controller_timeout": "never"}},
			choice{values{"SetupScriptPath": "/opt/setup.sh"}, values{"setup_script": "image:/opt/setup.sh"}}),
		both("AlarmTopic", "alarm_topic", siteTopic).and(
			choice{values{"SetupScriptBucket": "site", "SetupScriptKey": "setup.sh"}, values{"setup_script": "s3://site/setup.sh"}}),
		both("Dashboard", "dashboard", "false"),
	}
}

// halves splits choices by each bit of their index. So for any two, some half has the first and not the second.
func halves(choices []choice) (all []choice) {
	for bit := range bits.Len(uint(len(choices) - 1)) {
		pair := [2]choice{leastChoice(), leastChoice()}
		for i, c := range choices {
			pair[i>>bit&1] = pair[i>>bit&1].and(c)
		}
		all = append(all, pair[:]...)
	}
	return all
}

func (c choice) props(t *testing.T) (infra.Props, error) {
	t.Helper()
	context, _ := json.Marshal(c.settings) // Strings always encode.
	return fromContext(t, string(context))
}

// templateFile synthesizes the construct, with its assets where the release has them.
func (c choice) templateFile(t *testing.T) string {
	t.Helper()
	props, err := c.props(t)
	if err != nil {
		t.Fatal(err)
	}
	app := awscdk.NewApp(&awscdk.AppProps{
		Outdir: jsii.String(t.TempDir()),
		DefaultStackSynthesizer: awscdk.NewDefaultStackSynthesizer(&awscdk.DefaultStackSynthesizerProps{
			FileAssetsBucketName: jsii.String(c.parameters["Bucket"]), BucketPrefix: jsii.String("nodewake/"),
		}),
	})
	stack := newStack(t, app, props)
	return filepath.Join(*app.Synth(nil).Directory(), *stack.TemplateFile())
}

// outcome is what a deploy makes, without what can't matter: the stack's name
// in logical ids, the way a dependency is declared, and the spelling of JSON documents.
func (d deploy) outcome(t *testing.T) any {
	t.Helper()
	made := d.present(d.Resources)
	for _, r := range made {
		resource := r.(map[string]any)
		after, _ := resource["DependsOn"].([]any)
		if metadata, ok := resource["Metadata"].(map[string]any); ok {
			optional, _ := metadata[standin.WaitsFor].([]any)
			after = append(after, optional...)
			if delete(metadata, standin.WaitsFor); len(metadata) == 0 {
				delete(resource, "Metadata")
			}
		}
		var ids []string
		for _, id := range after {
			if id != "" {
				ids = append(ids, strings.Trim(id.(string), "<>"))
			}
		}
		resource["DependsOn"] = slices.Sorted(slices.Values(ids))
	}
	encoded, _ := json.Marshal(map[string]any{"Resources": made, "Outputs": d.present(d.Outputs)}) // It was decoded from JSON.
	encoded = regexp.MustCompile(`nodewake(anycluster|eda)(Cluster\w+?)([0-9A-F]{8}){1,2}\b`).ReplaceAll(encoded, []byte("$2"))
	encoded = regexp.MustCompile(`(ClusterBus\w+\\u003e)\.Name`).ReplaceAll(encoded, []byte("$1"))
	return normalized(t, "", decode[any](t, encoded))
}

func normalized(t *testing.T, key string, v any) any {
	switch v := v.(type) {
	case map[string]any:
		for key := range v {
			v[key] = normalized(t, key, v[key])
		}
	case []any:
		if key == "Resource" && len(v) == 1 {
			return v[0]
		}
		for i := range v {
			v[i] = normalized(t, "", v[i])
		}
	case string:
		switch key {
		case resources.SettingsVariable:
			settings, err := resources.ParseSettings(v)
			if err != nil {
				t.Fatal(err)
			}
			encoded, _ := json.Marshal(settings) // It was decoded from JSON.
			return decode[any](t, encoded)
		case resources.DeploymentProperty:
			return decode[resources.Deployment](t, []byte(v))
		}
	}
	return v
}

func TestTheReleasesTemplateMakesWhatTheConstructDoes(t *testing.T) {
	release := releaseTemplate(t)
	untried := maps.Clone(release.Parameters)
	for _, c := range slices.Concat([]choice{leastChoice(), fullChoice()}, halves(compatibleChoices()), otherChoices()) {
		c = leastChoice().and(c)
		maps.DeleteFunc(untried, func(name string, _ declaration) bool { return c.parameters[name] != "" })
		deployed := deploy{release, c.parameters}
		same(t, "refusals", nil, deployed.refusals())
		construct := deploy{openTemplate: decode[openTemplate](t, readFile(t, c.templateFile(t)))}
		same(t, "the construct's stack against the release's", construct.outcome(t), deployed.outcome(t))
		if t.Failed() {
			t.Fatalf("the parameters were %v", c.parameters)
		}
	}
	same(t, "parameters that no case sets", nil, slices.Sorted(maps.Keys(untried)))
}

func TestParametersRefuseWhatSettingsDo(t *testing.T) {
	release := releaseTemplate(t)
	for _, c := range []choice{
		both("Cluster", "cluster", "EDA"),
		both("Subnets", "subnets", ""),
		both("Subnets", "subnets", "subnet-0000000a,sg-0000000a"),
		both("NodeRoles", "node_roles", siteIAM+"role/a,b"),
		both("HeadNode", "head_node", "http://head"),
		both("HeadNodeRole", "head_node_role", siteIAM+"role/head"),
		both("Domain", "domain", strings.Repeat("abcdefghi.", 19)+"com"),
		both("Domain", "domain", "hpc.internal").and(both("Names", "names", "ec2")),
		both("MungeSecret", "munge_secret", "munge"),
		both("MungeKmsKey", "munge_kms_key", siteKey+"a"),
		both("MungeEndpointOnly", "munge_endpoint_only", "true"),
		both("AlarmEmail", "alarm_email", "a@example.com").and(both("AlarmTopic", "alarm_topic", siteTopic)),
		both("SetupScriptPrefix", "setup_script_prefixes", "s3://site/nodes"),
		both("HistoryDays", "history_days", "0"),
		both("HistoryDays", "history_days", "3651"),
		both("HistoryDays", "history_days", "1.5"),
		both("AlarmHourlyUsd", "alarm_hourly_usd", "0"),
		both("FunctionMemory", "function_memory", "128"),
		{values{"ControllerTimeoutSeconds": "599"}, values{"controller_timeout": "599s"}},
		{values{"SetupTimeoutSeconds": "0"}, values{"setup_timeout": "0s"}},
		{values{"SetupScriptBucket": "site"}, values{"setup_script": "s3://site"}},
	} {
		whole := leastChoice().and(c)
		_, err := whole.props(t)
		if refusals := (deploy{release, whole.parameters}).refusals(); len(refusals) != 1 || err == nil {
			t.Errorf("for %v the template refuses %q and the construct %v; want one refusal from each", c.parameters, refusals, err)
		}
	}
}

// A value goes into JSON documents and IAM's resources as it is, so it may have nothing that those give a meaning.
func TestNoParameterTakesAQuoteOrAWildcard(t *testing.T) {
	release := releaseTemplate(t)
	for _, c := range slices.Concat([]choice{leastChoice()}, compatibleChoices(), otherChoices()) {
		for name, value := range c.parameters {
			if name == "AlarmEmail" {
				continue // It goes only to SNS, as a property of its own.
			}
			for _, special := range []string{`"`, `\`, "*", "?", "${x}", "{{", "\n"} {
				for i := range len(value) + 1 {
					if bad := value[:i] + special + value[i:]; release.Parameters[name].allows(bad) {
						t.Errorf("%s takes %q", name, bad)
					}
				}
			}
		}
	}
}

func TestTheReleaseHasTheFilesThatItsTemplateNames(t *testing.T) {
	dir := writeRelease(t)
	var named, present []string
	for _, key := range regexp.MustCompile(`nodewake/[0-9a-f]{64}[.\w-]*`).FindAll(readFile(t, dir, "template.json"), -1) {
		named = append(named, string(key))
	}
	present, _ = fs.Glob(os.DirFS(filepath.Join(dir, "files")), "*/*") // The pattern is valid.
	same(t, "files", slices.Compact(slices.Sorted(slices.Values(named))), present)

	var programs, want []string
	for _, key := range present {
		if archive, err := zip.OpenReader(filepath.Join(dir, "files", key)); err == nil {
			same(t, "the mode of "+key, fs.FileMode(0o755), archive.File[0].Mode())
			program, _ := fs.ReadFile(archive, "bootstrap") // A missing one shows below.
			programs = append(programs, string(program))
			_ = archive.Close() // It was only read.
		}
	}
	for _, f := range resources.Functions() {
		want = append(want, string(f))
	}
	same(t, "zipped programs", slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(programs)))
}

// docs/deploy.md lists every setting, so a new one fails here until it has a parameter or is said to need the CDK.
func TestTheDocsPlaceEverySettingAndParameter(t *testing.T) {
	page := string(readFile(t, "../docs/deploy.md"))
	section := func(heading string) string {
		_, text, _ := strings.Cut(page, "\n"+heading+"\n")
		text, _, _ = strings.Cut(text, "\n#")
		return text
	}
	row := regexp.MustCompile(`(?m)^\| (.+?) \| (.+?) \|`)
	name := regexp.MustCompile("`(\\w+)`")
	cdkOnly := section("### What only the CDK can do")

	var parameters []string
	for _, cells := range row.FindAllStringSubmatch(section("## Settings"), -1) {
		key, itsParameters := cells[1], name.FindAllStringSubmatch(cells[2], -1)
		for _, parameter := range itsParameters {
			parameters = append(parameters, parameter[1])
		}
		needsCDK := name.MatchString(key) && len(itsParameters) == 0
		if needsCDK && !strings.Contains(cdkOnly, key) {
			t.Errorf("docs/deploy.md gives %s no parameter, and doesn't say what to do with the template", key)
		}
	}
	slices.Sort(parameters)
	same(t, "the parameters in docs/deploy.md", slices.Sorted(maps.Keys(releaseTemplate(t).Parameters)), parameters)
}
