# shellcheck shell=bash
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
  for times in 1 10; do
    head -1 log > work/sparse
    truncate -s $((MIB * times))G work/sparse
    measure_mount 'mounting a sparse file' "$((MIB * times)) GiB" : work/sparse
  done
  for times in 1 10; do
    # Ten names cost no disk, and the mount still serves every byte.
    mkdir -p work/logs
    seq "$times" | xargs -I{} ln -f log work/logs/{}
    measure_mount 'reading through the mount' "$((MIB * times)) MiB" 'cat work/mnt/in/main/* > /dev/null' work/logs
  done
  for times in 1 10; do
    head -n $((MIB * times * 1048)) keys > work/keys
    sleep "$PAUSE"
    start=${EPOCHREALTIME/./}
    /usr/bin/time -f %M -o work/peak mrfs run -q work/keys --reducers "$CORES" --memory $((MIB * 64))K --tmp work -o "work/sorted-$times"
    printf 'the shuffle, with %d MiB of memory\t%d MiB\t%s\t%d MiB\n' $((MIB / 16)) $((MIB * times / 10)) "$(seconds_since "$start")" \
      $(($(< work/peak) / 1024)) >> scale.tsv
  done
  rm -rf work
}
