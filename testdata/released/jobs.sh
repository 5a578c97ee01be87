# shellcheck shell=bash
# The jobs whose leavings are in version-1.tar.gz. They run in /mnt, since stored state holds
# absolute paths. Each mapper notes its task in "ran", and the last one fails unless "mended" exists.

# shellcheck disable=SC2016 # the mapper's own shell expands these
mapper='echo $MRFS_TASK >> ran; [ $MRFS_TASK != m-00002 ] || [ -e mended ] || exit 3; cat'

sorted() { mrfs run -q -j1 in/words --split-size 16 --map "$mapper" --reducers 2 --sort 1,2nr -o sorted "$@"; }
counted() { mrfs run -q -j1 in/words.gz --lines 3 --map "$mapper" --reduce :count --compress gzip -o counted "$@"; }
routed() {
  mrfs run -q -j1 in/cities.csv --split-size 20 --header repeat --map "$mapper" \
    --route '{key}/{file}' --route-by city --out-header input -o routed "$@"
}
appended() { mrfs run -q -j1 in/words --split-size 16 --if-exists append -o "$@"; }
replaced() { mrfs run -q -j1 in/words --split-size 16 --if-exists replace -o "$@"; }

# lay_inputs DIR fills a new tmpfs, where files get the same inode numbers each time.
lay_inputs() {
  mount -t tmpfs inputs "$1"
  printf '%s\t%s\n' pear 1 fig 2 pear 3 plum 4 fig 5 pear 6 fig 7 > "$1/words"
  printf 'id,city\n1,Oslo\n2,Rome\n3,"Oslo"\n4,Rome\n5,Oslo\n6,Bern\n7,Bern\n' > "$1/cities.csv"
  cp words.gz "$1"
  touch -d @1700000000 "$1"/*
}
