package boot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/nodewake/nodewake/internal/text"
)

// networkManagerDir exists once NetworkManager runs.
const networkManagerDir = "/run/NetworkManager"

// addSearchDomain makes other nodes' short names resolve. It tells whichever program
// owns resolv.conf, which would otherwise undo it with the next DHCP lease.
func (l linux) addSearchDomain(ctx context.Context, domain string) error {
	const hooks = "/etc/dhcp/dhclient-enter-hooks.d"
	link, _ := os.Readlink(l.path("/etc/resolv.conf"))
	var err error
	switch {
	case l.has(networkManagerDir):
		err = l.searchWithNetworkManager(ctx, domain)
	case strings.Contains(link, "systemd/"):
		return l.searchWithResolved(ctx, domain)
	case l.has(hooks):
		err = l.write(hooks+"/nodewake", fmt.Sprintf("new_domain_search=%s\" ${new_domain_search:-}\"\n", text.ShellQuote(domain)), 0o644)
	}
	if err != nil {
		return err
	}
	// NetworkManager may be set to leave the file alone, and dhclient has run already.
	return l.edit("/etc/resolv.conf", func(conf string) string { return withSearchDomain(conf, domain) })
}

func (l linux) searchWithNetworkManager(ctx context.Context, domain string) error {
	device, err := l.defaultDevice()
	if err == nil {
		_, err = l.system.run(ctx, "nmcli", "device", "modify", device, "+ipv4.dns-search", domain)
	}
	return err
}

// searchWithResolved sets the domain on the link: systemd-resolved tries a
// global one only with global name servers, and the VPC's belongs to the link.
func (l linux) searchWithResolved(ctx context.Context, domain string) error {
	device, err := l.defaultDevice()
	if err != nil {
		return err
	}
	said, err := l.system.run(ctx, "resolvectl", "domain", device)
	if err != nil {
		return err
	}
	_, domains, _ := strings.Cut(said, "):")
	_, err = l.system.run(ctx, "resolvectl", append([]string{"domain", device}, withFirst(domain, strings.Fields(domains))...)...)
	if err != nil {
		return err
	}
	return l.searchAfterNetworkdRestarts(device, domain)
}

// searchAfterNetworkdRestarts adds the domain to the link's own settings.
// systemd-networkd forgets what resolvectl set when an upgrade restarts it.
func (l linux) searchAfterNetworkdRestarts(device, domain string) error {
	index, _ := os.ReadFile(l.path("/sys/class/net/" + device + "/ifindex"))
	// There is no such file where something else manages the link.
	state, _ := os.ReadFile(l.path("/run/systemd/netif/links/" + strings.TrimSpace(string(index))))
	for line := range strings.Lines(string(state)) {
		if file, found := strings.CutPrefix(strings.TrimSpace(line), "NETWORK_FILE="); found {
			return l.write("/run/systemd/network/"+path.Base(file)+".d/nodewake.conf", "[Network]\nDomains="+domain+"\n", 0o644)
		}
	}
	return nil
}

// defaultDevice is that of the best default route, which the kernel lists first.
func (l linux) defaultDevice() (string, error) {
	routes, err := os.ReadFile(l.path("/proc/net/route"))
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(routes)) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[1] == "00000000" {
			return fields[0], nil
		}
	}
	return "", errors.New("no network device has a default route")
}

// withSearchDomain keeps the domains in force, which are those of the last search or domain line.
func withSearchDomain(conf, domain string) string {
	var kept strings.Builder
	var domains []string
	for line := range strings.Lines(conf) {
		if fields := strings.Fields(line); len(fields) > 0 && (fields[0] == "search" || fields[0] == "domain") {
			domains = fields[1:]
		} else {
			fmt.Fprintln(&kept, strings.TrimSuffix(line, "\n"))
		}
	}
	return kept.String() + "search " + strings.Join(withFirst(domain, domains), " ") + "\n"
}

func withFirst(domain string, others []string) []string {
	return append([]string{domain}, slices.DeleteFunc(others, func(other string) bool { return other == domain })...)
}
