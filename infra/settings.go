package infra

import (
	"encoding/json"
	"strings"

	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/shared/catalog"
)

// maxEnvironment is Lambda's limit on a function's variables, written as JSON.
const maxEnvironment = 4096

// resourceSettings is the part of the functions' settings that comes from the stack's own resources.
func (b *builder) resourceSettings() resources.Settings {
	s := resources.Settings{
		QueueURL:          *b.agentQueue.QueueUrl(),
		InstanceARNPrefix: ownARN("ec2", "instance/"),
		InstanceProfile:   *b.nodeProfile.InstanceProfileArn(),
		AlarmTopic:        *b.alarmTopic.TopicArn(),
		Node:              resources.NodeSettings{BootPrograms: b.bootPrograms, Setup: b.setupScript},
	}
	if b.zone != nil {
		s.HostedZone = *b.zone.Ref()
	}
	if b.jobLimits != nil {
		s.Node.JobLimits = *b.jobLimits.ManagedPolicyArn()
	}
	return s
}

// settings adds the admin's settings to s, and encodes the whole as the functions' one variable.
func (p Props) settings(s resources.Settings) string {
	s.Cluster, s.HistoryDays = resources.Cluster(p.Name), p.HistoryDays
	s.Subnets, s.SecurityGroups, s.Images = p.Subnets, p.SecurityGroups, p.Images
	s.Node.Setup.TimeoutSeconds = int(p.SetupTimeout.Seconds())
	s.Node.ControllerTimeoutSeconds = int(p.ControllerTimeout.Seconds())
	s.Node.MungeSecret, s.Node.HeadNode = p.MungeSecret, p.HeadNode
	s.Node.JobRole = p.JobRole
	s.Node.SlurmConf, s.Node.SlurmPrefix = p.SlurmConf, p.SlurmPrefix
	s.Node.Names, s.Node.Domain = p.Names, p.Domain
	encoded, _ := json.Marshal(s) // Strings and finite numbers always encode.
	return string(encoded)
}

// checkSettingsFit refuses at synthesis what Lambda would refuse halfway
// through a deploy. A value that isn't known yet is counted at its greatest length.
func (p Props) checkSettingsFit() error {
	long := func(n int) string { return strings.Repeat("x", n) }
	// A key is a hash of 64 characters and a suffix of up to 48, after any prefix of the synthesizer's.
	asset := resources.Object{Bucket: long(63), Key: long(129), SHA256: long(64)}
	var jobLimits string
	if p.JobRole != "" {
		jobLimits = long(170) // A policy's name has up to 128 characters.
		p.JobRole = withTokensAs(p.JobRole, longestToken)
	}
	p.MungeSecret = withTokensAs(p.MungeSecret, longestToken)
	settings := p.settings(resources.Settings{
		QueueURL: long(120), InstanceARNPrefix: long(70), InstanceProfile: long(180), HostedZone: long(32),
		AlarmTopic: long(max(len(p.AlarmTopic), 100)),
		Node: resources.NodeSettings{
			BootPrograms: map[catalog.Arch]resources.Object{catalog.X86: asset, catalog.ARM: asset},
			Setup:        resources.SetupScript{Object: asset, Path: p.SetupScript},
			JobLimits:    jobLimits,
		},
	})
	// Most tokens stand for ids, and a subnet's is the longest.
	settings = withTokensAs(settings, len("subnet-0123456789abcdef0"))
	environment, _ := json.Marshal(map[string]string{resources.SettingsVariable: settings}) // Strings always encode.
	return refuse(len(environment) > maxEnvironment,
		"the settings take up to %d bytes, and a Lambda function's environment holds %d; list fewer subnets or security groups, or shorten the paths",
		len(environment), maxEnvironment)
}
