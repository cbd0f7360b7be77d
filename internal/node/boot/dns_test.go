package boot

import (
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/net/dns/dnsmessage"

	"github.com/nodewake/nodewake/internal/schema/resources"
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

func TestTheWaitIsLongerOnlyForARecordThatIsOnItsWay(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		answer string
		// age is that of the name when the boot program reads it.
		age, want time.Duration
	}{
		"the zone lacks it":             {"EDA.internal.", 30 * s, 90 * s},
		"it has an earlier address":     {"10.0.0.99", 30 * s, 90 * s},
		"a slow boot":                   {"eda.internal.", 110 * s, 20 * s},
		"a reboot":                      {"eda.internal.", time.Hour, 20 * s},
		"a clock that is behind":        {"eda.internal.", -time.Hour, 121 * s},
		"the server doesn't see a zone": {".", 30 * s, 20 * s},
		"it sees only a parent":         {"internal.", 30 * s, 20 * s},
		"it doesn't answer":             {"timed out", 30 * s, 20 * s},
	} {
		synctest.Test(t, func(t *testing.T) {
			w, began := fullWorld(t), time.Now()
			w.node.settings.Setup = resources.SetupScript{}
			w.answers, w.namedAt, w.node.recordWait = []string{c.answer}, began.Add(-c.age), 20*s
			w.must(w.boot())
			if took := time.Since(began); took != c.want {
				t.Errorf("%s: slurmd started after %v, want %v", name, took, c.want)
			}
		})
	}
}

func TestALateRecordEndsTheLongerWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := fullWorld(t)
		w.node.settings.Setup = resources.SetupScript{}
		w.answers, w.namedAt, w.node.recordWait = append(slices.Repeat([]string{"eda.internal."}, 60), "10.0.0.7"), time.Now(), 20*time.Second
		w.must(w.boot())
		if n := len(w.asked()); n != 61 {
			t.Errorf("it asked %d times, want 61", n)
		}
	})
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

// askServer looks a name up on a name server that fills in its one reply.
func askServer(t *testing.T, name string, fill func(reply *dnsmessage.Message)) (answer, error) {
	t.Helper()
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
		fill(&message)
		packet, _ = message.Pack()
		_, _ = server.WriteTo(packet, from)
	}()
	return thisMachine{}.lookUp(t.Context(), netip.MustParseAddrPort(server.LocalAddr().String()), name)
}

// Every machine has localhost in /etc/hosts, as a node has its own name.
func TestLookUpIgnoresTheHostsFile(t *testing.T) {
	found, err := askServer(t, "localhost.", func(reply *dnsmessage.Message) {
		reply.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: reply.Questions[0].Name, Class: dnsmessage.ClassINET},
			Body:   &dnsmessage.AResource{A: [4]byte{10, 0, 0, 7}},
		}}
	})
	if err != nil || !slices.Equal(found.addresses, []netip.Addr{netip.MustParseAddr("10.0.0.7")}) {
		t.Errorf("got %v, %v; want the name server's answer", found, err)
	}
}

func TestLookUpNamesTheZoneThatLacksTheName(t *testing.T) {
	zone := dnsmessage.MustNewName("eda.internal.")
	found, err := askServer(t, "n-1.eda.internal.", func(reply *dnsmessage.Message) {
		reply.RCode = dnsmessage.RCodeNameError
		reply.Authorities = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: zone, Class: dnsmessage.ClassINET},
			Body:   &dnsmessage.SOAResource{NS: zone, MBox: zone},
		}}
	})
	if err != nil || len(found.addresses) > 0 || found.missingFrom != "eda.internal." {
		t.Errorf("got %+v, %v; want the zone's name", found, err)
	}
}
