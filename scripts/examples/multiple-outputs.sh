#!/usr/bin/env bash
# Counts comma-separated words into several files, in the three ways of Hadoop's
# MultipleOutputs. A file written as $MRFS_OUT/NAME/BASE becomes BASE-r-00000 in
# the output NAME, and outputs may share a directory.
#
#   multiple-outputs.sh INPUT OUT
# shellcheck disable=SC2016 # the quoted commands expand their own variables
set -euo pipefail

# count FILE OUTPUTS… writes each word's count to FILE, an awk expression.
count() {
  mrfs run "$input" "${@:2}" --reducers 1 --map 'tr , "\n"' --reduce 'uniq -c | awk '\''{
    name = ($2 == "hello") ? "hello" : "IT"
    file = ENVIRON["MRFS_OUT"] "/" '"$1"'
    print $2 "\t" $1 >> file; close(file)
  }'\'
}
input=$1

# write(namedOutput, key, value): the file is called after its output.
count 'name "/" name' -o hello="$2/namedOutput" -o IT="$2/namedOutput"

# write(key, value, baseOutputPath): the file is called after the word.
count '"main/" $2' -o main="$2/baseOutputPath"

# write(namedOutput, key, value, baseOutputPath): both.
count 'name "/" $2' -o hello="$2/all" -o IT="$2/all"
