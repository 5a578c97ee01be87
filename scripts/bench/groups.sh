# shellcheck shell=bash disable=SC2016,SC2154 # the commands are expanded when they are run
# The work, and how mrfs and each peer do it. Commands run in work/, beside the data.

# Tools so light that they hide none of the cost of feeding them. sum_counts adds up what they print.
export AWK='awk '\''{ n += NF } END { print n }'\''' GREP='grep -c ERROR'
sum_counts='awk '\''{ n += $1 } END { printf "%.0f\n", n }'\'' out/*'
export WORDS='awk '\''{ for (i = 1; i <= NF; i++) print $i }'\'''
mount_log='mrfs mount mnt ../log --split-size $SPLIT'
parallel='`parallel --pipepart`'

# on_each DIR TOOL [OUT] is the command that runs TOOL on each file of DIR, into the directory OUT.
on_each() { echo "mkdir -p ${3:-out}; ls $1 | xargs -P \$CORES -I{} sh -c \"\$$2 $1/{} > ${3:-out}/{}\""; }

# pipepart TOOL is the command with which GNU parallel runs TOOL on the log.
pipepart() { echo "mkdir out; parallel --will-cite --pipepart -a ../log --block \$block -j \$CORES -k \"\$$1\" > out/all"; }

# enter_splitters TOOL enters the usual ways to give TOOL the log in pieces.
enter_splitters() {
  enter 'real files' "$(on_each ../real "$1")"
  enter_parallel "$parallel" "$(pipepart "$1")"
  enter '`split -n l/K/N`' "mkdir out; seq 8 | xargs -P \$CORES -I{} sh -c \"split -n l/{}/8 ../log | \$$1 > out/{}\""
}

# mount_race WHO TOOL NAME GOAL
mount_race() {
  local each all='cat mnt/in/main/* > /dev/null'
  each=$(on_each mnt/in/main "$2")
  enter 'first read' "$each" "$mount_log"
  enter 'third read' "$each" "$mount_log; $all; $all"
  enter 'real files' "$(on_each ../real "$2")"
  enter_parallel "$parallel" "$(pipepart "$2")"
  race 'log real' "$sum_counts"
  ratio "$3 through the mount, first read ($1)" 'first read' "$parallel" "$4"
  ratio "$3 through the mount, first read ($1)" 'first read' 'real files'
  ratio "$3 through the mount, third read ($1)" 'third read' 'real files' 1.5
}
mount_rows() {
  mount_race "$1" AWK awk "$([[ $1 == root ]] && echo 0.9 || echo 1.0)"
  mount_race "$1" GREP '`grep -c`' "$([[ $1 == root ]] && echo 1.1 || echo 1.3)"
}
group_mount() { data log real; each_user mount_rows; }

# One worker leaves the other cores to whoever can decode ahead of it.
decode_rows() {
  enter mount 'mkdir out; for f in mnt/in/main/*; do $GREP $f; done > out/all' 'mrfs mount mnt ../gz 2> /dev/null'
  enter '`zcat`' 'mkdir out; for f in ../gz/*; do zcat $f | $GREP; done > out/all'
  race gz "$sum_counts"
  ratio "eight gzip files through the mount, one at a time ($1)" mount '`zcat`'
}
group_decode() { data gz; each_user decode_rows; }

write_rows() {
  local copy='ls ../real | head -4 | xargs -P $CORES -I{} sh -c "awk 1 ../real/{} > $to/{}"'
  enter out/ "to=mnt/out/main; $copy" 'mrfs mount mnt -o out'
  enter 'a plain directory' "to=out; $copy" 'mkdir out'
  race real 'cat out/*'
  ratio "awk writing into out/, before the commit ($1)" out/ 'a plain directory' "$([[ $1 == root ]] && echo 1.15 || echo 1.5)"
}
group_write() { data real; each_user write_rows; }

# run_race TOOL NAME GOAL
run_race() {
  enter run "mrfs run -q ../log --map \"\$$1\" -o out"
  enter_splitters "$1"
  race 'log real' "$sum_counts"
  ratio "\`run\` with $2" run 'real files' "$3"
  ratio "\`run\` with $2" run "$parallel"
  ratio "\`run\` with $2" run '`split -n l/K/N`'
}
group_run() {
  data log real
  run_race AWK awk 1.1
  run_race GREP '`grep -c`' 1.4
}

start_hadoop() {
  local exports
  # The jars go beside the data, where the ordinary user can read them too.
  exports=$(XDG_CACHE_HOME=$PWD/cache "${repo:?}/scripts/hadoop.sh" start)
  eval "$exports"
}

# Both peers count in a hash table in memory, and leave the words unsorted.
group_count() {
  local tally='`parallel --pipepart` with awk'\''s arrays'
  export TALLY='awk '\''{ for (i = 1; i <= NF; i++) n[$i]++ } END { for (word in n) print word "\t" n[word] }'\'''
  need_python
  data text
  enter :sum 'mrfs run -q ../text --map "$TALLY" --reduce :sum -o out'
  enter :count 'mrfs run -q ../text --map "$WORDS" --reduce :count -o out'
  enter_parallel "$tally" 'mkdir out; parallel --will-cite --pipepart -a ../text --block $block -j $CORES "$TALLY" |
    awk '\''{ n[$1] += $2 } END { for (word in n) print word "\t" n[word] }'\'' > out/all'
  enter DuckDB "duck \"COPY (SELECT word, count(*) FROM (SELECT unnest(string_split(replace(line, chr(9), ' '), ' ')) AS word
    FROM $(duck_lines ../text)) WHERE word != '' GROUP BY word) TO 'out/all' ($duck_plain)\"" 'mkdir out'
  race text 'sort out/*'
  less_pythons_start DuckDB
  ratio 'word count, awk'\''s arrays and `:sum`' :sum "$tally"
  ratio 'word count, a line a word and `:count`' :count "$(strongest "$tally" DuckDB)"
}

group_sort() {
  need_python
  data keys
  enter mrfs 'mrfs run -q ../keys --reducers 1 --memory $((MIB / 2))M > out'
  enter '`sort -S --parallel`' 'sort -S $((MIB / 2))M --parallel $CORES ../keys > out'
  enter DuckDB "duck \"SET memory_limit = '$((MIB / 2 > 256 ? MIB / 2 : 256))MiB'; COPY (FROM $(duck_lines ../keys) ORDER BY line) TO 'out' ($duck_plain)\""
  race keys 'cat out'
  less_pythons_start DuckDB
  ratio 'sorting unique keys in half their size' mrfs '`sort -S --parallel`' 0.7
  ratio 'sorting unique keys in half their size' mrfs DuckDB
}

group_gzip() {
  need_python
  data gz
  enter mrfs 'mrfs run -q ../gz --map "wc -l" > out'
  enter '`xargs -P rapidgzip`' 'ls ../gz | xargs -P $CORES -I{} sh -c "${MRFS_PYTHON%/*}/rapidgzip -dc -P 1 ../gz/{} | wc -l" > out'
  race gz 'sort out'
  ratio 'eight gzip files' mrfs '`xargs -P rapidgzip`'
}

group_bzip2() {
  data one.bz2
  enter mrfs 'mrfs cat ../one.bz2 > out'
  enter '`lbzip2`' 'lbzip2 -dc -n $CORES ../one.bz2 > out'
  race one.bz2 'cat out'
  ratio 'one bzip2 file' mrfs '`lbzip2`' 0.8
}

group_route() {
  need_python
  data half
  enter mrfs 'mrfs run -q ../half -o out --route "host={key}/{file}"'
  enter DuckDB "duck \"SET partitioned_write_max_open_files = 1000; COPY (FROM read_csv('../half', delim = '\t', quote = '', header = false,
    auto_detect = false, columns = {host: 'TEXT', rest: 'TEXT'})) TO 'out' ($duck_plain, PARTITION_BY host)\""
  race half 'grep -rc . out/host=* | awk -F "[/:]" "{ n[\$2] += \$4 } END { for (host in n) print host, n[host] }" | sort'
  less_pythons_start DuckDB
  ratio 'routing to 1,000 keys' mrfs DuckDB
}

group_csv() {
  data table.csv
  # Both account for the whole file: the splits must join up, and end where it does.
  enter mrfs 'mrfs splits ../table.csv --exact --json | grep -o "\"size\":[0-9]*" | awk -F: "{ n += \$2 } END { printf \"%.0f\n\", n }" > out'
  enter '`wc -l`' 'wc -l < ../table.csv > /dev/null; stat -c %s ../table.csv > out'
  race table.csv 'cat out'
  ratio 'finding all CSV boundaries' mrfs '`wc -l`' 5
}

hdfs_rows() {
  enter mount 'ls mnt/in/main | xargs -P $CORES -I{} sh -c "wc -l < mnt/in/main/{}" > out' 'mrfs mount mnt hdfs:///bench/log'
  enter '`hadoop fs -cat`' 'hadoop fs -cat /bench/log | wc -l > out'
  race "$HADOOP_HOME/data" 'awk "{ n += \$1 } END { print n }" out'
  ratio "reading from HDFS through the mount ($1)" mount '`hadoop fs -cat`' 0.7
}
group_hdfs() {
  data log
  start_hadoop
  hadoop fs -mkdir -p /bench
  hadoop fs -D "dfs.blocksize=$SPLIT" -put -f log /bench/
  each_user hdfs_rows
}
