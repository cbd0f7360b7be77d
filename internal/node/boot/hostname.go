package boot

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/schema/resources"
	"github.com/nodewake/nodewake/shared/lifecycle"
)

// hostsMark ends the one line of /etc/hosts that is ours.
const hostsMark = " # nodewake"

// TakeName leaves EC2's host name alone unless the cluster has a zone of its own.
func (l linux) TakeName(ctx context.Context, node lifecycle.NodeName) error {
	// In an image made from a node, the old line has another instance's address.
	if err := l.edit("/etc/hosts", withoutOwnLine); err != nil || l.settings.Names != resources.Route53Names {
		return err
	}
	domain := strings.TrimSuffix(l.settings.Domain, ".")
	if err := l.setHostname(ctx, string(node)); err != nil {
		return err
	}
	if err := l.addSearchDomain(ctx, domain); err != nil {
		return fmt.Errorf("add %s to the search domains: %w", domain, err)
	}
	full := string(node) + "." + domain
	return l.edit("/etc/hosts", func(hosts string) string {
		// The line goes first, because cloud-init may have given the name to a loopback address.
		return fmt.Sprintf("%s %s %s%s\n%s", l.identity.PrivateIP, full, node, hostsMark, hosts)
	})
}

func withoutOwnLine(hosts string) string {
	return strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(hosts)), func(line string) bool {
		return strings.HasSuffix(line, hostsMark+"\n")
	}), "")
}

// setHostname makes the name the static one. That outranks any from DHCP, and
// cloud-init leaves a static name alone once it differs from the one it set.
func (l linux) setHostname(ctx context.Context, name string) error {
	// NetworkManager and systemd-networkd ask systemd-hostnamed, whose older versions don't notice the file change.
	if l.has(networkManagerDir) || l.has("/run/systemd/netif/state") {
		if _, err := l.system.run(ctx, "hostnamectl", "set-hostname", name); err != nil {
			l.log.Warn("systemd-hostnamed wasn't told the name", "error", err)
		}
	}
	if err := l.write("/etc/hostname", name+"\n", 0o644); err != nil {
		return err
	}
	return l.system.setHostname(name)
}
