# shellcheck shell=bash disable=SC2016,SC2154 # the commands are expanded when they are run
# A log that comes through a pipe.

group_pipe() {
  local tool
  data log
  for tool in AWK GREP; do
    enter mrfs "mkdir out; cat ../log | mrfs run -q - --map \"\$$tool\" > out/all"
    enter_parallel '`parallel --pipe`' "mkdir out; cat ../log | parallel --will-cite --pipe --block \$block -j \$CORES -k \"\$$tool\" > out/all"
    race log "$sum_counts"
    ratio "${tool,,} on a pipe, with \`run\`" mrfs '`parallel --pipe`' 0.6
  done
}
