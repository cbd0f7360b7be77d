//go:build cdk && moto

package infra_test

import (
	"encoding/json"
	"encoding/xml"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-cdk-go/awscdk/v2"
	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/constructs-go/constructs/v10"
	"github.com/aws/jsii-runtime-go"

	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/sim/mototest"
)

// The test writes no item and sends no event: moto would start Docker to run a function.
func TestExampleDeploysToMoto(t *testing.T) {
	m := moto{t: t, url: mototest.Start(t)}
	props := example(t)
	props.SetupScript = writeFile(t, "setup.sh", "mount -a")
	name := resources.Cluster(props.Name)
	app := newApp(t)
	fitForMoto(newStack(t, app, props), name)

	m.ask("iam", "/?Action=CreateRole&AssumeRolePolicyDocument=%7B%7D&RoleName="+props.HeadNodeRole)
	m.cdk("bootstrap", "aws://123456789012/us-east-1")
	// Through a change set, moto reports a stack as complete even if it failed halfway.
	m.cdk("deploy", "--app", *app.Synth(nil).Directory(), "--method", "direct", "--require-approval", "never")

	m.hasTables(name)
	m.hasQueuesAndRules(name)
	m.hasRoles(props.HeadNodeRole)
	settings := m.hasFunctions(name)
	for _, file := range append(slices.Collect(maps.Values(settings.Node.BootPrograms)), settings.Node.Setup.Object) {
		same(t, "checksum of "+file.Key, file.SHA256, sum(string(m.ask("s3", "/"+file.Bucket+"/"+file.Key))))
	}
	same(t, "zone", []string{settings.Node.Domain}, m.texts("route53", "/2013-04-01/hostedzone/"+path.Base(settings.HostedZone), "Name"))
	same(t, "topics", []string{"arn:aws:sns:us-east-1:123456789012:" + name.Name("alarms")}, m.texts("sns", "/?Action=ListTopics", "TopicArn"))
}

// fitForMoto makes the two changes that moto needs: it would run the custom
// resource's function in Docker, and it can't resolve a Ref to an event bus.
func fitForMoto(stack awscdk.Stack, name resources.Cluster) {
	child := func(c constructs.IConstruct, id string) constructs.IConstruct {
		return c.Node().FindChild(jsii.String(id))
	}
	cluster := child(stack, "Cluster")
	cluster.Node().TryRemoveChild(jsii.String("Deployment"))
	rule := child(child(cluster, "Rules"), string(resources.SlurmEvents))
	resource := rule.Node().DefaultChild().(awscdk.CfnResource)
	resource.AddPropertyDeletionOverride(jsii.String("EventBusName.Ref"))
	resource.AddPropertyOverride(jsii.String("EventBusName"), name.Bus())
	rule.Node().AddDependency(child(cluster, "Bus"))
}

type moto struct {
	t   *testing.T
	url string
}

// cdk runs the CDK's command line with nothing of the developer's environment but the PATH.
func (m moto) cdk(args ...string) {
	m.t.Helper()
	cmd := exec.CommandContext(m.t.Context(), "cdk", append(args, "--no-notices")...)
	cmd.Dir = m.t.TempDir()
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + cmd.Dir,
		"AWS_ACCESS_KEY_ID=testing", "AWS_SECRET_ACCESS_KEY=testing", "AWS_REGION=us-east-1",
		"AWS_ENDPOINT_URL=" + m.url,
		// moto never fetches the template's URL, but finds the bucket in it only under this name.
		"AWS_ENDPOINT_URL_S3_FOR_CLOUDFORMATION=" + strings.Replace(m.url, "127.0.0.1", "localhost", 1),
		"AWS_EC2_METADATA_DISABLED=true", "CDK_DISABLE_CLI_TELEMETRY=true", "CDK_DISABLE_VERSION_CHECK=true",
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		m.t.Fatalf("cdk %s: %v; `make tools` installs it\n%s", args[0], err, out)
	}
}

