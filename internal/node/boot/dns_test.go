package boot

import (
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/net/dns/dnsmessage"
)

// asked lists the name servers that the boot asked, in turn.
func (w *world) asked() (servers []string) {
	for _, did := range w.did {
		if words := strings.Fields(did); words[0] == "ask" {
			servers = append(servers, words[1])
		}
	}
	return servers
}

func TestSlurmdWaitsUntilTheRecordIsTheNodesOwn(t *testing.T) {
	w := fullWorld(t)
	w.answers = []string{"no such host", "10.0.0.99", "10.0.0.7"}
	w.must(w.boot())
	w.did = w.did[:slices.Index(w.did, "systemctl restart slurmd.service")]
	if n := len(w.asked()); n != 3 {
		t.Errorf("it asked %d times before slurmd started, want 3", n)
	}
}

func TestOneNodeJobDoesNotWaitForTheRecord(t *testing.T) {
	w := fullWorld(t)
	w.oneNodeJob = true
	w.must(w.boot())
	if asked := w.asked(); len(asked) > 0 {
		t.Errorf("it asked %q", asked)
	}
}

func TestSetUpCountsTowardsTheWaitForTheRecord(t *testing.T) {
	w := fullWorld(t)
	w.answers, w.node.recordWait = []string{"no such host"}, 200*time.Millisecond
	w.script = "#!/bin/sh\nsleep 0.2\n"
	if err := w.boot(); err != nil {
		t.Errorf("a missing record failed the boot: %v", err)
	}
	if n := len(w.asked()); n != 1 {
		t.Errorf("it asked %d times after a set-up as long as the wait, want once", n)
	}
}

func TestNameServersBehindResolvedAreAsked(t *testing.T) {
	w := fullWorld(t)
	w.put("/etc/resolv.conf", "nameserver 127.0.0.53\n")
	w.put(resolvedServers, "# nameserver 10.0.0.1\nnameserver 10.0.0.2\nnameserver fd00:ec2::253\nsearch ec2.internal\n")
	w.answers = []string{"timed out", "10.0.0.7"}
	w.must(w.boot())
	if diff := cmp.Diff([]string{"10.0.0.2:53", "[fd00:ec2::253]:53"}, w.asked()); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// Every machine has localhost in /etc/hosts, as a node has its own name.
func TestLookUpIgnoresTheHostsFile(t *testing.T) {
	server, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.MustParseAddrPort("127.0.0.1:0")))
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	go func() {
		packet := make([]byte, 512)
		n, from, _ := server.ReadFrom(packet)
		var message dnsmessage.Message
		if message.Unpack(packet[:n]) != nil {
			return
		}
		message.Response = true
		message.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: message.Questions[0].Name, Class: dnsmessage.ClassINET},
			Body:   &dnsmessage.AResource{A: [4]byte{10, 0, 0, 7}},
		}}
		packet, _ = message.Pack()
		_, _ = server.WriteTo(packet, from)
	}()
	found, err := thisMachine{}.lookUp(t.Context(), netip.MustParseAddrPort(server.LocalAddr().String()), "localhost.")
	if err != nil || !slices.Equal(found, []netip.Addr{netip.MustParseAddr("10.0.0.7")}) {
		t.Errorf("got %v, %v; want the name server's answer", found, err)
	}
}
