#!/usr/bin/env bash
# Cleans hourly logs in DATA/yyyy/MM/dd/HH/ into OUT/yyyy/MM/dd/.
#
#   clean-logs.sh DATA OUT DAYS      DAYS is a glob: 2024/05/17, or '2024/05/*'
#
# The mapper puts the day before each line, and the route makes it a directory.
# With a route, replace clears only the directories written to, so running one
# day again leaves the others alone.
# shellcheck disable=SC2016 # the quoted commands expand their own variables
set -euo pipefail

mrfs run "$1/$3/*/" -o "$2" --route '{key}/part-{task}' --if-exists replace --map '
  day=$(echo "$MRFS_FILE" | grep -Eo "[0-9]{4}/[0-9]{2}/[0-9]{2}" | tail -1)
  grep -v -e "^ *$" -e DEBUG | sed "s|^|$day\t|"'
