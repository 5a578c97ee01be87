# shellcheck shell=bash disable=SC2016,SC2154 # the commands are expanded when they are run
# One gzip file, and a mapper that is slower than the decoder. Each run starts without an index.

make_onegz() { data log; gzip < log > "$1"; }

group_split_gzip() {
  need_python
  data onegz.gz
  export RAPIDGZIP=${MRFS_PYTHON%/*}/rapidgzip
  enter mrfs 'mkdir out; XDG_CACHE_HOME=$PWD/cache mrfs run -q ../onegz.gz --split-compressed --map "$AWK" > out/all'
  enter_parallel '`rapidgzip | parallel --pipe`' \
    'mkdir out; "$RAPIDGZIP" -dc -P $CORES ../onegz.gz | parallel --will-cite --pipe --block $block -j $CORES -k "$AWK" > out/all'
  race onegz.gz "$sum_counts"
  ratio 'awk on one gzip file, first run' mrfs '`rapidgzip | parallel --pipe`' 0.8
}
