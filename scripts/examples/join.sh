#!/usr/bin/env bash
# A reduce-side join of CUSTOMERS, a CSV of id,name under a header, and ORDERS,
# lines of id=amount.
#
#   join.sh CUSTOMERS ORDERS OUT
#
# Each input has its own mapper, which tags its values with their type, as a
# GenericWritable does. Sorting the tags in reverse brings a customer's name
# (text) to the reducer before the amounts (int).
# shellcheck disable=SC2016 # the quoted commands expand their own variables
set -euo pipefail

mrfs run -o "$3" \
  -i customers="$1" --set customers.format=csv --set customers.header=drop \
  --set customers.map='sed -E "s/^([^,]*),\"?(.*[^\"])\"?$/\1\ttext\t\2/"' \
  -i orders="$2" --set orders.format=kv --set orders.separator== \
  --set orders.map='sed "s/\t/\tint\t/"' \
  --sort 1,2r --reduce 'awk -F "\t" -v OFS="\t" '\''
    $2 == "text" { id = $1 ""; name = $3 }
    $2 == "int" && $1 "" == id { print id, name, $3 }'\'
