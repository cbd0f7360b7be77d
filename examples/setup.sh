#!/bin/bash
# An example of a site's set-up script. Change the settings below, and delete
# the parts that you don't need. docs/images.md has the contract.
#
# It runs as root on every start of a node, before munge and slurmd, and once
# before that on an instance of a warm pool. If it fails, no job runs on the
# node, and `nodewake status NODE` shows its last lines.
set -euo pipefail

readonly nfs_home=nfs.example.internal:/home
readonly fsx_openzfs_tools=fs-0123456789abcdef0.fsx.us-east-1.amazonaws.com:/fsx/tools
readonly fsx_lustre_projects=fs-0123456789abcdef1.fsx.us-east-1.amazonaws.com@tcp:/abcdefgh
readonly ldap_uri=ldaps://ldap.example.internal
readonly ldap_base=dc=example,dc=internal
# Someone whom only the directory knows.
readonly known_user=alice
readonly licence_host=licences.example.internal licence_port=27000

die() {
	echo "set-up: $*" >&2
	exit 1
}

# step NAME starts a step that is timed until the next one.
step() { echo "$1" >"${NODEWAKE_STEPS:-/dev/null}"; }

# share TYPE SOURCE FOLDER OPTIONS
share() {
	mkdir -p "$3"
	mountpoint -q "$3" || timeout 60 mount -t "$1" -o "$4" "$2" "$3" || die "can't mount $2 on $3"
}

mount_shares() {
	share nfs "$nfs_home" /home nfsvers=4.1,hard,noresvport
	share nfs "$fsx_openzfs_tools" /tools nfsvers=4.1,hard,ro,nconnect=16
	share lustre "$fsx_lustre_projects" /projects relatime,flock
}

configure_sssd() {
	install -m 600 /dev/stdin /etc/sssd/sssd.conf <<-END
		[sssd]
		services = nss, pam
		domains = site

		[domain/site]
		id_provider = ldap
		ldap_uri = $ldap_uri
		ldap_search_base = $ldap_base
	END
	# Debian and Ubuntu add sss to nsswitch.conf as they install it.
	if command -v authselect >/dev/null; then authselect select sssd --force; fi
}

# A node that doesn't know its users would fail each job that it is given.
start_sssd() {
	systemctl restart sssd.service
	for _ in {1..20}; do
		getent passwd "$known_user" >/dev/null && return
		sleep 0.5
	done
	die "sssd can't find $known_user in $ldap_uri"
}

# Instance storage is blank after a stop, so it is made on every start. The
# disks are chosen by their model, which no EBS volume has.
make_scratch() {
	local disks device
	mkdir -p /scratch
	mapfile -t disks < <(lsblk --nodeps --noheadings --paths --output NAME,MODEL | awk '/Amazon EC2 NVMe Instance Storage/ { print $1 }')
	if ((${#disks[@]})) && ! mountpoint -q /scratch; then
		device=${disks[0]}
		if ((${#disks[@]} > 1)); then
			device=/dev/md/scratch
			# A reboot keeps the disks, and the array is put together again by itself.
			[[ -e $device ]] || mdadm --create "$device" --run --homehost=any --level=0 --raid-devices=${#disks[@]} "${disks[@]}"
		fi
		mkfs.xfs -q -f -K "$device"
		mount -o noatime "$device" /scratch
	fi
	chmod 1777 /scratch
}

check_licence_server() {
	timeout 5 bash -c ": </dev/tcp/$licence_host/$licence_port" ||
		die "the licence server $licence_host:$licence_port doesn't answer; check its security group"
}

# Once for each instance: whatever stays on its disk. There may be no node name yet.
if [[ $NODEWAKE_FIRST_START == true ]]; then
	step sssd-config
	configure_sssd
fi
if [[ $NODEWAKE_WARM_UP == true ]]; then exit 0; fi

# On every start: whatever a reboot or a stop undoes.
echo "set-up: $NODEWAKE_NODE is $NODEWAKE_INSTANCE_ID, a $NODEWAKE_INSTANCE_TYPE"
step mounts
mount_shares
step users
start_sssd
step scratch
make_scratch
if [[ $NODEWAKE_PARTITION == sim ]]; then
	step licences
	check_licence_server
fi
