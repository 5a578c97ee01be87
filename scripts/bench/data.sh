# shellcheck shell=bash
# The benchmark's data. Each make_NAME writes to the path that it is given.

# data NAME... makes those that are missing.
data() {
  local name
  for name; do
    [[ ! -e $name ]] || continue
    echo "Making $name" >&2
    rm -rf "$name.part"
    "make_${name%%.*}" "$name.part"
    mv "$name.part" "$name"
  done
}

# repeated FILE MIB prints FILE again and again, up to the last line that ends within MIB.
repeated() { { while cat "$1"; do :; done || true; } | head -c "$2M" | sed '$d'; }

# A web server's log, with one of 1,000 hosts first and an error in every hundredth line.
make_log() {
  awk -v size=$((MIB << 17)) 'BEGIN {
    srand(1); split("GET GET GET POST PUT", method); split("users orders items search login", path)
    for (n = 0; size > 0; n++) {
      line = sprintf("host%03d\t2024-05-01T%02d:%02d:%02d.%03dZ %s %s /api/v2/%s/%d %d %dms request=%08x",
        rand() * 1000, n / 3600000 % 24, n / 60000 % 60, n / 1000 % 60, n % 1000, rand() < 0.01 ? "ERROR" : "INFO",
        method[1 + int(rand() * 5)], path[1 + int(rand() * 5)], rand() * 1e6, rand() * 5e4, rand() * 900, rand() * 2e9)
      print line; size -= length(line) + 1
    }
  }' > eighth
  repeated eighth "$MIB" > "$1"
  rm eighth
}

# The log's splits as real files.
make_real() {
  data log
  mkdir "$1"
  for i in {0..7}; do mrfs cat log --split-size "$SPLIT" --split "$i" > "$1/split-0000$i"; done
}

make_half() { data real; cat real/split-0000[0-3] > "$1"; }

make_gz() {
  data real
  cp -r real "$1"
  find "$1" -type f -print0 | xargs -0 -P "$CORES" -n 1 gzip
}

make_one() { data real; bzip2 < real/split-00000 > "$1"; }

# Real words: the source of Go's standard library.
make_text() {
  find "$(go -C "${repo:?}" env GOROOT)/src/" -name '*.go' -type f -print0 | sort -z | xargs -0 cat | tr -cd '\t\n -~' > source
  repeated source $((MIB * 200 / 1024)) > "$1"
  rm source
}

make_keys() { head -c $((MIB * 768 * 99 / 100))K /dev/urandom | base64 -w 99 > "$1"; }

# Every row has a quoted field, and every tenth a line break and doubled quotes in it.
make_table() {
  data real
  awk '{ printf "%d,%s,%s,%s,\"%s, %s%s\",%s,%s\n", NR, $1, $2, $3, $4, $5, NR % 10 ? "" : "\nsaid \"\"no\"\"", $6, $7 }' real/* |
    { head -c "${MIB}M"; cat > /dev/null; } | tac | sed '0,/^[0-9]*1,/d' | tac > "$1"
}
