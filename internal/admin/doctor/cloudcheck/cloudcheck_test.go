package cloudcheck_test

import (
	"cmp"
	"context"
	"errors"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/nodewake/nodewake/events"
	"github.com/nodewake/nodewake/internal/admin/doctor"
	"github.com/nodewake/nodewake/internal/admin/doctor/cloudcheck"
	"github.com/nodewake/nodewake/internal/admin/doctor/doctortest"
	"github.com/nodewake/nodewake/internal/aws/account"
	"github.com/nodewake/nodewake/internal/aws/fleet"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/internal/sim/fakeec2"
	"github.com/nodewake/nodewake/internal/sim/model"
	"github.com/nodewake/nodewake/shared/catalog"
	"github.com/nodewake/nodewake/shared/lifecycle"
	"github.com/nodewake/nodewake/shared/policy"
)

const (
	subnet            = "subnet-0000000000000000a"
	onDemand, spot, g = "L-1216C47A", "L-34B43A08", "L-DB2E81BA"
)

// world is a healthy cluster, until a test spoils a part. Images and dry runs are the stand-in EC2's.
type world struct {
	*account.Account
	*model.Store
	ec2       *fakeec2.EC2
	settings  resources.Settings
	partition record.Partition
	finished  []lifecycle.Lifecycle
	now       time.Time
	// clock guards now, which checks read side by side.
	clock sync.Mutex
	// reports and hears are the agent's two legs, and skew is how far its clock is ahead.
	reports, hears bool
	skew           time.Duration
	free           int
	limits         map[string]int
	concurrency    int
	noSpotRole     bool
	tablesErr      error
	zone           cloudcheck.Zone
	imageState     string
}

func (w *world) pass(d time.Duration) time.Time {
	w.clock.Lock()
	defer w.clock.Unlock()
	w.now = w.now.Add(d)
	return w.now
}

func (w *world) Image(ctx context.Context, id string) (account.Image, error) {
	image, err := w.Account.Image(ctx, id)
	image.State = cmp.Or(w.imageState, image.State)
	return image, err
}

func (w *world) HasSpotRole(context.Context) (bool, error) { return !w.noSpotRole, nil }

func (w *world) Send(_ context.Context, in events.Instructions) error {
	if w.reports {
		w.AgentRecord.SentAt, w.AgentRecord.SeenAt = w.pass(0).Add(w.skew), w.pass(0).Add(time.Millisecond)
	}
	if w.reports && w.hears {
		w.AgentRecord.Pong = in.Ping
	}
	return nil
}

func (w *world) Subnets(context.Context, []string) (map[string]account.Subnet, error) {
	return map[string]account.Subnet{subnet: {Zone: "us-east-1a", FreeAddresses: w.free}}, nil
}

func (w *world) VCPULimit(_ context.Context, code string) (int, error) {
	if limit, known := w.limits[code]; known {
		return limit, nil
	}
	return 0, errors.New("denied")
}

func (w *world) LambdaConcurrency(context.Context) (int, error) {
	if w.concurrency < 0 {
		return 0, errors.New("denied")
	}
	return w.concurrency, nil
}

