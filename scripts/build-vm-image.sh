#!/usr/bin/env bash
# Usage: build-vm-image.sh
#
# Builds what the virtual-machine test needs into .tools/vm, unless it is there:
#   root/     Debian 13, set up like its cloud image, with slurmd and munge
#   disk.img  the same as a disk, which each of the test's machines copies
#
# The test runs with Debian 13's libraries, so QEMU and its other programs come from root/ too.
set -euo pipefail

readonly cloud_image=linux-image-cloud-amd64,systemd-sysv,udev,dbus,cloud-init,dhcpcd-base,netplan.io,systemd-resolved,libnss-resolve,openssh-server,iproute2,procps
# bindfs gives the set-up script a FUSE mount. needrestart is what Ubuntu runs after each upgrade.
readonly node=slurmd,slurm-client,munge,bindfs,fuse3,needrestart
readonly test_host=qemu-system-x86,dnsmasq-base,openssh-client
readonly packages=$cloud_image,$node,$test_host

scripts=$(cd "$(dirname "$0")" && pwd)
readonly scripts vm=${scripts%/*}/.tools/vm
readonly root=$vm/root
export PATH=$PATH:/usr/sbin:/sbin

say() { echo "tools: $*" >&2; }
die() { say "$@" && exit 1; }

# apart runs a command as root. Whatever it mounts or starts ends with its namespaces.
apart() {
	local flags=(--mount --uts --pid --fork --kill-child)
	((EUID == 0)) || flags+=(--map-root-user --map-auto)
	unshare "${flags[@]}" "$@"
}

install_builders() {
	local as_root=()
	((EUID == 0)) || as_root=(sudo)
	command -v mmdebstrap >/dev/null && command -v mkfs.ext4 >/dev/null && return
	say "installing with apt: mmdebstrap e2fsprogs"
	"${as_root[@]}" "$scripts/apt-install.sh" mmdebstrap debian-archive-keyring e2fsprogs
}

build_root() {
	local mirror proxy=
	mirror=$("$scripts/debian-mirror.sh")
	eval "$(apt-config shell proxy Acquire::http::Proxy)"
	say "building Debian 13 with a kernel into .tools/vm, which takes a few minutes"
	apart rm -rf --one-file-system "$vm"
	mkdir -p "$vm"
	apart env ${proxy:+"http_proxy=$proxy"} mmdebstrap --mode=root --variant=minbase --include="$packages" \
		trixie "$root" "$mirror" >"$vm/build.log" 2>&1 || die "mmdebstrap failed:"$'\n'"$(tail "$vm/build.log")"
	rm "$vm/build.log"
}

build_disk() {
	echo localhost >"$root/etc/hostname"
	printf '127.0.0.1 localhost\n::1 localhost\n' >"$root/etc/hosts"
	echo '/dev/vda / ext4 defaults 0 0' >"$root/etc/fstab"
	ln -sf ../run/systemd/resolve/stub-resolv.conf "$root/etc/resolv.conf"
	# The first is as in the cloud image. The test logs in as root. RSA keys take long under emulation, and the disk has nothing to grow into.
	cat >"$root/etc/cloud/cloud.cfg.d/90-test.cfg" <<-'END'
		manage_etc_hosts: true
		disable_root: false
		ssh_genkeytypes: [ed25519]
		growpart: {mode: "off"}
		resize_rootfs: false
	END
	rm -f "$vm/disk.img"
	apart mkfs.ext4 -q -d "$root" "$vm/disk.img" 3G
}

# ensure NAME RECIPE builds a part, unless that recipe already has. The recipe is noted last, so half a part doesn't count.
ensure() {
	[[ $(cat "$vm/.$1" 2>/dev/null) == "$2" ]] && return
	install_builders
	rm -f "$vm/.$1"
	"build_$1"
	echo "$2" >"$vm/.$1"
}

[[ $(uname -m) == x86_64 ]] || die "the virtual machine runs this machine's build of nodewake-boot, which must be for x86-64"
ensure root "$packages"
ensure disk "$(declare -f build_disk)"
