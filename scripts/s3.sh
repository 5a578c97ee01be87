#!/usr/bin/env bash
# A real S3 server on loopback, for tests, with one empty bucket named mrfs.
#
#   eval "$(scripts/s3.sh start)"   versitygw, which the first run builds with Go; prints the environment
#       --minio                     the minio on PATH instead
#   scripts/s3.sh stop              ends the server and removes its data
#
# It listens on MRFS_S3_PORT (19500) and keeps its files in a directory named after that, under
# MRFS_S3_DIR (/tmp), whose file system must have extended attributes. Its keys are no secret.
set -euo pipefail

version=v1.8.0
port=${MRFS_S3_PORT:-19500}
state=${MRFS_S3_DIR:-/tmp}/mrfs-s3-$UID-$port
built=${XDG_CACHE_HOME:-$HOME/.cache}/mrfs/versitygw-$version
key=mrfs-test secret=mrfs-test-secret endpoint=http://127.0.0.1:$port

die() { echo "s3.sh: $*" >&2; exit 1; }
usage() { sed -n '2,/^set /s/^# \{0,1\}//p' "$0" >&2; exit 2; }

# The server carries a mark in its environment, so a reused process ID is never taken for it.
running() { [ -f "$state/pid" ] && grep -qzxF "MRFS_S3_SERVER=$state" "/proc/$(cat "$state/pid")/environ" 2>/dev/null; }

build() {
  mkdir -p "$built"
  (
    flock 9
    [ ! -x "$built/versitygw" ] || exit 0
    echo "s3.sh: building versitygw into $built" >&2
    CGO_ENABLED=0 GOBIN=$built nice go install -trimpath "github.com/versity/versitygw/cmd/versitygw@$version"
  ) 9>"$built/lock"
}

launch() {
  local command
  case $1 in
    '')
      build
      command=(ROOT_ACCESS_KEY="$key" ROOT_SECRET_KEY="$secret" "$built/versitygw" --port "127.0.0.1:$port" --quiet posix)
      ;;
    --minio)
      command -v minio >/dev/null || die "minio is not installed"
      command=(MINIO_ROOT_USER="$key" MINIO_ROOT_PASSWORD="$secret" MINIO_UPDATE=off MINIO_BROWSER=off MINIO_CALLHOME_ENABLE=off
        minio server --quiet --certs-dir "$state/certs" --address "127.0.0.1:$port")
      ;;
    *) usage ;;
  esac
  mkdir -p "$state/data"
  [ -O "$state" ] || die "$state belongs to another user"
  setsid env "MRFS_S3_SERVER=$state" "${command[@]}" "$state/data" >"$state/log" 2>&1 </dev/null &
  echo $! >"$state/pid"
}

# The status is 409 if the bucket exists.
make_bucket() {
  curl -s -o /dev/null -w '%{http_code}' --noproxy '*' -m 5 -X PUT --aws-sigv4 aws:amz:us-east-1:s3 --user "$key:$secret" \
    -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' "$endpoint/mrfs" | grep -qE '^(200|409)$'
}

start() {
  command -v curl >/dev/null || die "curl is not installed"
  running || launch "${1:-}"
  local deadline=$((SECONDS + 60))
  until running && make_bucket; do
    if ((SECONDS > deadline)) || ! kill -0 "$(cat "$state/pid")" 2>/dev/null; then die "the server did not start: $(tail -n 3 "$state/log")"; fi
    sleep 0.1
  done
  echo "export MRFS_S3_PORT=$port AWS_ENDPOINT_URL=$endpoint AWS_REGION=us-east-1 AWS_EC2_METADATA_DISABLED=true"
  echo "export AWS_ACCESS_KEY_ID=$key AWS_SECRET_ACCESS_KEY=$secret"
  echo "unset AWS_PROFILE AWS_SESSION_TOKEN AWS_ENDPOINT_URL_S3"
}

stop() {
  if running; then kill -KILL "$(cat "$state/pid")"; fi
  while running; do sleep 0.05; done
  if [ -O "$state" ]; then rm -rf "$state"; fi
}

case ${1:-} in
  start) start "${@:2}" ;;
  stop) stop ;;
  *) usage ;;
esac
