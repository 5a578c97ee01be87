#!/usr/bin/env bash
# A real Apache Hadoop cluster on loopback, for tests. It needs JDK 17 and Maven.
#
#   eval "$(scripts/hadoop.sh start)"   a NameNode and two DataNodes; puts hadoop, hdfs, yarn and mapred on PATH
#       --yarn                          with a ResourceManager and a NodeManager (needs cc)
#       --ha                            with a standby NameNode
#       --kerberos                      with a KDC, and a ticket for the user "tester" (needs krb5-kdc, krb5-admin-server, krb5-user)
#   scripts/hadoop.sh fs ARGS...        Hadoop's own shell
#   scripts/hadoop.sh kill DAEMON       as in a crash: namenode, namenode2, datanode1, datanode2, nodemanager...
#   scripts/hadoop.sh freeze DAEMON     as when its host is cut off: it accepts connections and never answers
#   scripts/hadoop.sh restart DAEMON    starts it again, and waits until it serves
#   scripts/hadoop.sh stop              ends the cluster and removes its data
#   scripts/hadoop.sh fetch             only downloads Hadoop, which `start` cannot do under scripts/hosts.sh
#
# `start` leaves running daemons alone and brings back dead ones. A cluster has twenty ports from
# MRFS_HADOOP_PORT (19000) and a directory named after it, so another value gives another cluster.
# Any user of this machine can reach it, and through YARN run commands as you.
#
# Under scripts/hosts.sh the masters are on head, and node nN has datanodeN and nodemanagerN. As at a site
# without Kerberos, containers then run as another user, nobody, and YARN's limits on memory are in force.
set -euo pipefail

here=$(dirname "$(readlink -f "$0")")
port=${MRFS_HADOOP_PORT:-19000}
state=${MRFS_HADOOP_DIR:-${MRFS_HOSTS:-/tmp}}/mrfs-hadoop-$UID-$port
conf=$state/etc/hadoop
cache=${XDG_CACHE_HOME:-$HOME/.cache}/mrfs
fetched=$cache/hadoop-$(cksum <"$here/hadoop/pom.xml" | cut -d' ' -f1)
has_hosts() { [ -n "${MRFS_HOSTS:-}" ]; }
if has_hosts; then
  master=head datanodes=(datanode{1,2,3}) nodemanagers=(nodemanager{1,2,3}) jars=$state/jars
  host_of() { echo "n${1: -1}.mrfs.test"; }
  address_of() { getent hosts "n${1: -1}" | cut -d' ' -f1; }
  data_port() { echo $((port + 4)); }
else
  master=127.0.0.1 datanodes=(datanode{1,2}) nodemanagers=(nodemanager) jars=$fetched
  host_of() { echo 127.0.0.1; }
  address_of() { echo 127.0.0.1; }
  data_port() { echo $((port + 2 + 2 * ${1: -1})); }
fi
# shellcheck source=scripts/hadoop/config.sh
. "$here/hadoop/config.sh"

export HADOOP_CONF_DIR=$conf PATH=$state/bin:$PATH

die() { echo "hadoop.sh: $*" >&2; exit 1; }
usage() { sed -n '2,/^set /s/^# \{0,1\}//p' "$0" >&2; exit 2; }
need() { for tool; do command -v "$tool" >/dev/null || die "$tool is not installed"; done; }
has() { [ -e "$state/with-$1" ]; }
need_cluster() { [ -O "$state" ] || die "no cluster on port $port; run scripts/hadoop.sh start"; }

fetch_jars() {
  mkdir -p "$cache"
  (
    flock 9
    [ ! -d "$fetched" ] || exit 0
    need mvn
    echo "hadoop.sh: fetching Hadoop into $fetched" >&2
    mvn -B -q -f "$here/hadoop/pom.xml" org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies \
      -DincludeScope=runtime -DoutputDirectory="$fetched.part" >&2
    mv "$fetched.part" "$fetched"
  ) 9>"$cache/hadoop.lock"
}

