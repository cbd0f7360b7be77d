//go:build e2e

package firewall

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/nftables"
	"github.com/mdlayher/netlink"
	"golang.org/x/net/bpf"

	"github.com/nodewake/nodewake/internal/sim/fixture"
)

// isolatedVariable tells a copy of the test program that it was given a network of its own.
const isolatedVariable = "NODEWAKE_TEST_ISOLATED"

// isolate says whether the test may change the firewall. If not, it has run it again in new namespaces.
func isolate(t *testing.T) bool {
	if os.Getenv(isolatedVariable) != "" {
		devices, err := net.Interfaces()
		fixture.Must(t, err)
		for _, device := range devices {
			if device.Flags&net.FlagUp != 0 {
				t.Fatalf("%s is set, but this process has no network of its own", isolatedVariable)
			}
		}
		return true
	}
	cmd := exec.CommandContext(t.Context(), "unshare", "--net", "--map-root-user", os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=1m")
	cmd.Env = append(os.Environ(), isolatedVariable+"=1")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("in namespaces of its own: %v\n%s", err, out)
	}
	return false
}

func loopback(port uint16) []netip.AddrPort {
	return []netip.AddrPort{netip.AddrPortFrom(netip.MustParseAddr("127.0.0.1"), port), netip.AddrPortFrom(netip.IPv6Loopback(), port)}
}

func TestASecondCallReplacesTheRules(t *testing.T) {
	if !isolate(t) {
		return
	}
	fixture.Must(t, ReserveForRoot(loopback(81)))
	fixture.Must(t, ReserveForRoot(loopback(82)))
	listed, err := exec.Command("nft", "list", "ruleset").Output()
	fixture.Must(t, err)
	const want = `table inet nodewake {
	chain output {
		type filter hook output priority filter; policy accept;
		ip daddr 127.0.0.1 tcp dport 82 meta skuid != 0 reject with tcp reset
		ip6 daddr ::1 tcp dport 82 meta skuid != 0 reject with tcp reset
	}

	chain forward {
		type filter hook forward priority filter; policy accept;
		ip daddr 127.0.0.1 tcp dport 82 reject with tcp reset
		ip6 daddr ::1 tcp dport 82 reject with tcp reset
	}
}
`
	if diff := cmp.Diff(want, string(listed)); diff != "" {
		t.Errorf("the rules (-want +got):\n%s", diff)
	}
}

func TestASilentKernelGivesOneClearError(t *testing.T) {
	if !isolate(t) {
		return
	}
	dropAll, err := bpf.Assemble([]bpf.Instruction{bpf.RetConstant{Val: 0}})
	fixture.Must(t, err)
	err = reserve(loopback(81), 50*time.Millisecond, nftables.WithSockOptions(func(c *netlink.Conn) error { return c.SetBPF(dropAll) }))
	wantOneLine(t, err, os.ErrDeadlineExceeded)
}

// refusing is the socket of a kernel without nf_tables. It has one refusal for whatever is sent.
type refusing struct{ owed bool }

func (r *refusing) Send(netlink.Message) error           { r.owed = true; return nil }
func (r *refusing) SendMessages([]netlink.Message) error { r.owed = true; return nil }
func (*refusing) Close() error                           { return nil }
func (*refusing) SetDeadline(time.Time) error            { return nil }
func (*refusing) SetReadDeadline(time.Time) error        { return nil }
func (*refusing) SetWriteDeadline(time.Time) error       { return nil }

func (r *refusing) Receive() ([]netlink.Message, error) {
	if !r.owed {
		return nil, os.ErrDeadlineExceeded
	}
	r.owed = false
	return nil, syscall.EOPNOTSUPP
}

func TestAKernelWithoutNftablesGivesOneClearErrorAtOnce(t *testing.T) {
	if !isolate(t) {
		return
	}
	err := reserve(loopback(81), replyLimit, nftables.WithSockOptions(func(c *netlink.Conn) error {
		err := c.Close()
		*c = *netlink.NewConn(&refusing{}, 1)
		return err
	}))
	wantOneLine(t, err, syscall.EOPNOTSUPP)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("it waited for more replies: %v", err)
	}
}

func wantOneLine(t *testing.T, err, cause error) {
	t.Helper()
	if !errors.Is(err, cause) || strings.Contains(err.Error(), "\n") || !strings.Contains(err.Error(), "nf_tables") {
		t.Errorf("got %v, want one line that names nf_tables and %q", err, cause)
	}
}
