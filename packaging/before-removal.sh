#!/bin/sh
# Refuses to take away programs that Slurm still runs.
set -e

# An upgrade passes "upgrade" under dpkg, and the number of copies left under rpm.
case $1 in remove | 0) ;; *) exit 0 ;; esac

root=${DPKG_ROOT:-}
users=$(grep -lsE "(^|[ ='\"])/(usr/)?bin/nodewake" \
	"$root"/usr/local/libexec/nodewake/* "$root"/etc/systemd/system/nodewake-agent.service) || true
[ -n "$users" ] || exit 0

cat >&2 <<END
nodewake is still installed into Slurm. These files run the package's programs:
$users
Without them no node is woken or released, by nodewake or by another autoscaler.
Run 'nodewake uninstall' first.
END
[ "${NODEWAKE_FORCE_REMOVE:-}" = 1 ] && exit 0
echo "To remove the package all the same, set NODEWAKE_FORCE_REMOVE=1." >&2
exit 1
