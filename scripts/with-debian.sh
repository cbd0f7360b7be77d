#!/usr/bin/env bash
# Usage: with-debian.sh trixie|testing COMMAND [ARGUMENT...]
#
# Runs a command with that Debian's /usr, and so with its Slurm, in place of the
# machine's. It is read-only, and only the command sees it. `install-tools.sh`
# builds it. This script also suits `go test -exec`.
set -euo pipefail

if (($# < 2)) || [[ $1 != trixie && $1 != testing ]]; then
	echo "Usage: ${0##*/} trixie|testing COMMAND [ARGUMENT...]" >&2
	exit 2
fi
scripts=$(cd "$(dirname "$0")" && pwd)
readonly scripts suite=$1 root=${scripts%/*}/.tools/$1
shift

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
check_path() {
	local program
	for program in slurmctld slurmd scontrol squeue sinfo sbatch srun salloc scancel; do
		[[ $(type -P "$program") -ef /usr/bin/$program || $(type -P "$program") -ef /usr/sbin/$program ]] ||
			die "$program is '$(type -P "$program")', not that of Debian $suite; take its folder off PATH"
	done
}

[[ -e $root/.packages ]] || die "there is no Debian $suite in $root; run 'scripts/install-tools.sh $suite'"
[[ /bin -ef /usr/bin && /lib -ef /usr/lib ]] || die "/bin and /lib must be links into /usr; install the usrmerge package"
apart=(unshare --mount --propagation private)
# slurmd and munged change users and groups, which takes a whole range of ids.
((EUID == 0)) || apart+=(--map-root-user --map-auto)
export PATH=$PATH:/usr/sbin
exec "${apart[@]}" bash -euc "$(declare -p root suite && declare -f)"'
	swap_system
	check_path
	exec "$@"' "$0" "$@"
