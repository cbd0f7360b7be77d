#!/usr/bin/env bash
# Usage: release.sh DIR ARCH...
#
# Builds into DIR an archive, a .deb and an .rpm for each ARCH (amd64, arm64),
# and their checksums. The version is $VERSION, or else the commit's tag.
set -euo pipefail
umask 022

die() { echo "release: $*" >&2 && exit 1; }

(($# >= 2)) || { echo "Usage: $0 DIR ARCH..." >&2 && exit 2; }
out=$(realpath -m "$1")
shift
cd "$(dirname "$0")/.."
checkout=$PWD
export CGO_ENABLED=0 PATH=$checkout/.tools/bin:$PATH

# A snapshot sorts below every tagged version, so that any of them upgrades it.
version_from_git() {
	local commit
	commit=$(git rev-parse --short HEAD) || die "this is no git checkout; name the release, as in VERSION=v1.2.3"
	if [[ $(git status --porcelain) ]] || ! git describe --tags --exact-match --match 'v[0-9]*' 2>/dev/null; then
		echo "v0.0.0-$(date -u +%Y%m%d%H%M%S).g$commit"
	fi
}

version=${VERSION:-$(version_from_git)}
[[ $version =~ ^v[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.]+)?$ ]] || die "'$version' is no version such as v1.2.3 or v1.2.3-rc.1"
for arch; do [[ $arch == amd64 || $arch == arm64 ]] || die "unknown architecture '$arch'; use amd64 or arm64"; done
command -v nfpm >/dev/null || die "nfpm is missing; scripts/install-tools.sh nfpm builds it"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/out" "$work/completions"

# build ARCH compiles the programs into $work/linux-ARCH, once.
build() {
	[[ -d $work/linux-$1 ]] || GOOS=linux GOARCH=$1 go build -o "$work/linux-$1/" \
		-ldflags "-s -w -X github.com/nodewake/nodewake/internal/version.stamped=$version" ./cmd/...
}

build "$(go env GOHOSTARCH)"
for shell in bash zsh fish; do
	"$work/linux-$(go env GOHOSTARCH)/nodewake" completion "$shell" >"$work/completions/nodewake.$shell"
done

for arch; do
	build "$arch"
	name=nodewake_${version#v}_linux_$arch
	mkdir "$work/$name"
	cp -R "$work/linux-$arch"/* "$work/completions" LICENSE README.md CHANGELOG.md docs examples "$work/$name"
	rm -rf "$work/$name/examples/starter" # It builds from the source.
	tar --create --gzip --sort=name --owner=0 --group=0 --numeric-owner --file "$work/out/$name.tar.gz" --directory "$work" "$name"
	cp -R packaging "$work/$name"
	for format in deb rpm; do
		(cd "$work/$name" && ARCH=$arch VERSION=$version nfpm package --config packaging/nfpm.yaml --packager "$format" --target "$work/out") >/dev/null
	done
done

(cd "$work/out" && sha256sum -- * >../SHA256SUMS)
mkdir -p "$out"
mv "$work/out"/* "$work/SHA256SUMS" "$out"
awk -v out="$out" '{ print out "/" $2 }' "$out/SHA256SUMS"
