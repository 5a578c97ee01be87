#!/usr/bin/env bash
# Four hosts on this machine, for tests: head, and the nodes n1, n2 and n3. It needs root, iproute2 and bindfs.
#
#   scripts/hosts.sh run COMMAND...       makes the hosts, and runs COMMAND on head. They end when it does
#
# On head, slurm.sh and hadoop.sh spread their clusters over the nodes, and these work:
#
#   scripts/hosts.sh on NODE COMMAND...   runs COMMAND there
#   scripts/hosts.sh cut NODE             takes away its network and its shared directory; its processes live on
#   scripts/hosts.sh join NODE            gives them back
#
# Each host has its own network, mounts, name, machine ID and /tmp, and no route leads to this machine or beyond.
# Each mounts $MRFS_SHARED as a client of its own: as on NFS, caches and locks on directories are the host's.
# All share one table of processes and $MRFS_HOSTS, where the clusters keep their files.
set -euo pipefail

self=$(readlink -f "$0")
state=/run/mrfs
nodes=(n1 n2 n3)
export PATH=$PATH:/usr/sbin

die() { echo "hosts.sh: $*" >&2; exit 1; }
usage() { sed -n '2,/^set /s/^# \{0,1\}//p' "$self" >&2; exit 2; }

# The addresses are from a range that is kept for examples.
address() { if [[ $1 == head ]]; then echo 192.0.2.10; else echo "192.0.2.1${1#n}"; fi; }

# cover PATH shows this host what is on stdin in place of a file.
cover() {
  local copy
  copy=$(mktemp -p "$state/covers")
  cat >"$copy"
  chmod 644 "$copy"
  [[ ! -e $1 ]] || mount --bind "$copy" "$1"
}

# become HOST is the first thing that a host does, in its new namespaces.
become() {
  hostname "$1"
  ip link set lo up
  tr -d - </proc/sys/kernel/random/uuid | cover /etc/machine-id
  cover /proc/sys/kernel/random/boot_id </proc/sys/kernel/random/uuid
  bindfs -f "$state/export" "$MRFS_SHARED" </dev/null &>"$state/$1.log" &
  echo $! >"$state/$1.client"
  until mountpoint -q "$MRFS_SHARED"; do
    kill -0 $! 2>/dev/null || die "bindfs failed: $(<"$state/$1.log")"
    sleep 0.02
  done
}

# on replaces this process. It enters a node by way of its client of the shared directory, which outlives all else there.
on() { exec nsenter --target "$(<"$state/$1.client")" --net --mount --uts "${@:2}"; }

make_node() {
  unshare --net --mount --uts "$self" _node "$1"
  ip link add "$1" type veth peer eth0 netns "$(<"$state/$1.client")"
  ip link set "$1" master switch up
  printf '%s\n' "address add $(address "$1")/24 dev eth0" 'link set eth0 up' | on "$1" ip -batch -
}

make_hosts() {
  mount -t tmpfs -o mode=755 none /run
  export MRFS_HOSTS=$state MRFS_SHARED=$state/shared
  unset SLURM_CONF MRFS_SLURM_DIR MRFS_HADOOP_DIR HADOOP_HOME HADOOP_CONF_DIR # Those clusters are out of reach.
  mkdir -p "$state"/{covers,export,shared}
  chmod 1777 "$state/export"
  echo 'hosts: files' | cover /etc/nsswitch.conf
  {
    echo '127.0.0.1 localhost'
    for host in head "${nodes[@]}"; do echo "$(address "$host") $host.mrfs.test $host"; done
  } | cover /etc/hosts
  ip link add switch type bridge
  ip address add "$(address head)/24" dev switch
  ip link set switch up
  for node in "${nodes[@]}"; do make_node "$node"; done
  become head # last, or the nodes would inherit its mount
}

need_node() { [[ ${MRFS_HOSTS:-} && -e $state/$1.client && $1 != head ]] || die "no node is named $1; see scripts/hosts.sh run"; }

case ${1:-}.$(($# > 1)) in
run.1)
  [[ $EUID == 0 ]] || die "making hosts needs root"
  for program in ip bindfs; do command -v $program >/dev/null || die "$program is missing; apt-get install iproute2 bindfs"; done
  # When a table of processes loses its first, the kernel kills the rest, and their mounts and networks go too.
  exec unshare --net --mount --uts --pid --mount-proc --kill-child "$self" _head "${@:2}"
  ;;
_head.1)
  [[ $$ == 1 ]] || usage
  umask 022
  make_hosts
  "${@:2}" # This shell stays, to reap orphans.
  ;;
_node.1)
  [[ ${MRFS_HOSTS:-} ]] || usage
  mount -t tmpfs none /tmp
  become "$2"
  ;;
on.1) need_node "$2"; on "${@:2}" ;;
cut.1) need_node "$2"; ip link set "$2" nomaster; kill -STOP "$(<"$state/$2.client")" ;;
join.1) need_node "$2"; ip link set "$2" master switch; kill -CONT "$(<"$state/$2.client")" ;;
*) usage ;;
esac
