#!/usr/bin/env bash
# Word count with only a mount, xargs and awk. word-count.sh is the same as one command.
#
#   word-count-mount.sh INPUT OUT
# shellcheck disable=SC2016 # the quoted commands expand their own variables
set -euo pipefail

mnt=$(mktemp -d)
trap 'rmdir "$mnt"' EXIT
mrfs mount "$mnt" "$1" -o "$2" --reducers 2 --atomic
trap 'mrfs unmount --abort "$mnt"; rmdir "$mnt"' EXIT

map='{ for (i = 1; i <= NF; i++) print $i "\t1" }'
# Appending "" keeps awk from taking the words 1 and 1.0 for one number.
reduce='NR > 1 && $1 "" != word { print word "\t" n; n = 0 }
  { word = $1 ""; n += $2 }
  END { if (NR) print word "\t" n }'

# each FROM TO PROGRAM runs awk on every file in FROM, four at a time.
each() {
  find "$mnt/$1" -type f -print0 |
    xargs -0 -r -n1 -P4 sh -c 'awk "$1" "$2" > "$0/${2##*/}"' "$mnt/$2" "$3"
}
each in/main shuffle/map "$map"
each shuffle/reduce out/main "$reduce"

mrfs unmount "$mnt"
trap 'rmdir "$mnt"' EXIT
