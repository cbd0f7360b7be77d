#!/bin/sh
set -eu
umask 022
PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
cluster='@CLUSTER@'
program=/usr/local/bin/nodewake-boot
units=/run/systemd/system

die() {
	echo "nodewake: $*" >&2
	systemctl start --no-block nodewake-give-up.service
	exit 1
}
matches() { [ -f "$1" ] && [ "$(sha256sum <"$1")" = "$sum  -" ]; }

mkdir -p /run/nodewake $units/scope.d /etc/systemd/system/slurmd.service.d /etc/needrestart/conf.d
printf '%s\n' '@SETTINGS@' >/run/nodewake/node.json

# The boot program writes /run/nodewake/slurmd once the node is ready, so nothing
# can start slurmd sooner. This file is on disk, so that it applies even where cloud-init fails.
# A configless slurmd's runtime directory leads to its config, which the watchdog needs while slurmd is stopped.
cat >/etc/systemd/system/slurmd.service.d/zz-nodewake.conf <<END
[Unit]
ConditionPathExists=
ConditionPathExists=/run/nodewake/slurmd
[Service]
Type=simple
PIDFile=
ExecStart=
ExecStart=/bin/sh /run/nodewake/slurmd
Restart=on-failure
RestartSec=2
KillMode=process
RuntimeDirectoryPreserve=yes
END

# After an upgrade, Ubuntu's needrestart restarts every service that uses an old
# library. A job's launch or step that met the gap would fail.
cat >/etc/needrestart/conf.d/nodewake.conf <<'END'
$nrconf{override_rc}{qr(^(slurmd|munge)\.service$)} = 0;
END

# Slurm on a mount brings no unit.
[ -e /etc/systemd/system/slurmd.service ] || [ -e /usr/local/lib/systemd/system/slurmd.service ] ||
	[ -e /usr/lib/systemd/system/slurmd.service ] || [ -e /lib/systemd/system/slurmd.service ] ||
	cat >$units/slurmd.service <<END
[Unit]
Description=Slurm node daemon
After=munge.service network-online.target remote-fs.target
[Service]
EnvironmentFile=-/etc/sysconfig/slurmd
EnvironmentFile=-/etc/default/slurmd
Delegate=yes
LimitNOFILE=131072
LimitMEMLOCK=infinity
LimitSTACK=infinity
TasksMax=infinity
END

# Nothing waits for this unit, so it can wait for a name as long as it must. It
# follows the stage of cloud-init that sets the host name, under both of that
# stage's names.
# It contains the daemons that the set-up script leaves, such as those of FUSE
# mounts, and a stop would end them under running jobs. So only a shutdown stops
# it: not systemctl, needrestart, or the OOM killer's ending one of the daemons.
cat >$units/nodewake-boot.service <<END
[Unit]
Description=Make this instance a Slurm node
Wants=network-online.target nodewake-watchdog.service
After=network-online.target remote-fs.target cloud-init.service cloud-init-network.service
Before=slurmd.service
RefuseManualStop=yes
IgnoreOnIsolate=yes
[Service]
ExecStart=$program --cluster $cluster
RemainAfterExit=yes
OOMPolicy=continue
StandardError=journal+console
END
env | sed -nE 's/%/%%/g; s/^AWS_(ENDPOINT_URL|EC2_METADATA_SERVICE_ENDPOINT)=./Environment=&/p' >>$units/nodewake-boot.service

# The watchdog waits for neither the network nor the boot, so it also ends an instance that never becomes a node.
cat >$units/nodewake-watchdog.service <<END
[Unit]
Description=End this instance if it has no controller and no job
IgnoreOnIsolate=yes
[Service]
ExecStart=$program --cluster $cluster --watchdog
Restart=on-failure
RestartSec=10
StandardError=journal+console
END

# The watchdog is the boot program, so an instance without that program starts this instead.
# The instance stays if the boot has been started since, or if it could have a job.
cat >$units/nodewake-give-up.service <<END
[Unit]
Description=End this instance, which has no boot program
[Service]
ExecStart=/bin/sh -c 'sleep @TIMEOUT@ || exit; systemctl is-active nodewake-boot.service || test -e /run/nodewake/slurmd || grep -qsx -e slurmd -e slurmstepd /proc/*/comm || systemctl poweroff --ignore-inhibitors'
END

# A shutdown ends munge, then the jobs, then those daemons. With munge still up,
# Slurm would learn that the jobs had failed, and wouldn't requeue them. Jobs run
# in a scope whose name depends on how Slurm was built, so this is for every scope.
printf '[Unit]\nAfter=nodewake-boot.service\nBefore=munge.service\n' >$units/scope.d/nodewake.conf

# cloud-init is blocking the boot, so waiting for any job here would never end.
systemctl daemon-reload
[ -e /run/nodewake/slurmd ] || systemctl stop --no-block slurmd.service

case $(uname -m) in
x86_64) arch=x86_64 sum='@X86_64@' ;;
aarch64) arch=arm64 sum='@ARM64@' ;;
*) die "nodes must be x86_64 or arm64" ;;
esac

if [ -n "$sum" ] && ! matches $program; then
	python=/usr/libexec/platform-python
	[ -x $python ] || python=python3
	mkdir -p "${program%/*}"
	trap 'rm -f $program.new' EXIT
	$python -I - $arch $program.new <<'END' || die "can't download the boot program"
@DOWNLOAD@
END
	matches $program.new || die "the downloaded boot program doesn't have the checksum $sum"
	chmod 755 $program.new
	mv -f $program.new $program
	restorecon $program 2>/dev/null || true
fi
[ -x $program ] || die "the stack has no boot program for $arch, and the image has no $program"

# After a reboot, users' cron jobs may start before the unit does. The unit
# does this again, and is the one to report a failure.
$program --cluster "$cluster" --only-close-metadata || true
systemctl start --no-block nodewake-boot.service
