# shellcheck shell=bash disable=SC2016 # the commands are expanded when they are run
# Parquet against DuckDB.

# Orders, as DuckDB writes them, which take about MIB as JSON lines.
make_orders() {
  duck "COPY (SELECT i AS id, (hash(i, 1) % 1000000)::INT AS customer,
    TIMESTAMP '2024-05-01' + to_seconds(i // 7) AS placed, DATE '2024-05-01' + (hash(i, 2) % 400)::INT AS due,
    ['open', 'paid', 'shipped', 'returned'][1 + (hash(i, 3) % 4)::INT] AS status, 'host' || hash(i, 4) % 1000 AS host,
    ((hash(i, 5) % 10000000) / 100)::DECIMAL(9, 2) AS price, hash(i, 6) / 1e15 AS score, hash(i, 7) % 2 = 0 AS gift,
    CASE WHEN i % 10 > 0 THEN '/api/v2/items/' || hash(i, 8) END AS path
    FROM range($((MIB * 4800))) t(i)) TO '$1' (FORMAT parquet)"
}

group_parquet() {
  # The two spell timestamps and decimals differently, so the rest is compared.
  local sums="cat out/* | awk -F '[:,]' '{ ids += \$2; customers += \$4 } END { printf \"%d %.0f %.0f\", NR, ids, customers }'"
  need_python
  data orders.parquet
  enter stdout 'mrfs run -q ../orders.parquet -j $CORES > out/all' 'mkdir out'
  enter DuckDB "duck \"COPY (FROM '../orders.parquet') TO 'out/all' (FORMAT json)\"" 'mkdir out'
  # A commit waits for the disk, so here DuckDB does too.
  enter committed 'mrfs run -q ../orders.parquet -j $CORES -o out'
  enter 'DuckDB, then `sync`' "duck \"COPY (FROM '../orders.parquet') TO 'out' (FORMAT json, PER_THREAD_OUTPUT)\"; sync out/*"
  race orders.parquet "$sums"
  less_pythons_start DuckDB
  less_pythons_start 'DuckDB, then `sync`'
  ratio 'Parquet to JSON lines, in one file' stdout DuckDB 0.8
  ratio 'Parquet to JSON lines, in parts on disk' committed 'DuckDB, then `sync`' 0.8
}
