#!/bin/sh
# Moves a running agent to the new version. A stopped one stays stopped, and
# Slurm and its files are left alone.
set -e

# dpkg also runs this when it takes back a removal that was refused.
case $1 in abort-*) exit 0 ;; esac

if [ -z "${DPKG_ROOT:-}" ] && [ -d /run/systemd/system ] && systemctl --quiet is-active nodewake-agent.service; then
	systemctl restart nodewake-agent.service ||
		echo "nodewake: the agent didn't restart; 'journalctl -u nodewake-agent' says why" >&2
fi
