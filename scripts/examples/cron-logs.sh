#!/usr/bin/env bash
# Adds each new error in LOGS to OUT/yyyy-MM-dd/, once. It is meant for cron:
#
#   */5 * * * *  cron-logs.sh '/var/log/app/app.log*' /data/errors
#
# The glob must match the rotated logs too, or what was written just before a rotation
# is missed. A run that fails, is killed or meets another leaves its lines to the next.
# shellcheck disable=SC2016 # the quoted commands expand their own variables
set -euo pipefail

mrfs run -q "$1" --only-new -o "$2" --route '{key}/errors-{task}' \
  --map 'awk "/ERROR/ { print substr(\$1, 1, 10) \"\t\" \$0 }"'
