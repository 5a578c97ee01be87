#!/usr/bin/env bash
# Runs a Slurm cluster of two nodes, n1 and n2, on loopback, for tests.
#
#   eval "$(scripts/slurm.sh start)"   start whatever is not running; prints the environment
#   scripts/slurm.sh stop
#
# It needs Debian's slurmctld, slurmd, slurm-client and munge, and installs
# nothing. Its files are in $MRFS_SLURM_DIR; its ports follow $MRFS_SLURM_PORT.
set -euo pipefail

dir=${MRFS_SLURM_DIR:-${TMPDIR:-/tmp}/mrfs-slurm-$UID}
port=${MRFS_SLURM_PORT:-16817}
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
  mkdir -p "$dir"/{state,n1,n2}
  (umask 077 && head -c 128 /dev/urandom >"$dir/munge.key")
  echo CgroupPlugin=cgroup/v1 >"$dir/cgroup.conf"
  cat >"$SLURM_CONF" <<END
ClusterName=mrfs
SlurmctldHost=$(hostname -s)(127.0.0.1)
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
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
SlurmdTimeout=10
ReturnToService=2
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port=$((port + 1)) CPUs=2
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port=$((port + 2)) CPUs=2
PartitionName=main Nodes=n1,n2 Default=YES State=UP
END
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
  for node in n1 n2; do
    running $node || slurmd -N $node
  done
  for _ in {1..150}; do
    if [[ $(sinfo --noheader --Node --responding --states=idle,mixed,allocated | wc -l) == 2 ]]; then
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
  for daemon in n1 n2 slurmctld munged; do
    if running $daemon; then kill -KILL "$(<"$dir/$daemon.pid")"; fi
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