install_home() {
  mkdir -p "$conf" "$state"/{bin,data,logs,pids,share/hadoop/{common,tools/lib}}
  mkdir -p "$state"/share/hadoop/hdfs/webapps/{hdfs,datanode,static} # not in the jars, and required
  for name in hadoop hdfs yarn mapred; do install "$here/hadoop/launcher.sh" "$state/bin/$name"; done
  [ -d "$jars" ] || cp -r "$fetched" "$jars" # where another user can read them
  ln -sfn "$jars" "$state/share/hadoop/common/lib"
  ln -sf "$jars"/hadoop-streaming-*.jar "$state/share/hadoop/tools/lib/"
  if has yarn && ! has_hosts && [ ! -e "$state/loopback.so" ]; then
    need cc
    cc -shared -fPIC -o "$state/loopback.so" "$here/hadoop/loopback.c"
  fi
  write_config
}

# The cluster's processes carry a mark in their environment, so a reused process ID is never taken for one.
marked() { grep -qzxF "MRFS_HADOOP_DAEMON=$state/$2" "/proc/$1/environ" 2>/dev/null; }
pid_of() { cat "$state/pids/$1" 2>/dev/null; }
running() { marked "$(pid_of "$1")" "$1"; }

launch() {
  local daemon=$1 options="-Ddaemon=$1" command
  ! running "$daemon" || return 0
  case $daemon in
    namenode | namenode2) command=(hdfs namenode) ;;
    datanode[123])
      command=(hdfs datanode)
      options+=" -Dnode=$(host_of "$daemon") -Ddata.port=$(data_port "$daemon") -Dipc.port=$(($(data_port "$daemon") + 1))"
      ;;
    resourcemanager) command=(yarn resourcemanager) ;;
    nodemanager) command=(env "LD_PRELOAD=$state/loopback.so" yarn nodemanager) ;;
    nodemanager[123])
      install -d -o nobody "$state/data/$daemon" "$state/logs/containers"
      command=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups yarn nodemanager)
      options+=" -Dnode=$(host_of "$daemon")"
      ;;
    kdc) command=(krb5kdc -n) ;;
    *) die "no daemon is named $daemon" ;;
  esac
  if has_hosts && [[ $daemon != namenode2 && $daemon == *[123] ]]; then
    command=("$here/hosts.sh" on "n${daemon: -1}" "${command[@]}")
  fi
  (
    cd "$state"
    unset HADOOP_USER_NAME
    JAVA_HOME=$(dirname "$(dirname "$(readlink -f "$(command -v java)")")") \
      MRFS_HADOOP_DAEMON=$state/$daemon HADOOP_OPTS=$options \
      setsid "${command[@]}" </dev/null >"logs/$daemon.log" 2>&1 9>&- &
    echo $! >"pids/$daemon"
  )
}

# await DAEMON TEXT waits for TEXT in the daemon's log.
await() {
  local log=$state/logs/$1.log deadline=$((SECONDS + 240))
  until grep -Eqs "$2" "$log"; do
    sleep 0.2
    if ((SECONDS > deadline)) || ! { running "$1" || { sleep 1 && running "$1"; }; }; then
      tail -n 20 "$log" >&2
      die "$1 did not start; see $log"
    fi
  done
}

await_service() {
  case $1 in
    namenode*)
      await "$1" 'Leaving safe mode'
      for datanode in "${datanodes[@]}"; do
        ! running "$datanode" || await "$1" "processReport .* node .*$(address_of "$datanode"):$(data_port "$datanode")"
      done
      ;;
    datanode*) await "$1" 'Successfully sent block report' ;;
    resourcemanager) await "$1" 'Transitioned to active state' ;;
    nodemanager*) await "$1" 'Registered with ResourceManager' ;;
    kdc) await "$1" 'commencing operation' ;;
  esac
}

kill_daemon() {
  running "$1" || return 0
  kill -KILL "$(pid_of "$1")"
  while running "$1"; do sleep 0.05; done
}

quietly() { "$@" >>"$state/logs/setup.log" 2>&1 || { tail -n 20 "$state/logs/setup.log" >&2; die "$* failed"; }; }

use_kerberos() {
  export KRB5_CONFIG=$state/krb5.conf KRB5_KDC_PROFILE=$state/kdc.conf KRB5CCNAME=FILE:$state/ticket
  export PATH=$PATH:/usr/sbin
}

