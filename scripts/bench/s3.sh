# shellcheck shell=bash disable=SC2016,SC2154 # the commands are expanded when they are run
# S3: versitygw, behind a proxy that adds 30 ms to each request and limits each connection to 50 MB/s.

s3_proxy=

start_s3() {
  local exports
  export MRFS_S3_PORT=${BENCH_S3_PORT:-19700} MRFS_S3_DIR=$PWD
  command -v s5cmd > /dev/null || GOBIN=$PWD/bin go install github.com/peak/s5cmd/v2@v2.3.0
  go -C "$repo" build -o "$PWD/bin/slowproxy" ./internal/testing/slowproxy
  s3_proxy=starting
  # Like Amazon's servers, and unlike its own default, it keeps connections open.
  exports=$(VGW_KEEP_ALIVE=true "$repo/scripts/s3.sh" start)
  eval "$exports"
  export NEAR=$AWS_ENDPOINT_URL AWS_ENDPOINT_URL=http://127.0.0.1:$((MRFS_S3_PORT + 1))
  export S3_ENDPOINT_URL=$AWS_ENDPOINT_URL # s5cmd's name for it
  slowproxy $((MRFS_S3_PORT + 1)) "$MRFS_S3_PORT" &
  s3_proxy=$!
}

stop_s3() {
  [[ -n $s3_proxy ]] || return 0
  kill "$s3_proxy" 2> /dev/null || true
  s3_proxy=
  "$repo/scripts/s3.sh" stop
}

group_s3() {
  local s5='`s5cmd cat`' empty='s5cmd --endpoint-url $NEAR rm "s3://mrfs/out/*" &> /dev/null || true'
  data log
  start_s3
  s5cmd --endpoint-url "$NEAR" cp log s3://mrfs/log > /dev/null

  enter "$s5" 'mkdir out; s5cmd cat s3://mrfs/log | wc -l > out/all'
  enter run 'mkdir out; mrfs run -q s3://mrfs/log --map "wc -l" > out/all'
  enter mount 'mrfs mount mnt s3://mrfs/log --split-size $SPLIT
    mkdir out; ls mnt/in/main | xargs -P $CORES -I{} sh -c "wc -l < mnt/in/main/{} > out/{}"'
  enter cat 'mkdir out; mrfs cat s3://mrfs/log | wc -l > out/all'
  race "$MRFS_S3_DIR/mrfs-s3-$UID-$MRFS_S3_PORT/data/mrfs/log" "$sum_counts"
  ratio '`wc -l` on S3, with `run`' run "$s5" 1
  ratio '`wc -l` on S3, through the mount' mount "$s5" 1
  ratio '`wc -l` on S3, after `mrfs cat`' cat "$s5"

  # Each is timed whole, from before the first byte to after the commit. s5cmd has no commit.
  local files='mkdir files; for i in $(seq 1000); do echo "$i" > "files/$i.txt"; done'
  enter '`s5cmd cp`' 's5cmd cp "files/*" s3://mrfs/out/ > /dev/null' "$empty; $files"
  enter run 'mrfs run -q keys -o s3://mrfs/out --route {key}.txt' "$empty; paste <(seq 1000) <(seq 1000) > keys"
  enter mount 'mrfs exec -o s3://mrfs/out -- sh -c '\''cp files/* "$MRFS"/out/main/'\' "$empty; $files"
  race log 's5cmd --endpoint-url $NEAR cat "s3://mrfs/out/*.txt" | sort -n'
  ratio '1,000 small outputs on S3, with `run` (goal: 10 s)' run '`s5cmd cp`'
  ratio '1,000 small outputs on S3, through the mount (goal: 10 s)' mount '`s5cmd cp`'
  stop_s3
}
