# shellcheck shell=bash disable=SC2016 # the backquotes are Markdown
# How time and memory grow with the job: each row at one size and at ten times that.

seconds_since() { awk -v us=$((${EPOCHREALTIME/./} - $1)) 'BEGIN { printf "%.2f s", us / 1e6 }'; }

# measure_mount WORK SIZE SCRIPT JOB... times mounting JOB and running SCRIPT, and notes the server's peak.
measure_mount() {
  local start took pid
  sleep "$PAUSE"
  start=${EPOCHREALTIME/./}
  mrfs mount work/mnt "${@:4}"
  eval "$3"
  took=$(seconds_since "$start")
  pid=$(grep -o '"pid": *[0-9]*' work/mnt/meta/status.json | tr -cd 0-9)
  printf '%s\t%s\t%s\t%d MiB\n' "$1" "$2" "$took" "$(awk '/^VmHWM/ { print int($2 / 1024) }' "/proc/$pid/status")" >> scale.tsv
  mrfs unmount work/mnt
}

# measure_run WORK SIZE JOB... times running JOB, and notes its peak.
measure_run() {
  local start
  sleep "$PAUSE"
  start=${EPOCHREALTIME/./}
  /usr/bin/time -f %M -o work/peak mrfs run -q "${@:3}"
  printf '%s\t%s\t%s\t%d MiB\n' "$1" "$2" "$(seconds_since "$start")" $(($(< work/peak) / 1024)) >> scale.tsv
}

group_scale() {
  local times files start
  data log keys
  fresh_work_dir
  for times in 1 10; do
    files=$((MIB * times * 10000 / 1024))
    mkdir -p work/files
    seq "$files" | awk '{ file = "work/files/" $1; print > file; close(file) }'
    measure_mount 'mounting many files' "$files files" : work/files
  done
  seq $((MIB * 200000 / 1024)) | awk '{ file = "work/files/" $1; print > file; close(file) }'
  measure_run '`run --combine` on small files (goal: 200 MB)' "$((MIB * 200000 / 1024)) files" work/files --combine --map 'wc -l' -o work/counts
  echo line > work/line
  start=${EPOCHREALTIME/./}
  for _ in {1..200}; do mrfs cat work/line; done > /dev/null
  printf '`mrfs cat`, mean of 200 starts (goal: 15 ms)\t1 line\t%d ms\t\n' $(((${EPOCHREALTIME/./} - start) / 200000)) >> scale.tsv
  for times in 1 10; do
    head -1 log > work/sparse
    truncate -s $((MIB * times))G work/sparse
    measure_mount 'mounting a sparse file' "$((MIB * times)) GiB" : work/sparse --format text
  done
  for times in 1 10; do
    # Ten names cost no disk, and the mount still serves every byte.
    mkdir -p work/logs
    seq "$times" | xargs -I{} ln -f log work/logs/{}
    measure_mount 'reading through the mount' "$((MIB * times)) MiB" 'cat work/mnt/in/main/* > /dev/null' work/logs
  done
  for times in 1 10; do
    head -n $((MIB * times * 1048)) keys > work/keys
    measure_run "the shuffle, with $((MIB / 16)) MiB of memory" "$((MIB * times / 10)) MiB" \
      work/keys --reducers "$CORES" --memory $((MIB * 64))K --tmp work -o "work/sorted-$times"
  done
  rm -rf work
}
