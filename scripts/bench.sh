#!/usr/bin/env bash
# Times mrfs and its peers on the same work, checks that they agree, and prints the
# ratios as Markdown. It needs 15 GiB of disk, and root for the rows that say so.
#
#   scripts/bench.sh [GROUP...]   mount decode write run count sort gzip split_gzip bzip2 route csv tables parquet pipe tiny hdfs s3 scale
#
# ROUNDS (5) is how often each is run. MIB (1024) scales all data. CHART=FILE draws an SVG.
# PAUSE (5) is how many seconds the machine idles before each timed run.
# BENCH_DIR keeps the data there for the next run.
set -euo pipefail
repo=$(readlink -f "$(dirname "$0")/..")
# shellcheck source=scripts/lib.sh
source "$repo/scripts/lib.sh"
for part in "$repo"/scripts/bench/*.sh; do
  # shellcheck source=/dev/null
  source "$part"
done

(($# > 0)) || set -- mount decode write run count sort gzip split_gzip bzip2 route csv tables parquet pipe tiny hdfs s3 scale
for group; do
  declare -F "group_$group" > /dev/null || { sed -n '2,/^set /s/^# \{0,1\}//p' "$0" >&2; exit 2; }
done
need parallel:parallel mawk:mawk bzip2:bzip2 lbzip2:lbzip2 fusermount3:fuse3 /usr/bin/time:time

chart=${CHART:+$(readlink -f "$CHART")}
dir=${BENCH_DIR:-$(mktemp -d)}
export ROUNDS=${ROUNDS:-5} PAUSE=${PAUSE:-5} MIB=${MIB:-1024} LC_ALL=C MRFS_HADOOP_PORT=${BENCH_HADOOP_PORT:-19600}
CORES=$(nproc)
export CORES SPLIT=$((MIB * 1024 / 8))K

clean_up() {
  unmount_if_mounted
  "$repo/scripts/hadoop.sh" stop
  stop_s3
  [[ -n ${BENCH_DIR:-} ]] || rm -rf "$dir"
}
mkdir -p "$dir/$MIB/bin"
chmod 755 "$dir"
cd "$dir/$MIB"
trap clean_up EXIT
CGO_ENABLED=0 go -C "$repo" build -trimpath -o "$PWD/bin/mrfs" ./cmd/mrfs
# The fastest awk leaves mrfs the least room to hide in.
ln -sf "$(command -v mawk)" bin/awk
export PATH=$PWD/bin:$PATH
: > ratios.tsv
: > scale.tsv

for group; do "group_$group"; done

echo "$CORES cores ($(sed -n 's/^model name.*: //p;T;q' /proc/cpuinfo)), Linux $(uname -r), median of $ROUNDS rounds"
awk -f "$repo/scripts/bench/table.awk" ratios.tsv
[[ ! -s scale.tsv ]] || { printf '\n| Work | Size | Time | Peak memory |\n|---|---|---|---|\n'; sed 's/\t/ | /g; s/.*/| & |/' scale.tsv; }
[[ -z $chart ]] || awk -f "$repo/scripts/bench/chart.awk" ratios.tsv > "$chart"
