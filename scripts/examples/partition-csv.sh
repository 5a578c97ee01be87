#!/usr/bin/env bash
# Writes a CSV's rows to a file for each value of COLUMN, each under the header.
#
#   partition-csv.sh CSV COLUMN OUT [OPTION…]
#
# There is no mapper and no shuffle. Splits end only where rows do, even if
# quoted fields hold line breaks, and the commit joins each key's rows in order.
set -euo pipefail

mrfs run "$1" --format csv --table -o "$3" --route "{col:$2}.csv" "${@:4}"
