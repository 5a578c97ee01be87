#!/bin/sh
# Makes this directory's RCFiles and splits.tsv again. Needs Java 17 and Maven.
set -eu
cd "$(dirname "$0")"
jars=$(mktemp -d)
trap 'rm -r "$jars"' EXIT
for artifact in \
	org.apache.hive:hive-exec:4.1.0 \
	org.apache.hadoop:hadoop-client-api:3.4.2 \
	org.apache.hadoop:hadoop-client-runtime:3.4.2 \
	org.slf4j:slf4j-api:1.7.36 \
	commons-logging:commons-logging:1.2 \
	org.xerial.snappy:snappy-java:1.1.10.4 \
	org.lz4:lz4-java:1.8.0; do
	mvn -q dependency:copy -Dartifact="$artifact" -DoutputDirectory="$jars"
done
java -Dfile.encoding=UTF-8 -cp "$jars/*" Generate.java
