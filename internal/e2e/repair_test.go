//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/sim/local"
)

func TestSickInstancesAreReplacedAndDeadLettersReplayed(t *testing.T) {
	c := startCluster(t, `{"partition": "p", "default": true, "pools": [{"name": "n", "instance_type": "c7a.large", "static_nodes": 2},
		{"name": "slow", "instance_type": "c7a.large", "boot_timeout": "2s"}]}`)
	before := c.awaitUp(2)
	running := c.sbatch(held("running"), "-wp-n-1")
	c.awaitBegun("running")
	c.fault("impair", "p-n-1")
	c.awaitReason("fails EC2's status checks")
	c.let("running", running)

	cfg, err := local.Dir(c.dir).AWS()
	must(t, err)
	queues := sqs.NewFromConfig(cfg)
	dead, err := queues.GetQueueUrl(t.Context(), &sqs.GetQueueUrlInput{QueueName: aws.String(local.Cluster.DeadLetterQueue())})
	must(t, err)
	warning := fmt.Sprintf(`{"source": %q, "detail-type": %q, "detail": {"instance-id": %q}}`, events.EC2Source, events.SpotWarning, before[1].InstanceID)
	for _, letter := range []string{`{"requestPayload": ` + warning + `}`, `{"DDBStreamBatchInfo": {}}`} {
		_, err = queues.SendMessage(t.Context(), &sqs.SendMessageInput{QueueUrl: dead.QueueUrl, MessageBody: &letter})
		must(t, err)
	}
	if got := c.run("nodewake", "dead-letters") + ", " + c.run("nodewake", "dead-letters", "--replay"); got != "Dead letters: 2, Dead letters: 0" {
		t.Errorf("before and after the replay: %s", got)
	}
	c.await("both nodes' replacements", func() bool { return len(c.instanceLogs()) == 4 })
	c.awaitUp(2)

	c.fault("boot-hang")
	c.run("scontrol", "update", "NodeName=p-slow-1", "State=POWER_UP")
	c.await("the console of the boot that hung", func() bool { return strings.Contains(c.node("p-slow-1").BootLog, "console of i-") })
}
