//go:build e2e

package e2e

import (
	"net"
	"net/netip"
	"strings"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

// serveZone stands in for the VPC's name server. addressOf is called for each
// question about a node's IPv4 address, and gives none if the node has no record.
func serveZone(t testing.TB, host string, addressOf func(node string) netip.Addr) {
	conn, err := net.ListenPacket("udp", net.JoinHostPort(host, "53"))
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	go func() {
		for buffer := make([]byte, 1500); ; {
			n, from, err := conn.ReadFrom(buffer)
			if err != nil {
				return
			}
			var query dnsmessage.Message
			if query.Unpack(buffer[:n]) != nil || len(query.Questions) != 1 {
				continue
			}
			if reply, err := answerFromZone(query, addressOf).Pack(); err == nil {
				_, _ = conn.WriteTo(reply, from)
			}
		}
	}()
}

func answerFromZone(query dnsmessage.Message, addressOf func(node string) netip.Addr) *dnsmessage.Message {
	reply := &dnsmessage.Message{
		Header:    dnsmessage.Header{ID: query.ID, Response: true, Authoritative: true, RecursionDesired: true, RecursionAvailable: true},
		Questions: query.Questions,
	}
	question := query.Questions[0]
	node, inZone := strings.CutSuffix(question.Name.String(), "."+nodesDomain+".")
	if inZone && question.Type != dnsmessage.TypeA {
		return reply
	}
	var address netip.Addr
	if inZone {
		address = addressOf(node)
	}
	if !address.IsValid() {
		reply.RCode = dnsmessage.RCodeNameError
		return reply
	}
	reply.Answers = []dnsmessage.Resource{{
		Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET},
		Body:   &dnsmessage.AResource{A: address.As4()},
	}}
	return reply
}
