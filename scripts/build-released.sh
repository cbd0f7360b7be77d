#!/usr/bin/env bash
# Builds `nodewake` as it was last released, unless .tools/ has it already, and
# prints its path. The upgrade test starts from it. That one program also holds
# the release's hooks, and its handlers for local mode.
set -euo pipefail
cd "$(dirname "$0")/.."

readonly released=9eb0f1d
readonly program=$PWD/.tools/released/$released/nodewake

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

if [[ ! -x $program ]]; then
	command -v git >/dev/null || die "there is no git here; run scripts/${0##*/} outside with-debian.sh first"
	git cat-file -e "$released^{commit}" || die "this checkout lacks commit $released; run 'git fetch --unshallow'"
	mkdir -p "${program%/*}"
	tree=$(mktemp -d "${program%/*}/source.XXXXXX")
	trap 'rm -rf "$tree"' EXIT
	git archive "$released" | tar -x -C "$tree"
	go build -C "$tree" -buildvcs=false -o nodewake \
		-ldflags "-s -w -X github.com/nodewake/nodewake/internal/version.stamped=$released" ./cmd/nodewake
	mv "$tree/nodewake" "$program"
fi
echo "$program"
