#!/usr/bin/env bash
# Lints, then runs every test with the race detector, against real mounts and real
# Hadoop, Slurm and S3 servers on loopback. Arguments replace ./... for go test.
#
# --quick is for everyday work: no linters, no clusters, no race detector and no long trials.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/lib.sh
source scripts/lib.sh

# run_tests ARG... is go test, with a line for each package and for each test that takes a second.
run_tests() {
  # Many tests mostly wait, so more of them run at once than there are cores.
  "$(go -C tools tool -n gotestsum)" --format testname -- -parallel $(($(nproc) * 2)) -timeout 30m "$@" |
    grep --line-buffered -vE '^(EMPTY |(PASS|SKIP) .*\(0\.[0-9]+s\)$|PASS [^ ]*\.[^ ]*/)'
}

need fusermount3:fuse3 gcc:build-essential /usr/bin/python3:python3 rsync:rsync tmux:tmux jq:jq mlr:miller gawk:gawk mawk:mawk \
  bzip2:bzip2 zstd:zstd lz4:lz4 xz:xz-utils ps:procps logrotate:logrotate curl:curl /usr/bin/time:time bindfs:bindfs
need_python
# Where there is no udev to do it, let the tests' ordinary user mount too.
if [[ $EUID == 0 && ${CI:-} == true ]]; then chmod 666 /dev/fuse; fi

if [[ ${1:-} == --quick ]]; then
  shift
  CI='' CGO_ENABLED=0 run_tests -short -trimpath "${@:-./...}"
  exit
fi

need shellcheck:shellcheck javac:default-jdk-headless mvn:maven slurmctld:slurmctld slurmd:slurmd sbatch:slurm-client munged:munge ip:iproute2
[[ -z ${MRFS_SLOW_TESTS:-} ]] || need kinit:krb5-user krb5kdc:krb5-kdc kadmin.local:krb5-admin-server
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

# In these, the HDFS library itself trips the race detector; see docs/hdfs.md.
kerberos='^TestSlow(Kerberos|SlurmsNodesGetAToken)$'
GORACE=atexit_sleep_ms=0 run_tests -race -count 1 -skip "$kerberos" "${@:-./...}"
[[ -z ${MRFS_SLOW_TESTS:-} ]] || run_tests -count 1 -run "$kerberos" "${@:-./...}"
