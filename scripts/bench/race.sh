# shellcheck shell=bash
# Runs commands in turn, round after round, so that a slow spell of the machine hits them all.

declare -A commands setups times blocks
names=()
user=

# as_user SCRIPT runs it in work/, as $user if that is set.
as_user() {
  local become=()
  [[ -z $user ]] || become=(setpriv --reuid "$user" --regid "$(id -g "$user")" --clear-groups env "HOME=$PWD/work")
  TMPDIR=$PWD/work "${become[@]}" env -C work bash -euo pipefail -c "$1"
}

unmount_if_mounted() { ! grep -qF " $PWD/work/mnt " /proc/mounts || mrfs unmount work/mnt; }

fresh_work_dir() {
  rm -rf work
  install -d -o "${user:-$EUID}" work
}

# each_user FUNCTION calls it with "root" and with "user", as far as we can be both.
each_user() {
  if [[ $EUID == 0 ]]; then
    "$1" root
    user=nobody
  fi
  "$1" user
  user=
}

# enter NAME COMMAND [SETUP] adds a contestant. Only COMMAND is timed.
enter() {
  names+=("$1")
  commands[$1]=$2 setups[$1]=${3:-:} times[$1]=
}

# race DATA RESULT runs those entered, each with DATA in the page cache and nothing left to
# write back. The script RESULT must then print the same for all.
race() {
  local round name start end sum first=
  for ((round = 1; round <= ROUNDS; round++)); do
    for name in "${names[@]}"; do
      fresh_work_dir
      # shellcheck disable=SC2086 # DATA is a list
      find $1 -type f -exec cat {} + > /dev/null
      as_user "${setups[$name]}"
      sync
      # A virtual machine gives idle memory back to its host, and pays to touch it again.
      # Users meet that cost; rounds that follow each other at once would hide it.
      sleep "$PAUSE"
      start=${EPOCHREALTIME/./}
      as_user "${commands[$name]}"
      end=${EPOCHREALTIME/./}
      times[$name]+=" $((end - start))"
      unmount_if_mounted
      sum=$(as_user "$2" | cksum)
      printf '%6d ms  %s\n' $(((end - start) / 1000)) "$name" >&2
      if [[ $sum != "${first:=$sum}" || $sum == *' 0' ]]; then
        echo "bench.sh: $name gave no result, or another than ${names[0]}" >&2
        exit 1
      fi
    done
  done
  names=()
  rm -rf work
}

# ratio WORK OURS PEER [GOAL] reports two contestants of the last race.
ratio() {
  # shellcheck disable=SC2086 # the times are lists
  paste <(printf '%s\n' ${times[$2]}) <(printf '%s\n' ${times[$3]}) | awk '{ print $1 / $2, $1 / 1e6 }' > rounds
  printf '%s\t%s\t%s\t%s\t%s\n' "$1" "$3" "${4:-}" "$(spread 1)" "$(spread 2 | cut -f1)" >> ratios.tsv
}

# spread N prints the median, least and greatest of that column of the rounds.
spread() {
  cut -d' ' -f"$1" rounds | sort -g |
    awk -v OFS='\t' '{ x[NR] = $1 } END { print (x[int((NR + 1) / 2)] + x[int(NR / 2) + 1]) / 2, x[1], x[NR] }'
}

# strongest NAME... prints the contestant of the last race that took least time in all.
strongest() {
  local name
  for name; do echo "$((${times[$name]// /+})) $name"; done | sort -n | sed -n '1s/[0-9]* //p'
}

# best_block COMMAND prints the block size, $block in COMMAND, with which GNU parallel runs it fastest.
best_block() {
  local block start
  for block in 4M 16M 64M "$SPLIT" $((MIB * 1024 / CORES + 1))K; do
    fresh_work_dir
    start=${EPOCHREALTIME/./}
    as_user "block=$block; $1"
    echo "$((${EPOCHREALTIME/./} - start)) $block"
  done | sort -n | sed -n '1s/.* //p'
}

# enter_parallel NAME COMMAND enters a command of GNU parallel at its best block size.
enter_parallel() {
  [[ -n ${blocks[$2]:-} ]] || blocks[$2]=$(best_block "$2")
  echo "$1 is fastest with --block ${blocks[$2]}" >&2
  # grep may find nothing in a short last block. A real failure shows in the result.
  enter "$1" "block=${blocks[$2]}; $2 || true"
}
