package infra

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/shared/catalog"
)

// maxEnvironment is Lambda's limit on a function's variables, written as JSON.
const maxEnvironment = 4096

// made is the part of the settings that comes from the stack's own resources.
type made struct {
	queueURL, instanceARNPrefix, instanceProfile, hostedZone, alarmTopic string

	bootPrograms map[catalog.Arch]resources.Object
	setupScript  resources.SetupScript
}

func (b *builder) made() made {
	m := made{
		queueURL:          *b.agentQueue.QueueUrl(),
		instanceARNPrefix: ec2ARN("instance/"),
		instanceProfile:   *b.nodeProfile.InstanceProfileArn(),
		alarmTopic:        *b.alarmTopic.TopicArn(),
		bootPrograms:      b.bootPrograms,
		setupScript:       b.setupScript,
	}
	if b.zone != nil {
		m.hostedZone = *b.zone.Ref()
	}
	return m
}

// settings is the value of the functions' one variable.
func (p Props) settings(m made) (string, error) {
	m.setupScript.TimeoutSeconds = int(p.SetupTimeout.Seconds())
	encoded, err := json.Marshal(resources.Settings{
		Cluster:           resources.Cluster(p.Name),
		QueueURL:          m.queueURL,
		InstanceARNPrefix: m.instanceARNPrefix,
		Subnets:           p.Subnets,
		SecurityGroups:    p.SecurityGroups,
		InstanceProfile:   m.instanceProfile,
		Images:            p.Images,
		HistoryDays:       p.HistoryDays,
		AlarmTopic:        m.alarmTopic,
		HostedZone:        m.hostedZone,
		Node: resources.NodeSettings{
			BootPrograms: m.bootPrograms,
			Setup:        m.setupScript,
			MungeSecret:  p.MungeSecret,
			HeadNode:     p.HeadNode,
			SlurmConf:    p.SlurmConf,
			SlurmPrefix:  p.SlurmPrefix,
			Names:        p.Names,
			Domain:       p.Domain,
		},
	})
	if err != nil {
		return "", fmt.Errorf("encoding the functions' settings: %w", err)
	}
	return string(encoded), nil
}

// checkSettingsFit refuses at synthesis what Lambda would refuse halfway
// through a deploy. A value that isn't known yet is counted at its greatest length.
func (p Props) checkSettingsFit() error {
	long := func(n int) string { return strings.Repeat("x", n) }
	// The key of an asset with no extension is its hash twice over.
	asset := resources.Object{Bucket: long(63), Key: long(129), SHA256: long(64)}
	settings, err := p.settings(made{
		queueURL: long(120), instanceARNPrefix: long(70), instanceProfile: long(180), hostedZone: long(32),
		alarmTopic:   long(max(len(p.AlarmTopic), 100)),
		bootPrograms: map[catalog.Arch]resources.Object{catalog.X86: asset, catalog.ARM: asset},
		setupScript:  resources.SetupScript{Object: asset, Path: p.SetupScript},
	})
	if err != nil {
		return err
	}
	// Most tokens stand for ids, and a subnet's is the longest.
	settings = regexp.MustCompile(`\$\{Token\[[^\]]*\]\}`).ReplaceAllString(settings, long(len("subnet-0123456789abcdef0")))
	environment, err := json.Marshal(map[string]string{resources.SettingsVariable: settings})
	if err != nil {
		return fmt.Errorf("encoding the functions' environment: %w", err)
	}
	return refuse(len(environment) > maxEnvironment, fmt.Sprintf(
		"the settings take up to %d bytes, and a Lambda function's environment holds %d; list fewer subnets or security groups, or shorten the paths",
		len(environment), maxEnvironment))
}
