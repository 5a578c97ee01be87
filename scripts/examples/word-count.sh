#!/usr/bin/env bash
# Word count: the mapper writes a word a line, and :count counts equal keys.
#
#   word-count.sh INPUT OUT
# shellcheck disable=SC2016 # the quoted commands expand their own variables
set -euo pipefail

mrfs run "$1" -o "$2" --map 'awk "{ for (i = 1; i <= NF; i++) print \$i }"' --reduce :count
