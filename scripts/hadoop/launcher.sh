#!/usr/bin/env bash
# Installed as bin/hadoop, hdfs, yarn and mapred in the test cluster's HADOOP_HOME.
# Maven has Hadoop's jars but not its shell scripts, so this starts the same main classes.
set -euo pipefail

home=$(dirname "$(dirname "$(readlink -f "$0")")")
export HADOOP_HOME=$home HADOOP_CONF_DIR=${HADOOP_CONF_DIR:-$home/etc/hadoop}
jars=$(readlink -f "$home/share/hadoop/common/lib")
classpath="$jars/*:$home/share/hadoop/hdfs:$HADOOP_CONF_DIR${HADOOP_CLASSPATH:+:$HADOOP_CLASSPATH}"

command="${0##*/} ${1:-}"
shift || true
case $command in
  *" classpath") echo "$classpath"; exit ;;
  *" version") main=(util.VersionInfo) ;;
  "hadoop fs" | "hdfs dfs") main=(fs.FsShell) ;;
  "hadoop jar" | "yarn jar") main=(util.RunJar) ;;
  "hdfs namenode") main=(hdfs.server.namenode.NameNode) ;;
  "hdfs datanode") main=(hdfs.server.datanode.DataNode) ;;
  "hdfs dfsadmin") main=(hdfs.tools.DFSAdmin) ;;
  "hdfs haadmin") main=(hdfs.tools.DFSHAAdmin) ;;
  "hdfs crypto") main=(hdfs.tools.CryptoAdmin) ;;
  "hdfs ec") main=(hdfs.tools.ECAdmin) ;;
  "hdfs fetchdt") main=(hdfs.tools.DelegationTokenFetcher) ;;
  "hdfs fsck") main=(hdfs.tools.DFSck) ;;
  "hdfs getconf") main=(hdfs.tools.GetConf) ;;
  "yarn resourcemanager") main=(yarn.server.resourcemanager.ResourceManager) ;;
  "yarn nodemanager") main=(yarn.server.nodemanager.NodeManager) ;;
  "yarn application" | "yarn app") main=(yarn.client.cli.ApplicationCLI application) ;;
  "yarn node") main=(yarn.client.cli.NodeCLI) ;;
  "mapred job" | "hadoop job") main=(mapred.JobClient) ;;
  "mapred streaming") main=(util.RunJar "$home"/share/hadoop/tools/lib/hadoop-streaming-*.jar) ;;
  *) echo "$command: not part of the test cluster" >&2; exit 2 ;;
esac

read -ra options <<<"${HADOOP_OPTS:-} ${HADOOP_CLIENT_OPTS:-}"
[ ! -e "$home/krb5.conf" ] || options+=("-Djava.security.krb5.conf=$home/krb5.conf")
exec java "@$home/etc/jvm.options" -Xmx512m "-Dlog4j.configuration=file:$home/etc/hadoop/log4j.properties" \
  "${options[@]}" -cp "$classpath" "org.apache.hadoop.${main[0]}" "${main[@]:1}" "$@"
