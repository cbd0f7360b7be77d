#!/usr/bin/env bash
# Prints the mirror to build a Debian system from: DEBIAN_MIRROR, or else the machine's own.
set -euo pipefail

own_mirror() {
	# shellcheck disable=SC2016 # The field is apt's.
	apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 2>/dev/null | awk '/^(https?|file):/ && !seen++'
}

mirror=${DEBIAN_MIRROR:-$(own_mirror || true)}
if [[ ! $mirror ]]; then
	echo "tools: apt knows no Debian mirror; run 'apt-get update', or set DEBIAN_MIRROR to one" >&2
	exit 1
fi
echo "$mirror"
