#!/usr/bin/env bash
# Packs the small files of DIR into one SequenceFile in PACKED, with names as
# keys and bytes as values, and then unpacks it into COPY through records/.
#
#   pack-files.sh DIR PACKED COPY
# shellcheck disable=SC2016 # the quoted commands expand their own variables
set -euo pipefail

# Each file is one record. A bytes value is written as hex, so it fits a line.
mrfs run "$1" --format whole --reducers 1 \
  -o "$2" --out-format sequence --out-types text,bytes \
  --map 'printf "%s\t" "${MRFS_FILE##*/}"; od -An -v -tx1 | tr -d "\n" | cut -c2-'

# Each record is a file of the value's exact bytes; NUMBER.key holds its key.
mkdir -p "$3"
mrfs exec "$2" -- bash -ec '
  for record in "$MRFS"/records/main/*/*; do
    name=$(< "${record%/*}/$((10#${record##*/})).key")
    cat "$record" > "$0/${name##*/}"
  done' "$3"
