#!/usr/bin/env bash
# Usage: with-slurm-24.sh COMMAND [ARGUMENT...]
#
# Runs a command with Debian 13's /usr, and so with its Slurm 24.11, in place of
# the machine's. It is read-only, and only the command sees it.
# `install-tools.sh trixie` builds it. This script also suits `go test -exec`.
set -euo pipefail

readonly release=24.11
scripts=$(cd "$(dirname "$0")" && pwd)
readonly scripts root=${scripts%/*}/.tools/trixie

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

swap_system() {
	local path
	mount --no-mtab --bind -o ro "$root" "$root"
	# Go and checkouts live in these.
	for path in /usr/local /usr/src; do
		[[ ! -d $path ]] || mount --no-mtab --rbind "$path" "$root$path"
	done
	# The rest of /etc stays, for the machine's users and names.
	for path in /etc/alternatives /etc/ld.so.cache /usr; do
		mount --no-mtab --rbind "$root$path" "$path"
	done
	hash -r
}

# Another Slurm may still come first on PATH, from /opt or /usr/local.
check_release() {
	local program version
	for program in slurmctld slurmd scontrol squeue sinfo sbatch srun salloc scancel; do
		[[ $(type -P "$program") -ef /usr/bin/$program || $(type -P "$program") -ef /usr/sbin/$program ]] ||
			die "$program is '$(type -P "$program")', not Debian 13's; take its folder off PATH"
	done
	version=$(slurmctld -V)
	[[ $version == *" $release."* ]] || die "$root has $version, not Slurm $release"
}

if (($# == 0)) || [[ $1 == -* ]]; then
	echo "Usage: ${0##*/} COMMAND [ARGUMENT...]" >&2
	exit 2
fi
[[ -e $root/.packages ]] || die "there is no Debian 13 in $root; run 'scripts/install-tools.sh trixie'"
[[ /bin -ef /usr/bin && /lib -ef /usr/lib ]] || die "/bin and /lib must be links into /usr; install the usrmerge package"
apart=(unshare --mount --propagation private)
# slurmd and munged change users and groups, which takes a whole range of ids.
((EUID == 0)) || apart+=(--map-root-user --map-auto)
export PATH=$PATH:/usr/sbin
exec "${apart[@]}" bash -euc "$(declare -p root release && declare -f)"'
	swap_system
	check_release
	exec "$@"' "$0" "$@"
