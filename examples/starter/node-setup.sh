#!/bin/bash
# Prepares a stock Debian 13 instance to be a node of the starter cluster.
# bake-image.sh runs the once-only part ahead of time.
set -euo pipefail
export DEBIAN_FRONTEND=noninteractive

readonly packages=(munge slurmd slurm-client nfs-common)

step() { echo "$1" >"${NODEWAKE_STEPS:-/dev/null}"; }

# patiently COMMAND... outlasts apt's locks. The stack's setup_timeout ends it.
patiently() { until "$@"; do sleep 2; done; }

installed() {
	[[ $(dpkg-query --show --showformat '${db:Status-Status}\n' "$@" 2>/dev/null | grep -cx installed) == "$#" ]]
}

# Once for each disk.
if ! installed "${packages[@]}"; then
	step packages
	patiently apt-get -q update --error-on=any
	apt-get -qy -o DPkg::Lock::Timeout=120 install --no-install-recommends "${packages[@]}"
fi
# Users need the ids that they have on the head node.
id hpc &>/dev/null || useradd --uid 2000 --user-group --no-create-home --shell /bin/bash hpc
if [[ $NODEWAKE_WARM_UP == true ]]; then exit 0; fi

# On every start.
step home
mountpoint -q /home ||
	mount -t nfs4 -o nfsvers=4.1,rsize=1048576,wsize=1048576,hard,timeo=600,noresvport home.starter.internal:/ /home
