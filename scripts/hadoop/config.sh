# shellcheck shell=bash disable=SC2154
# The test cluster's configuration. Sourced by scripts/hadoop.sh, which sets $state, $conf, $jars, $master and $port.

# at N is the cluster's Nth address.
at() { echo "$master:$((port + $1))"; }

# site NAME writes NAME.xml from the KEY=VALUE lines on stdin.
site() {
  {
    echo '<configuration>'
    sed -En 's|^ *([^#= ]+)=(.*)|  <property><name>\1</name><value>\2</value></property>|p'
    echo '</configuration>'
  } >"$conf/$1.new"
  mv "$conf/$1.new" "$conf/$1.xml"
}

default_fs() { if has ha; then echo hdfs://twins; else echo "hdfs://$(at 0)"; fi; }

core_site() {
  cat <<EOF
    fs.defaultFS=$(default_fs)
    hadoop.tmp.dir=$state/data/\${daemon}
    hadoop.security.group.mapping=org.apache.hadoop.security.ShellBasedUnixGroupsMapping
    ipc.client.connect.retry.interval=200
    # System properties override these for each daemon.
    daemon=client
    node=127.0.0.1
EOF
  has kerberos || return 0
  cat <<EOF
    hadoop.security.authentication=kerberos
    hadoop.rpc.protection=privacy,authentication
EOF
}

hdfs_site() {
  cat <<EOF
    dfs.replication=2
    dfs.namenode.fs-limits.min-block-size=0
    dfs.namenode.safemode.extension=0
    dfs.namenode.safemode.min.datanodes=0
    dfs.namenode.redundancy.considerLoad=false
    dfs.namenode.resource.du.reserved=0
    dfs.datanode.hostname=$(if has_hosts; then echo "\${node}"; else echo localhost; fi)
    dfs.datanode.scan.period.hours=-1
    # System properties override these two for each DataNode.
    data.port=0
    ipc.port=0
    dfs.datanode.address=\${node}:\${data.port}
    dfs.datanode.ipc.address=\${node}:\${ipc.port}
    dfs.datanode.http.address=\${node}:0
    # A killed DataNode gets no new blocks after 3 s, and counts as dead after 11 s.
    dfs.heartbeat.interval=1s
    dfs.namenode.heartbeat.recheck-interval=500
    dfs.namenode.stale.datanode.interval=3000
    dfs.namenode.avoid.write.stale.datanode=true
    dfs.namenode.write.stale.datanode.ratio=1.0
EOF
  if has ha; then
    cat <<EOF
    dfs.nameservices=twins
    dfs.ha.namenodes.twins=namenode,namenode2
    dfs.ha.namenode.id=\${daemon}
    dfs.namenode.rpc-address.twins.namenode=$(at 0)
    dfs.namenode.http-address.twins.namenode=$(at 1)
    dfs.namenode.rpc-address.twins.namenode2=$(at 2)
    dfs.namenode.http-address.twins.namenode2=$(at 3)
    dfs.namenode.shared.edits.dir=file://$state/data/edits
    dfs.client.failover.proxy.provider.twins=org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider
EOF
  else
    echo "dfs.namenode.http-address=$(at 1)"
  fi
  has kerberos || return 0
  cat <<EOF
    dfs.namenode.kerberos.principal=hdfs/localhost@MRFS.TEST
    dfs.namenode.keytab.file=$state/keytab
    dfs.datanode.kerberos.principal=hdfs/localhost@MRFS.TEST
    dfs.datanode.keytab.file=$state/keytab
    dfs.web.authentication.kerberos.principal=HTTP/localhost@MRFS.TEST
    dfs.block.access.token.enable=true
    dfs.data.transfer.protection=privacy
    ignore.secure.ports.for.testing=true
EOF
}

yarn_site() {
  cat <<EOF
    yarn.resourcemanager.hostname=$master
    yarn.resourcemanager.address=$(at 10)
    yarn.resourcemanager.scheduler.address=$(at 11)
    yarn.resourcemanager.resource-tracker.address=$(at 12)
    yarn.resourcemanager.admin.address=$(at 13)
    yarn.resourcemanager.webapp.address=$(at 14)
    yarn.resourcemanager.connect.retry-interval.ms=250
    yarn.resourcemanager.connect.max-wait.ms=60000
    yarn.resourcemanager.nodemanagers.heartbeat-interval-ms=100
    yarn.scheduler.minimum-allocation-mb=128
    yarn.nodemanager.hostname=\${node}
    yarn.nodemanager.bind-host=\${node}
    yarn.nodemanager.address=\${node}:$((port + 15))
    yarn.nodemanager.localizer.address=\${node}:$((port + 16))
    yarn.nodemanager.webapp.address=\${node}:$((port + 17))
    yarn.nodemanager.aux-services=mapreduce_shuffle
    yarn.nodemanager.log-dirs=$state/logs/containers/\${daemon}
    yarn.nodemanager.disk-health-checker.enable=false
    yarn.application.classpath=$jars/*,$conf
EOF
  if has_hosts; then
    cat <<EOF
    # Room for two workers, with or without the application's master.
    yarn.nodemanager.resource.memory-mb=6144
    # Unless this is off, YARN leaves its limits to cgroups, which are not in use, and checks nothing.
    yarn.nodemanager.resource.memory.enforced=false
    yarn.nodemanager.container-monitor.interval-ms=1000
    yarn.nm.liveness-monitor.expiry-interval-ms=20000
    yarn.am.liveness-monitor.expiry-interval-ms=60000
EOF
  else
    cat <<EOF
    yarn.nodemanager.resource.memory-mb=5120
    yarn.nodemanager.vmem-check-enabled=false
    yarn.nodemanager.pmem-check-enabled=false
    yarn.nodemanager.container-monitor.enabled=false
EOF
  fi
}

capacity_scheduler() {
  cat <<EOF
    yarn.scheduler.capacity.root.queues=default
    yarn.scheduler.capacity.root.default.capacity=100
    yarn.scheduler.capacity.maximum-am-resource-percent=1
    yarn.scheduler.capacity.node-locality-delay=-1
EOF
}

mapred_site() {
  local java="@$state/etc/jvm.options -Xmx384m"
  cat <<EOF
    mapreduce.framework.name=$(if has yarn; then echo yarn; else echo local; fi)
    mapreduce.application.classpath=$jars/*,$conf
    mapreduce.jobtracker.staging.root.dir=$state/data/staging
    mapreduce.client.completion.pollinterval=100
    mapreduce.client.progressmonitor.pollinterval=100
    mapreduce.client.submit.file.replication=2
    mapreduce.jobhistory.address=$(at 18)
    mapreduce.jobhistory.webapp.address=$(at 19)
    mapreduce.reduce.memory.mb=512
    mapreduce.reduce.java.opts=$java
    mapreduce.shuffle.port=$((port + 9))
    yarn.app.mapreduce.am.command-opts=$java
    yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms=100
EOF
  if has_hosts; then # A map's container and heap have the sizes that Hadoop comes with.
    cat <<EOF
    mapreduce.map.java.opts=@$state/etc/jvm.options
    yarn.app.mapreduce.am.resource.mb=1024
    yarn.app.mapreduce.am.admin-command-opts=-XX:CompressedClassSpaceSize=128m
EOF
  else
    cat <<EOF
    mapreduce.map.memory.mb=512
    mapreduce.map.java.opts=$java
    yarn.app.mapreduce.am.resource.mb=512
    yarn.app.mapreduce.am.admin.user.env=LD_PRELOAD=$state/loopback.so
EOF
  fi
}

write_config() {
  core_site | site core-site
  hdfs_site | site hdfs-site
  yarn_site | site yarn-site
  mapred_site | site mapred-site
  capacity_scheduler | site capacity-scheduler
  cat >"$conf/log4j.properties" <<'EOF'
log4j.rootLogger=INFO,console
log4j.appender.console=org.apache.log4j.ConsoleAppender
log4j.appender.console.target=System.err
log4j.appender.console.layout=org.apache.log4j.PatternLayout
log4j.appender.console.layout.ConversionPattern=%d{ISO8601} %p %c{2}: %m%n
log4j.logger.org.apache.hadoop.util.NativeCodeLoader=ERROR
log4j.logger.org.apache.hadoop.hdfs.server.namenode.FSNamesystem.audit=WARN
EOF
  # These JVMs are short-lived and share a few cores: start quickly and stay small.
  cat >"$state/etc/jvm.options" <<'EOF'
-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData -Xms32m
-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote -XX:-PrintWarnings
-Djava.net.preferIPv4Stack=true
--add-opens=java.base/java.lang=ALL-UNNAMED --add-opens=java.base/java.nio=ALL-UNNAMED
--add-opens=java.base/java.util=ALL-UNNAMED --add-opens=java.base/sun.nio.ch=ALL-UNNAMED
EOF
}

write_kerberos_config() {
  cat >"$state/krb5.conf" <<EOF
[libdefaults]
  default_realm = MRFS.TEST
  dns_lookup_kdc = false
  dns_lookup_realm = false
  dns_canonicalize_hostname = false
  udp_preference_limit = 1
[realms]
  MRFS.TEST = {
    kdc = $(at 8)
  }
EOF
  cat >"$state/kdc.conf" <<EOF
[realms]
  MRFS.TEST = {
    kdc_listen = $(at 8)
    kdc_tcp_listen = $(at 8)
    database_name = $state/data/principals
    key_stash_file = $state/data/stash
  }
[logging]
  kdc = STDERR
EOF
}
