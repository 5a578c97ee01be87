#!/usr/bin/env bash
# Builds a static tarball and a .deb for each architecture, in DIR.
#
#   scripts/package.sh [DIR [ARCH...]]     DIR is dist; ARCH is amd64 and arm64
set -euo pipefail
dist=$(realpath -m "${1:-$(dirname "$0")/../dist}")
architectures=("${@:2}")
((${#architectures[@]} > 0)) || architectures=(amd64 arm64)
cd "$(dirname "$0")/.."
umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export CGO_ENABLED=0

# What every architecture shares is written by a binary for this machine.
go build -trimpath -o "$work/mrfs" ./cmd/mrfs
read -r _ version _ < <("$work/mrfs" version)
share=$work/share
mkdir -p "$dist" "$share"/{doc/mrfs,bash-completion/completions,zsh/vendor-completions,fish/vendor_completions.d}
"$work/mrfs" completion bash > "$share/bash-completion/completions/mrfs"
"$work/mrfs" completion zsh > "$share/zsh/vendor-completions/_mrfs"
"$work/mrfs" completion fish > "$share/fish/vendor_completions.d/mrfs.fish"
"$work/mrfs" man "$share/man/man1"
gzip -9n "$share"/man/man1/*
cp -r README.md docs scripts/examples "$share/doc/mrfs"

# The binary holds these modules' code, so their licences go with it.
go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/mrfs | sort -u |
  while read -r module dir; do
    printf '\n== %s\n\n' "$module"
    find "$dir" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) -exec cat {} +
  done > "$share/doc/mrfs/third-party-licenses"

for arch in "${architectures[@]}"; do
  name=mrfs-$version-linux-$arch
  mkdir -p "$work/$name/bin" "$work/deb-$arch/DEBIAN"
  GOOS=linux GOARCH=$arch go build -ldflags='-s -w' -trimpath -o "$work/$name/bin/mrfs" ./cmd/mrfs
  cp -r "$share" "$work/$name"
  tar -C "$work" --owner=0 --group=0 --sort=name -czf "$dist/$name.tar.gz" "$name"

  mv "$work/$name" "$work/deb-$arch/usr"
  cat > "$work/deb-$arch/DEBIAN/control" << END
Package: mrfs
Version: $version
Architecture: $arch
Maintainer: The mrfs developers
Section: utils
Priority: optional
Recommends: fuse3
Installed-Size: $(du -sk "$work/deb-$arch/usr" | cut -f1)
Description: Hadoop's input and output layer as a file system
 Shows files as directories of whole-record splits, and commits what is written
 to named outputs, so that any Unix tool is a mapper.
END
  dpkg-deb --root-owner-group -Zgzip --build "$work/deb-$arch" "$dist/mrfs_${version}_$arch.deb" > /dev/null
done
ls "$dist"/mrfs[-_]"$version"*