// ask calls a service whose SDK nothing else here needs. moto tells services apart by the signature.
func (m moto) ask(service, target string) []byte {
	m.t.Helper()
	request := must(http.NewRequestWithContext(m.t.Context(), http.MethodGet, m.url+target, http.NoBody))(m.t)
	config := mototest.Config(m.url)
	credentials := must(config.Credentials.Retrieve(m.t.Context()))(m.t)
	if err := v4.NewSigner().SignHTTP(m.t.Context(), credentials, request, sum(""), service, config.Region, time.Now()); err != nil {
		m.t.Fatal(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		m.t.Fatal(err)
	}
	defer response.Body.Close()
	body := must(io.ReadAll(response.Body))(m.t)
	if response.StatusCode != http.StatusOK {
		m.t.Fatalf("%s %s: %s\n%s", service, target, response.Status, body)
	}
	return body
}

// texts lists the contents of an XML answer's elements of one name.
func (m moto) texts(service, target, element string) []string {
	m.t.Helper()
	decoder := xml.NewDecoder(strings.NewReader(string(m.ask(service, target))))
	var found []string
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		if start, ok := token.(xml.StartElement); ok && start.Name.Local == element {
			var content string
			if err := decoder.DecodeElement(&content, &start); err != nil {
				m.t.Fatal(err)
			}
			found = append(found, content)
		}
	}
	return found
}

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func (m moto) hasTables(name resources.Cluster) {
	db := dynamodb.NewFromConfig(mototest.Config(m.url))
	var streams []string
	for _, def := range resources.Tables() {
		table := must(db.DescribeTable(m.t.Context(), &dynamodb.DescribeTableInput{TableName: aws.String(name.Table(def))}))(m.t).Table
		same(m.t, "key of "+def.Name, def.Key, *table.KeySchema[0].AttributeName)
		if def.Streams {
			streams = append(streams, aws.ToString(table.LatestStreamArn))
		}
	}
	type mappings struct {
		EventSourceMappings []struct{ EventSourceArn string }
	}
	var read []string
	for _, mapping := range decode[mappings](m.t, m.ask("lambda", "/2015-03-31/event-source-mappings/")).EventSourceMappings {
		read = append(read, mapping.EventSourceArn)
	}
	same(m.t, "streams that are read", slices.Sorted(slices.Values(streams)), slices.Sorted(slices.Values(read)))
}

func (m moto) hasQueuesAndRules(name resources.Cluster) {
	var queues []string
	for _, url := range must(sqs.NewFromConfig(mototest.Config(m.url)).ListQueues(m.t.Context(), nil))(m.t).QueueUrls {
		queues = append(queues, path.Base(url))
	}
	same(m.t, "queues", []string{name.AgentQueue(), name.DeadLetterQueue()}, slices.Sorted(slices.Values(queues)))

	bridge := eventbridge.NewFromConfig(mototest.Config(m.url))
	describe := func(f resources.Function, bus string) *eventbridge.DescribeRuleOutput {
		return must(bridge.DescribeRule(m.t.Context(), &eventbridge.DescribeRuleInput{Name: aws.String(name.Function(f)), EventBusName: &bus}))(m.t)
	}
	for _, route := range resources.Routes() {
		bus := name.Bus()
		if route.OnDefaultBus {
			bus = "default"
		}
		same(m.t, "pattern", route.Pattern, decode[resources.Pattern](m.t, json.RawMessage(*describe(route.Target, bus).EventPattern)))
	}
	same(m.t, "schedule", "rate(1 minute)", aws.ToString(describe(resources.Sweeper, "default").ScheduleExpression))
}

func (m moto) hasRoles(headNodeRole string) {
	same(m.t, "managed policies of the head node", 1,
		len(m.texts("iam", "/?Action=ListAttachedRolePolicies&RoleName="+headNodeRole, "PolicyArn")))
	profiles := m.texts("iam", "/?Action=ListInstanceProfiles", "RoleName")
	same(m.t, "roles in instance profiles", 1, len(profiles))
	same(m.t, "inline policies of the node", 1, len(m.texts("iam", "/?Action=ListRolePolicies&RoleName="+profiles[0], "member")))
}

// hasFunctions returns the settings as CloudFormation resolved them.
func (m moto) hasFunctions(name resources.Cluster) (settings resources.Settings) {
	type function struct {
		Configuration struct {
			Runtime     string
			Environment struct{ Variables map[string]string }
		}
	}
	for _, f := range resources.Functions() {
		got := decode[function](m.t, m.ask("lambda", "/2015-03-31/functions/"+name.Function(f))).Configuration
		same(m.t, "runtime of "+string(f), "provided.al2023", got.Runtime)
		settings = must(resources.ParseSettings(got.Environment.Variables[resources.SettingsVariable]))(m.t)
		same(m.t, "queue of "+string(f), name.AgentQueue(), path.Base(settings.QueueURL))
	}
	return settings
}
