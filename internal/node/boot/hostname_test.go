package boot

import (
	"os"
	"slices"
	"testing"

	"github.com/nodewake/nodewake/internal/schema/resources"
)

func TestHostsHasOneLineOfOurs(t *testing.T) {
	const theirs = "127.0.0.1 localhost\n"
	w := fullWorld(t)
	w.put("/etc/hosts", "10.9.9.9 old-1.eda.internal old-1 # nodewake\n"+theirs)
	w.must(w.boot())
	w.must(w.boot())
	w.wantFile("/etc/hosts", "10.0.0.7 sim-big-3.eda.internal sim-big-3 # nodewake\n"+theirs)
	w.wantFile("/etc/hostname", "sim-big-3\n")
}

func TestEC2NamesAreKept(t *testing.T) {
	for _, mode := range []resources.NameMode{"", resources.EC2Names} {
		w := newWorld(t, resources.NodeSettings{Names: mode})
		w.must(w.boot())
		if len(w.did) != 4 || w.node.has("/etc/hostname") || w.node.has("/etc/resolv.conf") || w.node.has("/etc/hosts") {
			t.Errorf("with names %q the boot did %q, want only munge and slurmd started", mode, w.did)
		}
	}
}

func TestSearchDomain(t *testing.T) {
	const before = "domain old\nnameserver 10.0.0.2\nsearch ec2.internal eda.internal"
	const after = "nameserver 10.0.0.2\nsearch eda.internal ec2.internal\n"
	wantDone := func(w *world, commands ...string) {
		for _, command := range commands {
			if !slices.Contains(w.did, command) {
				w.t.Errorf("the boot did %q, want %q among them", w.did, command)
			}
		}
	}

	t.Run("dhclient", func(t *testing.T) {
		w := fullWorld(t)
		w.put("/etc/resolv.conf", before)
		w.put("/etc/dhcp/dhclient-enter-hooks.d/debug", "")
		w.must(w.boot())
		w.wantFile("/etc/resolv.conf", after)
		w.wantFile("/etc/dhcp/dhclient-enter-hooks.d/nodewake", `new_domain_search='eda.internal'" ${new_domain_search:-}"`+"\n")
	})
	t.Run("NetworkManager", func(t *testing.T) {
		w := fullWorld(t)
		w.put("/etc/resolv.conf", before)
		w.put("/run/NetworkManager/resolv.conf", "")
		w.must(w.boot())
		w.wantFile("/etc/resolv.conf", after)
		wantDone(w, "hostnamectl set-hostname sim-big-3", "nmcli device modify ens5 +ipv4.dns-search eda.internal")
	})
	t.Run("systemd-resolved", func(t *testing.T) {
		w := fullWorld(t)
		w.put("/run/systemd/resolve/stub-resolv.conf", before)
		w.put("/run/systemd/netif/state", "")
		w.put("/sys/class/net/ens5/ifindex", "2\n")
		w.put("/run/systemd/netif/links/2", "OPER_STATE=routable\nNETWORK_FILE=/etc/systemd/network/70-ens5.network\nNETWORK_FILE_DROPINS=\"\"\n")
		w.must(os.Remove(w.node.path("/etc/resolv.conf")))
		w.must(os.Symlink("../run/systemd/resolve/stub-resolv.conf", w.node.path("/etc/resolv.conf")))
		w.must(w.boot())
		w.wantFile("/etc/resolv.conf", before)
		wantDone(w, "hostnamectl set-hostname sim-big-3", "resolvectl domain ens5 eda.internal ec2.internal")
		w.wantFile("/run/systemd/network/70-ens5.network.d/nodewake.conf", "[Network]\nDomains=eda.internal\n")
	})
}
