# shellcheck shell=bash disable=SC2016,SC2154 # the commands are expanded when they are run
# What a task costs by itself: ten tasks for each MiB of the other groups' data, on a line each.

group_tiny() {
  local form command
  mkdir -p tiny
  seq $((MIB * 10)) | split -l 1 -a 5 -d - tiny/
  for form in 'one program' 'a pipeline'; do
    command='wc -l'
    [[ $form == 'one program' ]] || command='cat | wc -l'
    enter mrfs "mkdir out; mrfs run -q ../tiny --map '$command' > out/all"
    enter '`xargs -P` with `sh -c`' "mkdir out; ls ../tiny | xargs -P \$CORES -I{} sh -c '< ../tiny/{} $command' >> out/all"
    race tiny "$sum_counts"
    ratio "$((MIB * 10)) tiny tasks, each $form" mrfs '`xargs -P` with `sh -c`' 1.5
  done
}
