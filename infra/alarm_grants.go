package infra

import "github.com/aws/aws-cdk-go/awscdk/v2"

func alarmARN(name string) string {
	return regionARN("cloudwatch", *awscdk.Aws_ACCOUNT_ID(), "alarm:"+name)
}

// listAlarmsGrant can't be narrower: IAM judges a listing by prefix against all alarms.
func listAlarmsGrant() grant {
	return grant{actions: []string{"cloudwatch:DescribeAlarms"}, resources: []string{alarmARN("*")}}
}

// deleteAlarmsGrant covers the partitions' alarms, and none of the stack's own.
func (b *builder) deleteAlarmsGrant() grant {
	return grant{actions: []string{"cloudwatch:DeleteAlarms"}, resources: []string{alarmARN(b.name.StartupAlarmPrefix() + "*")}}
}

// putAlarmsGrant allows no action but the topic, since an alarm can also end an instance.
func (b *builder) putAlarmsGrant() grant {
	return grant{
		actions:   []string{"cloudwatch:PutMetricAlarm"},
		resources: b.deleteAlarmsGrant().resources,
		when:      []condition{allEqual("cloudwatch:AlarmActions", *b.alarmTopic.TopicArn())},
	}
}
