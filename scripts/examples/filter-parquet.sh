#!/usr/bin/env bash
# Mounts a partitioned Parquet directory, filters its rows with jq, and writes Parquet.
#
#   filter-parquet.sh LAKE COLUMNS FILTER OUT [OPTION…]
#   filter-parquet.sh orders year,id,price 'select(.year == "2024" and .price > 100)' large
#
# COLUMNS may name the NAME=VALUE directories, and only those columns are read. The result
# has their types. If jq fails on any split, or a value does not fit, nothing is published.
# shellcheck disable=SC2016 # the quoted commands expand their own variables
set -euo pipefail

export FILTER=$3
mrfs exec "$1" --recursive --columns "$2" -o "$4" --out-format parquet --out-schema input "${@:5}" -- sh -c '
  ls "$MRFS/in/main" | xargs -r -P 4 -n 1 sh -c '\''jq -c "$FILTER" "$MRFS/in/main/$0" > "$MRFS/out/main/$0"'\'
