#!/usr/bin/env bash
# Writes version-1.tar.gz with the mrfs on PATH, which must be release 0.1.0 (63f265f).
# Needs root, strace and bindfs:  unshare -m testdata/released/make.sh
set -euo pipefail
here=$(readlink -f "$(dirname "$0")")
# shellcheck source=testdata/released/jobs.sh
source "$here/jobs.sh"
mount -t tmpfs work /mnt
cd /mnt
mkdir in under
printf '%s\n' pear fig pear plum fig pear fig | gzip -n > words.gz
lay_inputs under
# bindfs hides the files' birth times, which no later copy could have.
bindfs under in
trap 'umount /mnt/in' EXIT

cat > job.toml <<'END'
version = 1
split-size = "20"
reducers = 1
sort = "2,1nr"

[in.cities]
paths = ["in/cities.csv"]
header = "drop"
map = "tr -d '\"' | tr , '\t'"

[out.main]
dir = "from-job-file"
compress = "gzip"
if-exists = "replace"
END

for job in sorted counted routed; do "$job" || true; done
appended committed

# killed_at PATH JOB DIR kills a commit into DIR as it is about to move PATH in.
killed_at() {
  mkdir "$3"
  echo old > "$3/old"
  touch "$3/_SUCCESS"
  export -f "${2?}"
  strace -f -o /dev/null -e trace=/^rename -e inject=/^rename:signal=KILL -P "$PWD/$3/$1" bash -c "$2 $3" || true
}
killed_at .manifest.json appended half-appended
killed_at part-m-00001 replaced half-replaced

tar --sort=name --owner=0 --group=0 --exclude=./{in,under,ran} -czf "$here/version-1.tar.gz" .
