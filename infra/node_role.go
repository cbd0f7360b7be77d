package infra

import (
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2/awsiam"
	"github.com/aws/jsii-runtime-go"

	"github.com/nodewake/nodewake/internal/schema/resources"
)

func (b *builder) addNodeRole(props Props) {
	b.nodeRole = b.newRole("NodeRole", resources.NodeRole, "ec2.amazonaws.com", b.nodeGrants(props))
	for i, policy := range props.NodeManagedPolicies {
		b.nodeRole.AddManagedPolicy(awsiam.ManagedPolicy_FromManagedPolicyArn(b.nodeRole, jsii.Sprintf("SitePolicy%d", i), jsii.String(policy)))
	}
	// These go to the role's default policy, apart from nodewake's own rights.
	for _, s := range props.NodeStatements {
		b.nodeRole.AddToPolicy(s.grant().statement())
	}
	b.nodeProfile = awsiam.NewInstanceProfile(b.scope, jsii.String("NodeProfile"), &awsiam.InstanceProfileProps{Role: b.nodeRole})
}

// nodeGrants allow what the boot program does, without the admin's additions. A user with a job
// on a node may get this role's credentials, so all it can write is that instance's own report.
func (b *builder) nodeGrants(props Props) []grant {
	report := b.onTables("PutItem", resources.Reports())
	report.when = []condition{allEqual("dynamodb:LeadingKeys", "${ec2:SourceInstanceARN}")}

	// The boot programs of all architectures have one pattern.
	var files []string
	for _, file := range slices.CompactFunc(slices.Clone(b.nodeFiles), func(x, y resources.Object) bool { return x.Key == y.Key }) {
		files = append(files, arn("s3:::"+file.Bucket+"/"+file.Key))
	}
	return append([]grant{
		b.onTables("GetItem", resources.Instances()),
		report,
		{actions: []string{"s3:GetObject"}, resources: files},
	}, nodeSiteGrants(props)...)
}

// nodeSiteGrants are the boot program's rights on what the settings name.
func nodeSiteGrants(props Props) []grant {
	grants := mungeGrants(props)
	if scripts := siteScripts(props); len(scripts) > 0 {
		grants = append(grants, grant{actions: []string{"s3:GetObject"}, resources: scripts})
	}
	if props.JobRole != "" {
		grants = append(grants, grant{actions: []string{"sts:AssumeRole"}, resources: []string{props.JobRole}})
	}
	return grants
}

// siteScripts are the ARNs of the set-up scripts in the admin's own buckets.
func siteScripts(props Props) []string {
	var scripts []string
	if object, inS3 := strings.CutPrefix(props.SetupScript, "s3://"); inS3 {
		scripts = append(scripts, arn("s3:::"+object))
	}
	for _, prefix := range props.SetupScriptPrefixes {
		scripts = append(scripts, arn("s3:::"+strings.TrimPrefix(prefix, "s3://")+"*"))
	}
	return scripts
}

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
