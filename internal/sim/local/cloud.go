package local

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/types"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/aws/store"
	"github.com/nodewake/nodewake/internal/cloud/wiring"
	"github.com/nodewake/nodewake/internal/node/userdata"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/sim/emulator"
	"github.com/nodewake/nodewake/internal/sim/fakecloudformation"
	"github.com/nodewake/nodewake/internal/sim/fakecloudwatch"
	"github.com/nodewake/nodewake/internal/sim/fakeec2"
	"github.com/nodewake/nodewake/internal/sim/fakeroute53"
	"github.com/nodewake/nodewake/internal/sim/likeaws"
	"github.com/nodewake/nodewake/shared/catalog"
)

// localCloud is the cluster's stack, on stand-ins.
type localCloud struct {
	Options
	cfg        aws.Config
	endpoint   string
	log        *slog.Logger
	metricsLog io.Writer
	// timeline has each invocation, and each call that was delayed.
	timeline   *slog.Logger
	cloudWatch *fakecloudwatch.CloudWatch
	ec2        *fakeec2.EC2
	bus        *eventbridge.Client
	store      *store.Store
	functions  *functions
	// standIns serve the services, by the names that requests are signed for.
	standIns map[string]http.Handler
	// reclaims has, by instance, the time at which an Interrupt ends it.
	reclaims sync.Map
}

func newLocalCloud(s *supervisor, front net.Addr) (*localCloud, error) {
	services, err := emulator.Start(front)
	if err != nil {
		return nil, err
	}
	logFile, err := os.Create(s.Dir.log("functions"))
	if err != nil {
		return nil, err
	}
	metricsLog, err := os.Create(s.Dir.log("metrics"))
	if err != nil {
		return nil, err
	}
	timeline, err := os.Create(s.Dir.log("timeline"))
	if err != nil {
		return nil, err
	}
	cfg := emulator.Config(s.endpoint)
	c := &localCloud{
		Options: s.Options, cfg: cfg, endpoint: s.endpoint, log: slog.New(slog.NewTextHandler(logFile, nil)),
		bus: eventbridge.NewFromConfig(cfg), store: store.New(cfg, Cluster), metricsLog: metricsLog,
		timeline: slog.New(slog.NewJSONHandler(timeline, nil)),
	}
	c.cloudWatch = fakecloudwatch.New(time.Now, c.notify)
	c.functions = newFunctions(c, s.faults)
	ec2 := fakeec2.Config{Machines: newMachines(s), Emit: c.emit, KnownType: catalog.Builtin().Lookup}
	if c.LikeAWS {
		ec2.VisibilityLag, ec2.TemplateLag = likeaws.ListingLag.Draw(rand.Float64), likeaws.ListingLag.Draw(rand.Float64)
	}
	c.ec2 = fakeec2.New(ec2)
	stacks := fakecloudformation.New(time.Now)
	stacks.Deploy(Cluster.Stack(), Cluster.GuardExport())
	c.standIns = map[string]http.Handler{
		"ec2": c.ec2, "pricing": c.ec2, "servicequotas": http.HandlerFunc(c.ec2.ServeQuota), "iam": http.HandlerFunc(c.ec2.ServeRole),
		"lambda": http.HandlerFunc(c.functions.serveDoctor), "monitoring": c.cloudWatch, "route53": fakeroute53.New(),
		"dynamodb": services, "sqs": services, "events": services, "s3": services, "secretsmanager": services, "sts": services, "cloudformation": stacks,
	}
	return c, nil
}

// start creates the stack's resources, pushes the policies and returns them as accepted.
func (c *localCloud) start(ctx context.Context) ([]record.Partition, error) {
	made, err := emulator.Provision(ctx, c.cfg, Cluster, func(f resources.Function) string {
		return fmt.Sprintf("arn:aws:lambda:%s:%s:function:%s", emulator.Region, emulator.Account, Cluster.Function(f))
	})
	if err != nil {
		return nil, err
	}
	settings, err := c.settings(ctx, made)
	if err != nil {
		return nil, err
	}
	c.functions.wiring.Store(&wiring.Wiring{
		AWS: emulator.ConfigAs(c.endpoint, resources.ControlRole), Settings: settings, Log: c.log,
		Metrics: io.MultiWriter(c.cloudWatch, c.metricsLog),
	})

	if err := c.store.PushPolicies(ctx, c.Policies); err != nil {
		return nil, err
	}
	if _, err := c.functions.lambda.Invoke(ctx, resources.Sweeper, []byte("{}")); err != nil {
		return nil, err
	}
	go every(ctx, c.sweepEvery(), func() { c.functions.sweep(ctx) })
	go every(ctx, c.sweepEvery(), c.cloudWatch.Evaluate) // Alarms must notify even while nobody reads them.
	for _, arn := range made.StreamARNs {
		go c.functions.follow(ctx, c.cfg, arn)
	}
	return c.store.AllPartitions(ctx)
}

// settings are what the stack would give its functions. They are also written
// out, for running a built function or the real user data against this cluster.
func (c *localCloud) settings(ctx context.Context, made emulator.Resources) (resources.Settings, error) {
	c.Node.Domain = cmp.Or(c.Node.Domain, "local.nodewake.internal")
	zone, err := emulator.CreateZone(ctx, c.cfg, c.Node.Domain)
	if err != nil {
		return resources.Settings{}, err
	}
	topic, err := emulator.CreateAlarms(ctx, c.cfg, Cluster, cmp.Or(c.AlarmHourlyUSD, resources.DefaultAlarmHourlyUSD))
	if err != nil {
		return resources.Settings{}, err
	}
	s := resources.Settings{
		Cluster: Cluster, QueueURL: made.QueueURL, InstanceARNPrefix: emulator.InstanceARNPrefix,
		Subnets: fakeec2.Subnets(), HistoryDays: resources.DefaultHistoryDays, HostedZone: zone, Node: c.Node,
		CoolDownSeconds: c.CoolDown.Seconds(), AlarmTopic: topic,
		Images: map[catalog.Arch]string{catalog.X86: "ami-local-x86", catalog.ARM: "ami-local-arm"},
	}
	data, err := json.Marshal(s)
	return s, errors.Join(err,
		os.WriteFile(c.Dir.path("etc", "settings.json"), data, 0o644),
		os.WriteFile(c.Dir.path("etc", "user-data"), []byte(userdata.Render(Cluster, s.Node)), 0o644))
}

// notify stands in for the alarms' topic.
func (c *localCloud) notify(n fakecloudwatch.Notice) {
	c.log.Warn("alarm notice", "alarm", n.Alarm, "state", n.State, "topic", n.Target, "reason", n.Reason, "description", n.Description)
}

// emit puts one of EC2's events on the default bus.
func (c *localCloud) emit(kind events.DetailType, event events.InstanceEvent) {
	sentAt := time.Now()
	stored, _ := c.reclaims.Load(event.Instance)
	if reclaimAt, known := stored.(time.Time); known && kind == events.SpotWarning {
		sentAt = reclaimAt.Add(-record.SpotWarningLead) // A shorter notice is a warning that came late.
	}
	detail, err := json.Marshal(event)
	if err == nil {
		_, err = c.bus.PutEvents(context.Background(), &eventbridge.PutEventsInput{Entries: []types.PutEventsRequestEntry{{
			Source: aws.String(events.EC2Source), DetailType: aws.String(string(kind)), Detail: aws.String(string(detail)), Time: &sentAt,
		}}})
	}
	if err != nil {
		c.log.Warn("an EC2 event was lost", "error", err)
	}
}
