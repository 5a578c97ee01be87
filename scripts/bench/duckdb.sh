# shellcheck shell=bash disable=SC2034 # the groups use duck_plain
# DuckDB as a peer. It gets as many threads as mrfs gets tasks.

# duck SQL runs it. Python's start counts against DuckDB, so less_pythons_start takes it off again.
duck() { "$MRFS_PYTHON" -c 'import duckdb, sys; duckdb.sql(f"SET threads = {sys.argv[1]}; SET enable_progress_bar = false; {sys.argv[2]}")' "$CORES" "$1"; }
export -f duck

# less_pythons_start NAME takes it off each of that contestant's times in the last race.
less_pythons_start() {
  local start=${EPOCHREALTIME/./} i rounds=()
  duck 'SELECT 1'
  start=$((${EPOCHREALTIME/./} - start))
  for i in ${times[$1]:?}; do rounds+=($((i > start ? i - start : 1))); done
  times[$1]=${rounds[*]}
}

# duck_lines FILE is that file as a table with the one column "line". duck_plain writes rows back as they are.
duck_lines() { echo "read_csv('$1', delim = chr(1), quote = '', escape = '', header = false, auto_detect = false, columns = {line: 'TEXT'})"; }
duck_plain="FORMAT csv, DELIMITER '\t', QUOTE '', ESCAPE '', HEADER false"
