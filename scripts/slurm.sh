#!/usr/bin/env bash
# Runs a Slurm cluster of two nodes, n1 and n2, on loopback, for tests.
# Under scripts/hosts.sh it has three, each on its host.
#
#   eval "$(scripts/slurm.sh start)"   start whatever is not running; prints the environment
#   scripts/slurm.sh stop
#
# It needs Debian's slurmctld, slurmd, slurm-client and munge, and installs
# nothing. Its files are in $MRFS_SLURM_DIR; its ports follow $MRFS_SLURM_PORT.
set -euo pipefail

dir=${MRFS_SLURM_DIR:-${MRFS_HOSTS:-${TMPDIR:-/tmp}}/mrfs-slurm-$UID}
port=${MRFS_SLURM_PORT:-16817}
if [[ ${MRFS_HOSTS:-} ]]; then
  nodes=(n1 n2 n3)
  host_of() { echo "$1"; }
  address() { echo "$1"; }
  on() { "$(dirname "$0")/hosts.sh" on "$@"; }
else
  nodes=(n1 n2)
  host_of() { echo localhost; }
  address() { echo 127.0.0.1; }
  on() { "${@:2}"; }
fi
export SLURM_CONF=$dir/slurm.conf PATH=$PATH:/usr/sbin

die() {
  echo "slurm.sh: $*" >&2
  exit 1
}

# The name keeps a stale file from pointing at another process.
running() {
  local pid
  pid=$(cat "$dir/$1.pid" 2>/dev/null) &&
    grep -qE '^[0-9]+ \((munged|slurmctld|slurmd)\) [^Z]' "/proc/$pid/stat" 2>/dev/null
}

configure() {
  mkdir -p "$dir/state"
  (umask 077 && head -c 128 /dev/urandom >"$dir/munge.key")
  echo CgroupPlugin=cgroup/v1 >"$dir/cgroup.conf"
  # A test breaks a node's prolog by making a file.
  install /dev/stdin "$dir/prolog" <<END
#!/bin/sh
[ ! -e "$dir/\$SLURMD_NODENAME.broken" ]
END
  cat >"$SLURM_CONF" <<END
ClusterName=mrfs
SlurmctldHost=$(hostname -s)($(address head))
SlurmctldPort=$port
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$dir/munge.socket,cred_expire=10
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/%n
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/%n.pid
SlurmctldLogFile=$dir/slurmctld.log
SlurmdLogFile=$dir/%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
Prolog=$dir/prolog
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
SlurmdTimeout=10
ReturnToService=2
PartitionName=main Nodes=ALL Default=YES State=UP
END
  for node in "${nodes[@]}"; do
    mkdir -p "$dir/$node"
    echo "NodeName=$node NodeHostname=$(host_of "$node") NodeAddr=$(address "$node") Port=$((port + ${node#n})) CPUs=2" >>"$SLURM_CONF"
  done
}

start() {
  for program in munged slurmctld slurmd sbatch; do
    command -v "$program" >/dev/null || die "$program is missing; apt-get install slurmctld slurmd slurm-client munge"
  done
  mkdir -p "$dir"
  [[ -O $dir ]] || die "$dir belongs to another user; set MRFS_SLURM_DIR"
  [[ -f $SLURM_CONF ]] || configure
  running munged || munged --force --socket="$dir/munge.socket" --key-file="$dir/munge.key" \
    --pid-file="$dir/munged.pid" --log-file="$dir/munged.log" --seed-file="$dir/munged.seed"
  running slurmctld || slurmctld
  for node in "${nodes[@]}"; do
    running "$node" || on "$node" slurmd -N "$node"
  done
  for _ in {1..150}; do
    if [[ $(sinfo --noheader --Node --responding --states=idle,mixed,allocated | wc -l) == "${#nodes[@]}" ]]; then
      return
    fi
    sleep 0.2
  done
  die "the nodes did not come up; see the logs in $dir"
}

stop() {
  [[ -f $SLURM_CONF && -O $dir ]] || return 0
  if running slurmctld; then
    scancel --partition=main || true
    for _ in {1..50}; do
      [[ $(squeue --noheader) ]] || break
      sleep 0.2
    done
  fi
  for daemon in "${nodes[@]}" slurmctld munged; do
    if running "$daemon"; then kill -KILL "$(<"$dir/$daemon.pid")"; fi
  done
  rm -rf "$dir"
}

case ${1:-} in
start)
  start >&2
  printf 'export SLURM_CONF=%q\nexport MRFS_SLURM_DIR=%q\n' "$SLURM_CONF" "$dir"
  ;;
stop) stop ;;
*)
  echo "usage: $0 start|stop" >&2
  exit 2
  ;;
esac
