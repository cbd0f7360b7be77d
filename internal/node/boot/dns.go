package boot

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/net/dns/dnsmessage"

	"github.com/nodewake/nodewake/internal/schema/record"
	"github.com/nodewake/nodewake/internal/schema/resources"
)

const (
	// resolvedStub is systemd-resolved's address, and resolvedServers lists the name servers behind it.
	resolvedStub    = "127.0.0.53"
	resolvedServers = "/run/systemd/resolve/resolv.conf"
	// queryLimit gives up on one name server's answer.
	queryLimit = time.Second
	// recordShowsWithin counts from when the cloud named the instance. A change that Route 53
	// throttles waits a minute for the next sweep, and may then take a minute to show.
	recordShowsWithin = 2 * time.Minute
)

// errRecordDue means that a name server sees the zone, so the node's record is only late.
var errRecordDue = errors.New("the zone doesn't have the node's address yet")

// answer is what a name server says of a name.
type answer struct {
	addresses []netip.Addr
	// missingFrom is the zone that would have the name, where the server says that there is none.
	missingFrom string
}

// AwaitRecord keeps a job from starting before its other nodes can find this
// one. Slurm itself uses addresses, so a late record is no reason to fail.
func (l linux) AwaitRecord(ctx context.Context, instance record.Instance, since time.Time) {
	if l.settings.Names != resources.Route53Names {
		return
	}
	name := string(instance.Node) + "." + l.zone()
	err := l.pollRecord(ctx, name, since.Add(l.recordWait))
	// With a name server that can't see the zone, a longer wait would only slow every wake.
	left := recordShowsWithin - max(time.Since(instance.NamedAt), time.Since(since))
	if errors.Is(err, errRecordDue) && left > 0 {
		err = l.pollRecord(ctx, name, time.Now().Add(left))
	}
	if err == nil {
		l.log.Info("the node's name resolves", "name", name)
	} else if ctx.Err() == nil {
		l.log.Warn("going on, though the node's name doesn't resolve to its address", "name", name, "error", err)
	}
}

func (l linux) zone() string { return strings.TrimSuffix(l.settings.Domain, ".") + "." }

// pollRecord returns the last check's error. Only the pauses end at the deadline, so the record is checked at least once.
func (l linux) pollRecord(ctx context.Context, name string, deadline time.Time) (err error) {
	waiting, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	_, _ = backoff.Retry(waiting, func() (struct{}, error) {
		err = l.checkRecord(ctx, name)
		return struct{}{}, err
	}, backoff.WithBackOff(doubling(time.Second)))
	return err
}

// checkRecord asks the name servers themselves. Go's resolver and
// systemd-resolved would both answer from the node's own line in /etc/hosts.
func (l linux) checkRecord(ctx context.Context, name string) error {
	servers := l.nameServers("/etc/resolv.conf")
	if len(servers) > 0 && servers[0].String() == resolvedStub {
		servers = l.nameServers(resolvedServers)
	}
	if len(servers) == 0 {
		return errors.New("resolv.conf has no name server")
	}
	var failures []error
	for _, server := range servers {
		found, err := l.system.lookUp(ctx, netip.AddrPortFrom(server, 53), name)
		switch {
		case err != nil:
		case slices.ContainsFunc(found.addresses, func(a netip.Addr) bool { return a.String() == l.identity.PrivateIP }):
			return nil
		case len(found.addresses) > 0, strings.EqualFold(found.missingFrom, l.zone()):
			err = fmt.Errorf("%s answers %v: %w", server, found.addresses, errRecordDue)
		default:
			err = fmt.Errorf("%s has no such name, and shows no sign of the zone", server)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

func (l linux) nameServers(file string) (servers []netip.Addr) {
	conf, _ := os.ReadFile(l.path(file))
	for line := range strings.Lines(string(conf)) {
		fields := strings.Fields(line)
		if len(fields) < 2 || fields[0] != "nameserver" {
			continue
		}
		if server, err := netip.ParseAddr(fields[1]); err == nil {
			servers = append(servers, server)
		}
	}
	return servers
}

func (thisMachine) lookUp(ctx context.Context, server netip.AddrPort, name string) (found answer, err error) {
	asked, err := dnsmessage.NewName(name)
	if err != nil {
		return found, err
	}
	reply, err := exchange(ctx, server, dnsmessage.Message{
		Header:    dnsmessage.Header{ID: uint16(rand.Uint32()), RecursionDesired: true},
		Questions: []dnsmessage.Question{{Name: asked, Type: dnsmessage.TypeA, Class: dnsmessage.ClassINET}},
	})
	if err != nil {
		return found, err
	}
	for _, resource := range reply.Answers {
		if address, ok := resource.Body.(*dnsmessage.AResource); ok {
			found.addresses = append(found.addresses, netip.AddrFrom4(address.A))
		}
	}
	for _, resource := range reply.Authorities {
		if resource.Header.Type == dnsmessage.TypeSOA {
			found.missingFrom = resource.Header.Name.String()
		}
	}
	return found, nil
}

func exchange(ctx context.Context, server netip.AddrPort, query dnsmessage.Message) (reply dnsmessage.Message, err error) {
	packet, err := query.Pack()
	if err != nil {
		return reply, err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "udp", server.String())
	if err != nil {
		return reply, err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(queryLimit)); err != nil {
		return reply, err
	}
	if _, err := conn.Write(packet); err != nil {
		return reply, err
	}
	const longestReply = 512
	packet = make([]byte, longestReply)
	n, err := conn.Read(packet)
	if err != nil {
		return reply, err
	}
	err = reply.Unpack(packet[:n])
	return reply, err
}
