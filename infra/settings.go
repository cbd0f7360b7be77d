package infra

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/nodewake/nodewake/internal/topology"
	"github.com/nodewake/nodewake/shared/catalog"
)

// maxEnvironment is Lambda's limit on a function's variables, written as JSON.
const maxEnvironment = 4096

// made is the part of the settings that comes from the stack's own resources.
type made struct {
	queueURL, instanceARNPrefix, instanceProfile, hostedZone, alarmTopic string

	bootPrograms map[catalog.Arch]topology.Object
	setupScript  topology.SetupScript
}

func (r *resources) made() made {
	m := made{
		queueURL:          *r.agentQueue.QueueUrl(),
		instanceARNPrefix: ec2ARN("instance/"),
		instanceProfile:   *r.nodeProfile.InstanceProfileArn(),
		alarmTopic:        *r.alarmTopic.TopicArn(),
		bootPrograms:      r.bootPrograms,
		setupScript:       r.setupScript,
	}
	if r.zone != nil {
		m.hostedZone = *r.zone.Ref()
	}
	return m
}

// settings is the value of the functions' one variable.
func (p Props) settings(m made) (string, error) {
	m.setupScript.TimeoutSeconds = int(p.SetupTimeout.Seconds())
	encoded, err := json.Marshal(topology.Settings{
		Cluster:           topology.Cluster(p.Name),
		QueueURL:          m.queueURL,
		InstanceARNPrefix: m.instanceARNPrefix,
		Subnets:           p.Subnets,
		SecurityGroups:    p.SecurityGroups,
		InstanceProfile:   m.instanceProfile,
		Images:            p.Images,
		HistoryDays:       p.HistoryDays,
		AlarmTopic:        m.alarmTopic,
		HostedZone:        m.hostedZone,
		Node: topology.NodeSettings{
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
// through a deploy. What isn't known yet counts at its longest.
func (p Props) checkSettingsFit() error {
	long := func(n int) string { return strings.Repeat("x", n) }
	// The key of an asset with no extension is its hash twice over.
	asset := topology.Object{Bucket: long(63), Key: long(129), SHA256: long(64)}
	settings, err := p.settings(made{
		queueURL: long(120), instanceARNPrefix: long(70), instanceProfile: long(180), hostedZone: long(32),
		alarmTopic:   long(max(len(p.AlarmTopic), 100)),
		bootPrograms: map[catalog.Arch]topology.Object{catalog.X86: asset, catalog.ARM: asset},
		setupScript:  topology.SetupScript{Object: asset, Path: p.SetupScript},
	})
	if err != nil {
		return err
	}
	// Most tokens stand for ids, and a subnet's is the longest.
	settings = regexp.MustCompile(`\$\{Token\[[^\]]*\]\}`).ReplaceAllString(settings, long(len("subnet-0123456789abcdef0")))
	environment, err := json.Marshal(map[string]string{topology.SettingsVariable: settings})
	if err != nil {
		return fmt.Errorf("encoding the functions' environment: %w", err)
	}
	return refuse(len(environment) > maxEnvironment, fmt.Sprintf(
		"the settings take up to %d bytes, and a Lambda function's environment holds %d; list fewer subnets or security groups, or shorten the paths",
		len(environment), maxEnvironment))
}