func examine(t *testing.T, fields string, spoil func(*world)) []doctor.Finding {
	docs, err := policy.Read(catalog.Builtin(), policy.File{Name: "p.json", Data: []byte(`{"partition": "p", ` + fields + `}`)})
	if err != nil {
		t.Fatal(err)
	}
	w := &world{
		Store: model.NewStore(), ec2: fakeec2.New(fakeec2.Config{KnownType: catalog.Builtin().Lookup}), now: time.Unix(1e9, 0), reports: true, hears: true,
		settings:  resources.Settings{Cluster: "eda", Subnets: []string{subnet}, Images: map[catalog.Arch]string{catalog.X86: "ami-local-x86"}},
		partition: record.Partition{Name: "p", Policy: docs[0].Partition, Digest: "1"},
		free:      100, concurrency: 1000, limits: map[string]int{onDemand: 100, spot: 100, g: 100},
	}
	w.AgentRecord = record.Agent{ProgramVersion: "v1", SeenAt: w.now.Add(-time.Hour)}
	_, w.AgentRecord.Config.Applied = record.InForce([]record.Partition{w.partition})
	server := httptest.NewServer(w.ec2)
	defer server.Close()
	cfg := aws.Config{Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: aws.AnonymousCredentials{}}
	w.Account = account.New(cfg)
	spoil(w)
	w.PartitionTable["p"] = w.partition
	w.Around = func(_ string, effect func() error) error { return errors.Join(effect(), w.tablesErr) }
	e := cloudcheck.Examiner{
		Settings: w.settings, Zone: w.zone, Version: "v1", Store: w, Reports: w, Queue: w, Account: w, Fleet: fleet.New(cfg, "eda"),
		Offerings: func(context.Context) (map[string][]string, error) {
			a := []string{"us-east-1a"}
			return map[string][]string{"c7a.large": a, "c7g.large": a, "g4dn.xlarge": a, "m7a.large": {"us-east-1b"}}, nil
		},
		Now:   func() time.Time { return w.pass(0) },
		Sleep: func(_ context.Context, d time.Duration) error { w.pass(d); return nil },
	}
	reply, err := e.Examine(t.Context(), doctor.Request{})
	if err != nil || len(w.ec2.Templates())+w.ec2.Launched() > 0 {
		t.Fatalf("error %v, templates %v, %d instances; want none", err, w.ec2.Templates(), w.ec2.Launched())
	}
	return reply.Findings
}

func running(release string) model.Table[lifecycle.NodeName, record.Node] {
	w := record.Wake{ProgramVersion: release, Subnet: subnet}
	w.InstanceID, w.SlurmdStartedAt = "i-1", time.Unix(1, 0)
	return model.Table[lifecycle.NodeName, record.Node]{"p-c7a-large-1": {Name: "p-c7a-large-1", Wake: w}}
}

