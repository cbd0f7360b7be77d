package infra

import (
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/jsii-runtime-go"

	"github.com/nodewake/nodewake/internal/topology"
)

func (r *resources) addNodeRole(props Props) {
	r.nodeRole = r.newRole("NodeRole", topology.NodeRole, "ec2.amazonaws.com", r.nodeGrants(props))
	for i, policy := range props.NodeManagedPolicies {
		r.nodeRole.AddManagedPolicy(awsiam.ManagedPolicy_FromManagedPolicyArn(r.nodeRole, jsii.Sprintf("SitePolicy%d", i), jsii.String(policy)))
	}
	// These go to the role's default policy, apart from nodewake's own rights.
	for _, s := range props.NodeStatements {
		r.nodeRole.AddToPolicy(s.grant().statement())
	}
	r.nodeProfile = awsiam.NewInstanceProfile(r.scope, jsii.String("NodeProfile"), &awsiam.InstanceProfileProps{Role: r.nodeRole})
}

// nodeGrants are nodewake's own rights on a node, without the site's additions.
func (r *resources) nodeGrants(props Props) []grant {
	return slices.Concat(r.bootGrants(props), mungeGrants(props))
}

// bootGrants allow what the boot program does. A user with a job on a node may
// get hold of this role, so all it can write is that instance's own report.
func (r *resources) bootGrants(props Props) []grant {
	report := r.onTables("PutItem", topology.Reports())
	report.when = []condition{allEqual("dynamodb:LeadingKeys", "${ec2:SourceInstanceARN}")}

	var files []string
	for _, arch := range architectures() {
		files = append(files, objectARN(r.bootPrograms[arch]))
	}
	if script := r.setupScript.Object; script.Key != "" {
		files = append(files, objectARN(script))
	}
	for _, prefix := range props.SetupScriptPrefixes {
		files = append(files, arn("s3:::"+strings.TrimPrefix(prefix, "s3://")+"*"))
	}
	return []grant{
		r.onTables("GetItem", topology.Instances()),
		report,
		{actions: []string{"s3:GetObject"}, resources: files},
	}
}

func objectARN(o topology.Object) string { return arn("s3:::" + o.Bucket + "/" + o.Key) }

func mungeGrants(props Props) []grant {
	if props.MungeSecret == "" {
		return nil
	}
	read := grant{actions: []string{"secretsmanager:GetSecretValue"}, resources: []string{props.MungeSecret}}
	if props.MungeEndpointOnly {
		// The keys on the right exist only in a request that came through a VPC endpoint.
		read.when = []condition{
			equals("aws:Ec2InstanceSourceVpc", "${aws:SourceVpc}"),
			equals("aws:Ec2InstanceSourcePrivateIPv4", "${aws:VpcSourceIp}"),
		}
	}
	if props.MungeKMSKey == "" {
		return []grant{read}
	}
	return []grant{read, {
		actions:   []string{"kms:Decrypt"},
		resources: []string{props.MungeKMSKey},
		when:      []condition{viaService("secretsmanager"), equals("kms:EncryptionContext:SecretARN", props.MungeSecret)},
	}}
}