start_kdc() {
  need krb5kdc kdb5_util kadmin.local kinit
  if [ ! -e "$state/keytab" ]; then
    write_kerberos_config
    quietly kdb5_util create -s -P "$SRANDOM"
    for principal in hdfs/localhost HTTP/localhost tester; do
      quietly kadmin.local addprinc -randkey $principal
      quietly kadmin.local ktadd -k "$state/keytab" $principal
    done
  fi
  launch kdc
  await_service kdc
  quietly kinit -kt "$state/keytab" hdfs/localhost
}

format() {
  mkdir -p "$state/data/edits"
  HADOOP_OPTS=-Ddaemon=namenode quietly hdfs namenode -format -force
  ! has ha || cp -r "$state/data/namenode" "$state/data/namenode2"
}

start() {
  need java flock setsid
  fetch_jars
  mkdir -p "$state"
  [ -O "$state" ] || die "$state belongs to another user; set MRFS_HADOOP_DIR"
  exec 9>"$state/lock"
  flock 9
  for flag; do
    case $flag in
      --yarn) ;;
      --ha | --kerberos) has "${flag#--}" || [ ! -e "$state/data/namenode" ] || die "$flag needs a new cluster; stop this one first" ;;
      *) usage ;;
    esac
    touch "$state/with-${flag#--}"
  done
  install_home
  if has kerberos; then use_kerberos; start_kdc; fi

  # YARN needs no HDFS to start, and is the slowest, so it goes first and is awaited last.
  local hdfs=(namenode "${datanodes[@]}") yarn=()
  ! has ha || hdfs+=(namenode2)
  ! has yarn || yarn=(resourcemanager "${nodemanagers[@]}")
  for daemon in "${yarn[@]}"; do launch "$daemon"; done
  [ -e "$state/data/namenode" ] || format
  for daemon in "${hdfs[@]}"; do launch "$daemon"; done
  for daemon in "${hdfs[@]}"; do await_service "$daemon"; done
  if has ha && ! hdfs haadmin -getAllServiceState | grep -qw active; then
    quietly hdfs haadmin -transitionToActive namenode
  fi
  if [ ! -e "$state/ready" ]; then
    quietly env -u HADOOP_USER_NAME hadoop fs -chmod 1777 /
    touch "$state/ready"
  fi
  for daemon in "${yarn[@]}"; do await_service "$daemon"; done

  printf 'export %s=%q\n' HADOOP_HOME "$state" HADOOP_CONF_DIR "$conf" MRFS_HADOOP_PORT "$port"
  # shellcheck disable=SC2016
  printf 'export PATH=%q:"$PATH"\n' "$state/bin"
  if has kerberos; then
    quietly kinit -kt "$state/keytab" tester
    printf 'export %s=%q\n' KRB5_CONFIG "$KRB5_CONFIG" KRB5CCNAME "$KRB5CCNAME"
  fi
}

stop() {
  [ -O "$state" ] || return 0
  for file in "$state"/pids/*; do kill_daemon "${file##*/}"; done
  # Containers outlive their NodeManager, and are known by their working directory.
  for process in /proc/[0-9]*; do
    if [[ $(readlink "$process/cwd" 2>/dev/null) == "$state"/data/nodemanager*/container_* ]]; then
      kill -KILL "${process#/proc/}" 2>/dev/null || true
    fi
  done
  rm -rf "$state"
}

! has kerberos || use_kerberos
case "${1:-} $#" in
  "start "*) start "${@:2}" ;;
  "stop 1") stop ;;
  "fetch 1") fetch_jars ;;
  "fs "*) need_cluster; exec hadoop "$@" ;;
  "kill 2") need_cluster; running "$2" || die "$2 is not running"; kill_daemon "$2" ;;
  "freeze 2") need_cluster; running "$2" || die "$2 is not running"; kill -STOP "$(pid_of "$2")" ;;
  "restart 2") need_cluster; kill_daemon "$2"; launch "$2"; await_service "$2" ;;
  *) usage ;;
esac