func TestEachFinding(t *testing.T) {
	const one = `"pools": ["c7a.large"]`
	const ownPrice = `"pools": [{"instance_type": "c7a.large", "hourly_usd": 0.13`
	nothing := func(*world) {}
	rhel := func(w *world) { w.settings.Images[catalog.X86] = "ami-local-rhel" }
	for _, c := range []struct {
		policy string
		spoil  func(*world)
		want   []string
	}{
		{one, nothing, []string{"round-trip ok ", "permissions ok RunInstances", "permissions skipped TerminateInstances"}},
		{one, func(w *world) { w.hears = false }, []string{"round-trip failed nodewake-eda-agent", "clock skipped "}},
		{one, func(w *world) { w.reports = false }, []string{"round-trip failed 1h0m20s old"}},
		{one, func(w *world) { w.reports, w.AgentRecord = false, record.Agent{} }, []string{"round-trip failed no agent has ever", "versions skipped "}},
		{one, func(w *world) { w.skew = time.Minute }, []string{"clock failed 1m0s ahead"}},
		{one, func(w *world) { w.skew = -2 * time.Second }, []string{"clock warning 2s behind"}},
		{one, func(w *world) { w.AgentRecord.ProgramVersion, w.NodeTable = "v2", running("v0") }, []string{"versions warning the agent v2", "versions warning p-c7a-large-1 booted with v0"}},
		{one, func(w *world) {
			w.AgentRecord.Config = events.ConfigState{Refused: w.AgentRecord.Config.Applied, Error: "no GPUs"}
		}, []string{"policies failed no GPUs"}},
		{one, func(w *world) { w.AgentRecord.Config.Applied, w.partition.Rejected.Reason = "old", "a typo" }, []string{"policies warning in force yet", "policies warning a typo"}},

		{one, func(w *world) { w.ec2.Deny(fakeec2.CreateLaunchTemplate) }, []string{"permissions failed CreateLaunchTemplate is refused with UnauthorizedOperation"}},
		{one, func(w *world) { w.ec2.Deny(fakeec2.DescribeInstances) }, []string{"permissions failed DescribeInstances", "images ok "}},

		{one, func(w *world) { w.free = 0 }, []string{"subnets failed no free address"}},
		{one, func(w *world) { w.free = 9 }, []string{"subnets warning can take 10 more"}},
		{one, func(w *world) { w.free, w.NodeTable = 9, running("v1") }, []string{"subnets ok "}},
		{one + `, "max_hourly_usd": 0.35, "warm_nodes": 2`, func(w *world) { w.free = 1 }, []string{"subnets warning can take 5 more"}},
		{one + `, "subnets": ["` + subnet + `", "subnet-0000dead"]`, nothing, []string{"subnets failed subnet-0000dead doesn't exist"}},

		{`"pools": ["m7a.large"]`, nothing, []string{"types failed add a subnet in us-east-1b"}},
		{`"pools": [{"instance_type": "c7a.large", "alternatives": ["r7a.large"]}]`, nothing, []string{"types warning no zone of this region"}},

		{one, func(w *world) { w.settings.Images[catalog.X86] = "ami-local-arm" }, []string{"images failed is for arm64, and the types are x86_64"}},
		{one, func(w *world) { w.ec2.DeregisterImage("ami-local-x86") }, []string{"images failed doesn't exist", "permissions failed InvalidAMIID.NotFound"}},
		{one, func(w *world) { w.imageState = "pending" }, []string{"images failed ami-local-x86 is pending"}},
		{one, rhel, []string{"images warning p/c7a-large: EC2 bills image ami-local-rhel as Red Hat Enterprise Linux"}},
		{one, func(w *world) { w.settings.Images[catalog.X86] = "ami-local-byol" }, []string{"images ok "}},
		{ownPrice + `}]`, rhel, []string{"images ok "}},
		{ownPrice + `, "purchase": "spot-then-on-demand"}]`, rhel, []string{"images warning a budget lets too much through"}},
		{ownPrice + `, "alternatives": ["m7a.large"]}]`, rhel, []string{"images warning `alternatives`", "types warning m7a.large"}},
		{`"pools": ["c7g.large"]`, nothing, []string{"images failed no image for arm64", "permissions failed has no image"}},
		{one + `, "launch_template": "mine"`, func(w *world) { w.ec2.DeleteTemplate("mine") }, []string{"images failed launch template mine", "permissions failed launch template mine"}},

		{one, func(w *world) { w.limits[onDemand] = 20 }, []string{"quotas ok "}},
		{one, func(w *world) { w.limits[onDemand] = 19 }, []string{"quotas warning L-1216C47A --desired-value 20"}},
		{one + `, "max_hourly_usd": 0.35`, func(w *world) { w.limits[onDemand] = 5 }, []string{"quotas warning can take 6"}},
		{one + `, "purchase": "spot-then-on-demand"`, func(w *world) { w.limits[spot] = 0 }, []string{"quotas warning 'All Standard Spot"}},
		{`"pools": ["c7a.large", "g4dn.xlarge"], "smt": false`, func(w *world) { w.limits[g] = 3 }, []string{"quotas failed one node of pool p/g4dn-xlarge"}},
		{one, func(w *world) { clear(w.limits) }, []string{"quotas warning can't be read"}},

		{one, func(w *world) { w.concurrency = 10 }, []string{"concurrency warning runs 10 functions at once", "concurrency warning L-B99A9384"}},
		{one + `, "max_nodes": 2`, func(w *world) { w.concurrency = 10 }, []string{"concurrency ok runs 10"}},
		{one + `, "max_nodes": 5000`, func(w *world) { w.free, w.limits[onDemand] = 5000, 10000 }, []string{"concurrency ok runs 1000"}},
		{one, func(w *world) { w.concurrency = -1 }, []string{"concurrency warning can't be read"}},

		{one + `, "purchase": "spot"`, func(w *world) { w.noSpotRole = true }, []string{"spot-role failed create-service-linked-role"}},
		{one, func(w *world) { w.noSpotRole = true }, []string{"spot-role ok no pool"}},
	} {
		t.Run(c.want[0], func(t *testing.T) { doctortest.Want(t, examine(t, c.policy, c.spoil), c.want...) })
	}
}

func TestNothingPassesUnread(t *testing.T) {
	for _, f := range examine(t, `"pools": ["c7a.large"]`, func(w *world) { w.tablesErr = errors.New("no such table") }) {
		if f.Status == doctor.Passed {
			t.Errorf("without the tables: %+v", f)
		}
	}
}
