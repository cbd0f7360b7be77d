//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
)

const checkout = "../.."

// chroot is a throwaway Debian 13, laid over the one that `make tools` builds.
// systemd and NFS are stand-ins, and apt has no sources.
type chroot struct {
	*cluster
	root string
	// variables are given to every command and service.
	variables []string
}

func (c *cluster) newChroot(variables ...string) chroot {
	if !isolated(c.t) {
		c.t.Fatal("a chroot needs namespaces of its own")
	}
	base, err := filepath.Abs(filepath.Join(checkout, ".tools", "trixie"))
	must(c.t, err)
	if _, err := os.Stat(filepath.Join(base, ".packages")); err != nil {
		c.t.Fatalf("%v; `make tools` builds it", err)
	}
	// Apart from the work folder, whose removal must not reach into a mount.
	disk, err := os.MkdirTemp("", "nw-chroot")
	must(c.t, err)
	d := chroot{c, filepath.Join(disk, "root"), append(variables,
		"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "AWS_EC2_METADATA_DISABLED=true", "RES_OPTIONS=attempts:0")}
	c.t.Cleanup(func() {
		if c.t.Failed() {
			c.t.Logf("the chroot's systemctl calls:\n%s\nits journal:\n%s", d.get("var/log/systemctl"), d.get("var/log/journal.txt"))
		}
		c.run("umount", "--lazy", disk)
		must(c.t, os.Remove(disk))
	})
	c.run("sh", "-ec", `mount -t tmpfs tmpfs "$0"; cd "$0"; mkdir upper work root
		mount -t overlay -o "lowerdir=$1,upperdir=upper,workdir=work" overlay root; cd root
		mount -t proc proc proc; mount --rbind /dev dev; mount -t tmpfs -o mode=755 tmpfs run; mkdir -p run/systemd/system run/lock`, disk, base)

	systemctl, err := os.ReadFile("testdata/head/systemctl.sh")
	must(c.t, err)
	for path, text := range map[string]string{
		"usr/bin/systemctl":        string(systemctl),
		"usr/local/sbin/mount":     "#!/bin/sh\necho \"$*\" >>/var/log/mounts\n",
		"etc/stand-in-environment": strings.Join(d.variables, "\n") + "\n",
		"etc/apt/sources.list":     "",
		"etc/resolv.conf":          "",
		"etc/hosts":                "127.0.0.1 localhost " + c.run("hostname") + "\n",
	} {
		d.put(path, text)
	}
	return d
}

func (d chroot) put(path, text string) {
	d.t.Helper()
	path = filepath.Join(d.root, path)
	must(d.t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(d.t, os.WriteFile(path, []byte(text), 0o755))
}

func (d chroot) get(path string) string {
	data, _ := os.ReadFile(filepath.Join(d.root, path))
	return string(data)
}

func (d chroot) inside(script string) []string {
	return append(append([]string{"-i"}, d.variables...), "chroot", d.root, "bash", "-ec", script)
}

func (d chroot) sh(script string) string {
	d.t.Helper()
	return d.run("env", d.inside(script)...)
}

func (d chroot) trySh(script string) (stdout, stderr string, exit int) {
	d.t.Helper()
	return d.try("env", d.inside(script)...)
}

func (d chroot) wantIn(what, text string, parts ...string) {
	d.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			d.t.Errorf("%s lacks %q:\n%s", what, part, text)
		}
	}
}
