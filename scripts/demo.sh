#!/usr/bin/env bash
# Builds mrfs, mounts the sample logs, and runs awk on their splits in parallel.
set -euo pipefail
repo=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=scripts/lib.sh
source "$repo/scripts/lib.sh"

[[ $EUID == 0 ]] || need fusermount3:fuse3
work=$(mktemp -d)
cleanup() {
  [[ ! -e $work/mnt/in ]] || mrfs unmount --abort "$work/mnt"
  rm -rf "$work"
}
trap cleanup EXIT
(cd "$repo" && CGO_ENABLED=0 go build -trimpath -o "$work/bin/" ./cmd/mrfs)
PATH=$work/bin:$PATH
cp -r "$repo/testdata/logs" "$work"
cd "$work"

show() {
  printf '\n$ %s\n' "$1"
  eval "$1"
}

show "mrfs mount mnt -i logs='logs/2024/05/*/*/' --split-size 12K -o errors=errors -o warnings=warnings"
show "ls -l mnt/in/logs"
show "head -n 4 mnt/meta/logs/splits.tsv"
show "ls mnt/in/logs | xargs -P4 -I{} sh -c 'awk /ERROR/ mnt/in/logs/{} > mnt/out/errors/{}'"
show "ls mnt/in/logs | xargs -P4 -I{} sh -c 'awk /WARN/ mnt/in/logs/{} >> mnt/out/warnings/all'"
show "mrfs unmount mnt"
show "ls errors warnings"
show "head -n 3 errors/split-00000"
show "cmp <(cat errors/split-*) <(awk /ERROR/ logs/2024/05/*/*/*) && echo 'The same as awk on the source files.'"
show "mrfs run 'logs/2024/05/*/*/' --map \"awk '{print \\\$2}'\" --reduce :count -q"
