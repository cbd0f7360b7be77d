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

	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

const (
	// resolvedStub is systemd-resolved's address, and resolvedServers lists the name servers behind it.
	resolvedStub    = "127.0.0.53"
	resolvedServers = "/run/systemd/resolve/resolv.conf"
	// queryLimit gives up on one name server's answer.
	queryLimit = time.Second
)

// AwaitRecord keeps a job from starting before its other nodes can find this
// one. Slurm itself uses addresses, so a late record is no reason to fail.
func (l linux) AwaitRecord(ctx context.Context, node lifecycle.NodeName, since time.Time) {
	if l.settings.Names != resources.Route53Names {
		return
	}
	name := string(node) + "." + strings.TrimSuffix(l.settings.Domain, ".") + "."
	// Only the pauses end at the limit, so the record is checked at least once.
	waiting, cancel := context.WithDeadline(ctx, since.Add(l.recordWait))
	defer cancel()
	var lastErr error
	_, err := backoff.Retry(waiting, func() (struct{}, error) {
		lastErr = l.checkRecord(ctx, name)
		return struct{}{}, lastErr
	}, backoff.WithBackOff(doubling(time.Second)))
	if err == nil {
		l.log.Info("the node's name resolves", "name", name)
	} else if ctx.Err() == nil {
		l.log.Warn("going on, though the node's name doesn't resolve to its address", "name", name, "error", lastErr)
	}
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
		if slices.ContainsFunc(found, func(a netip.Addr) bool { return a.String() == l.identity.PrivateIP }) {
			return nil
		}
		if err == nil {
			err = fmt.Errorf("%s answers %v", server, found)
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

func (thisMachine) lookUp(ctx context.Context, server netip.AddrPort, name string) ([]netip.Addr, error) {
	asked, err := dnsmessage.NewName(name)
	if err != nil {
		return nil, err
	}
	reply, err := exchange(ctx, server, dnsmessage.Message{
		Header:    dnsmessage.Header{ID: uint16(rand.Uint32()), RecursionDesired: true},
		Questions: []dnsmessage.Question{{Name: asked, Type: dnsmessage.TypeA, Class: dnsmessage.ClassINET}},
	})
	if err != nil {
		return nil, err
	}
	var found []netip.Addr
	for _, answer := range reply.Answers {
		if address, ok := answer.Body.(*dnsmessage.AResource); ok {
			found = append(found, netip.AddrFrom4(address.A))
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
