#!/usr/bin/env bash
# Lints, then runs every test with the race detector, against real mounts and real
# Hadoop and Slurm clusters on loopback. Arguments replace ./... for go test.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/lib.sh
source scripts/lib.sh

need jq:jq mlr:miller fusermount3:fuse3 shellcheck:shellcheck gcc:build-essential /usr/bin/python3:python3 rsync:rsync tmux:tmux \
  gawk:gawk bzip2:bzip2 zstd:zstd lz4:lz4 xz:xz-utils ps:procps logrotate:logrotate curl:curl /usr/bin/time:time javac:default-jdk-headless mvn:maven \
  slurmctld:slurmctld slurmd:slurmd sbatch:slurm-client munged:munge
need_python
# Where there is no udev to do it, let the tests' ordinary user mount too.
if [[ $EUID == 0 && ${CI:-} == true ]]; then chmod 666 /dev/fuse; fi

echo "Linting"
scripts/lint.sh

# Ports of their own keep these clusters apart from any that you have started.
export MRFS_HADOOP_PORT=${MRFS_HADOOP_PORT:-19800} MRFS_SLURM_PORT=${MRFS_SLURM_PORT:-16917}
export MRFS_SLURM_DIR=${MRFS_SLURM_DIR:-/tmp/mrfs-slurm-$UID-$MRFS_SLURM_PORT}
export MRFS_S3_PORT=${MRFS_S3_PORT:-19900}
trap 'scripts/hadoop.sh stop; scripts/slurm.sh stop; scripts/s3.sh stop' EXIT
start() {
  local exports
  echo "Starting $1"
  if exports=$("scripts/$1.sh" start "${@:2}"); then
    eval "$exports"
  else
    [[ ${CI:-} != true ]]
    echo "The tests that need $1 will be skipped." >&2
  fi
}
start hadoop --yarn
start slurm
start s3

# Many tests mostly wait, so more of them run at once than there are cores.
GORACE=atexit_sleep_ms=0 go test -race -parallel $(($(nproc) * 2)) -count 1 -timeout 30m "${@:-./...}"
