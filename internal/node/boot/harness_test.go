package boot

import (
	"context"
	"errors"
	"log/slog"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/google/go-cmp/cmp"

	"github.com/nodewake/nodewake/internal/aws/fetch"
	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// world is a node's surroundings. Its files are under a temporary root, and all else is only noted.
type world struct {
	t    *testing.T
	node linux
	// did lists what was done to the system. Whatever starts with failing fails.
	did     []string
	failing string
	// answers are the name server's, in turn: an address, the zone that lacks
	// the name, or else an error. The last one repeats.
	answers []string
	script  string
	secret  fetch.Secret
	// owners are what the instance's record says, in turn.
	owners []record.Owner
	// oneNodeJob is what it says of the job.
	oneNodeJob bool
	// namedAt is when it says that the instance got its name.
	namedAt time.Time
	// lineCPUs is what it says of the node.
	lineCPUs int
	// onRead, if set, comes before each read of the record, and may fail it.
	onRead func(context.Context) error
	// report is the last of reports. The next lostReports writes fail.
	report      record.BootReport
	reports     []record.BootReport
	lostReports int
	reconnects  int
	// slept is how far the clock has jumped.
	slept atomic.Int64
	// units is what systemd says of them.
	units string
	// slurmVersion is what slurmd -V says.
	slurmVersion string
}

func newWorld(t *testing.T, settings resources.NodeSettings) *world {
	w := &world{t: t, answers: []string{"10.0.0.7"}, owners: []record.Owner{record.OwnedByNode}}
	if settings.SlurmPrefix == "" {
		settings.SlurmPrefix = "/opt/slurm"
	}
	w.node = linux{
		cluster: "eda", settings: settings, root: t.TempDir(), recordWait: time.Minute,
		system: w, source: w, log: slog.New(slog.DiscardHandler),
	}
	w.node.identity.InstanceID, w.node.identity.InstanceType, w.node.identity.PrivateIP = "i-1", "r7a.large", "10.0.0.7"
	w.node.identity.Region, w.node.identity.AvailabilityZone = "eu-west-1", "eu-west-1b"
	w.put("/opt/slurm/sbin/slurmd", "")
	w.put(mungeKeyFile, "the image's key")
	w.put("/proc/net/route", "Iface\tDestination\nens6\t0000000A\nens5\t00000000\n")
	return w
}

func (w *world) now() time.Time { return time.Now().Add(time.Duration(w.slept.Load())) }

func (w *world) boot() error { return w.bootUntil(w.t.Context()) }

func (w *world) bootUntil(ctx context.Context) error {
	output, err := OpenLog(w.node.path("/log"))
	w.must(err)
	defer output.Close()
	w.node.output = output
	return Boot{Instance: lifecycle.InstanceID(w.node.identity.InstanceID), Host: w.node, Cloud: w, Now: w.now, Log: w.node.log}.Run(ctx)
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) put(name, text string) { w.must(w.node.write(name, text, 0o755)) }

func (w *world) get(name string) string {
	data, _ := os.ReadFile(w.node.path(name))
	return string(data)
}

func (w *world) wantFile(name, want string) {
	w.t.Helper()
	if diff := cmp.Diff(want, w.get(name)); diff != "" {
		w.t.Errorf("%s (-want +got):\n%s", name, diff)
	}
}

// wantFailure boots, and checks that the cause is reported and that slurmd can't start.
func (w *world) wantFailure(cause string) {
	w.t.Helper()
	if err := w.boot(); err == nil || !strings.Contains(w.report.Error, cause) {
		w.t.Errorf("the boot ended with %v and reported %q, want %q", err, w.report.Error, cause)
	}
	if w.node.has(slurmdScript) || slices.Contains(w.did, "systemctl restart slurmd.service") || !w.report.SlurmdStartedAt.IsZero() {
		w.t.Errorf("slurmd was started: %q", w.did)
	}
}

func (w *world) do(words ...string) error {
	what := strings.ReplaceAll(strings.Join(words, " "), w.node.root, "")
	w.did = append(w.did, what)
	if w.failing != "" && strings.HasPrefix(what, w.failing) {
		return errors.New("refused")
	}
	return nil
}

func (w *world) run(_ context.Context, program string, args ...string) (string, error) {
	if program == "systemctl" && args[0] == "show" {
		return w.units, w.do("list units")
	}
	if slices.Contains(args, "-V") {
		return w.slurmVersion, nil
	}
	says := map[string]string{"resolvectl": "Link 2 (ens5): ec2.internal\n", "journalctl": "the unit's last words\n"}
	return says[program], w.do(append([]string{program}, args...)...)
}

func (w *world) setHostname(name string) error { return w.do("sethostname", name) }
func (w *world) closeMetadata() error          { return w.do("close metadata") }

func (w *world) divertMetadata(uint16) error { return w.do("divert metadata") }

func (w *world) AssumeRole(_ context.Context, role, limits, session string) (aws.Credentials, error) {
	return aws.Credentials{}, w.do("assume", role, limits, session)
}

func (w *world) dial(_ context.Context, address string) error { return w.do("dial", address) }

func (w *world) lookUp(_ context.Context, server netip.AddrPort, name string) (answer, error) {
	_ = w.do("ask", server.String(), "for", name)
	said := next(&w.answers)
	if strings.HasSuffix(said, ".") {
		return answer{missingFrom: said}, nil
	}
	address, err := netip.ParseAddr(said)
	if err != nil {
		return answer{}, err
	}
	return answer{addresses: []netip.Addr{address}}, nil
}

func (w *world) Object(_ context.Context, bucket, key string) ([]byte, error) {
	return []byte(w.script), w.do("get", bucket, key)
}

func (w *world) Secret(_ context.Context, id string) (fetch.Secret, error) {
	return w.secret, w.do("get", id)
}

func (w *world) Instance(ctx context.Context, id lifecycle.InstanceID) (record.Instance, error) {
	if w.onRead != nil {
		if err := w.onRead(ctx); err != nil {
			return record.Instance{}, err
		}
	}
	instance := record.Instance{ID: id, Owner: next(&w.owners), Partition: "sim", Pool: "big", NamedAt: w.namedAt, ForOneNodeJob: w.oneNodeJob, CPUs: w.lineCPUs}
	if instance.Owner == "" {
		return record.Instance{}, errors.New("throttled")
	}
	if instance.Owner != record.OwnedByWarmPool {
		instance.Node = "sim-big-3"
	}
	return instance, nil
}

func (w *world) PutBootReport(_ context.Context, report record.BootReport, _ time.Time) error {
	if w.lostReports > 0 {
		w.lostReports--
		return errors.New("throttled")
	}
	w.report, w.reports = report, append(w.reports, report)
	return nil
}

func (w *world) Reconnect() { w.reconnects++ }

func next[T ~string](turns *[]T) T {
	turn := (*turns)[0]
	if len(*turns) > 1 {
		*turns = (*turns)[1:]
	}
	return turn
}
