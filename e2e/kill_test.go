package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"mrfs/internal/testing/testenv"
)

// buildKillable makes mrfs-killable; see testdata/killable.go and testdata/signals.go.
var buildKillable = sync.OnceValue(func() error {
	overlay := filepath.Join(binDir, "overlay.json")
	text, _ := json.Marshal(map[string]map[string]string{"Replace": {
		testenv.RepoPath("cmd", "mrfs", "killable.go"): testenv.RepoPath("e2e", "testdata", "killable.go"),
		testenv.RepoPath("cmd", "mrfs", "signals.go"):  testenv.RepoPath("e2e", "testdata", "signals.go"),
	}})
	if err := os.WriteFile(overlay, text, 0o666); err != nil {
		return err
	}
	return buildRelease("mrfs-killable", "-overlay", overlay)
})

// results gives scripts `reset MODE`, which lays out what a job with that if-exists
// finds in out and side; `holds RECORDS`, which succeeds if they are whole and hold
// those records, with any old ones that stay; and `tidy`, which looks for leavings.
const results = `
reset() {
	mode=$1 old=; rm -rf out side killed
	[ $mode = fail ] || { mkdir out side; echo old | tee out/old > side/old; touch {out,side}/_SUCCESS; }
	[ $mode != append ] || old='old '
}
records() { zcat -f "$1"/[!_]* | sort | xargs; }
holds() { for d in out side; do [ -e $d/_SUCCESS ] && [ "$(records $d)" = "$old$1" ] || return 1; done; }
honest() { for d in out side; do [ ! -e $d/_SUCCESS ] || [[ $(records $d) =~ ^(old|$old$1)$ ]] || return 1; done; }
tidy() { ! find out side "$TMPDIR" -name _temporary -o -name '.mrfs-*' -o -path "$TMPDIR/*" | grep . && ! grep " $PWD/" /proc/mounts; }
fail() { echo "$mode, step $step: $1" >&2; tail -n 5 log >&2; find out side >&2; exit 1; }
`

// killAtEachStep runs the script's `job` to be killed at each step in turn, and then
// its `again`. The records x and y must end up once in both out and side.
func killAtEachStep(s *sandbox, ifExists, script string) {
	must(s.t, buildKillable())
	s.sh(results+`mrfs() { mrfs-killable "$@"; }; `+script+`
		for ((step = 1; ; step++)); do
			reset $1
			{ KILL_AT=$step job || true; } 2> log
			[ -e killed ] || break
			while grep -qs '^State:.[^Z]' /proc/$(< killed)/task/*/status; do sleep 0.01; done
			honest 'x y' || fail '_SUCCESS stands over a part'
			again 2>> log || true
			holds 'x y' || fail 'the result is wrong'
			tidy || fail 'something is left'
		done
		holds 'x y' && ((step > 8)) || fail 'the job did not run'`, ifExists)
}

func eachIfExists(t *testing.T, test func(t *testing.T, ifExists string)) {
	for _, ifExists := range []string{"fail", "append", "replace"} {
		t.Run(ifExists, func(t *testing.T) {
			t.Parallel()
			test(t, ifExists)
		})
	}
}

func TestTheRunnerIsKilledAtEachStep(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	for name, flag := range map[string]string{"afresh": "", "resumed": "--resume"} {
		t.Run(name, func(t *testing.T) {
			eachIfExists(t, func(t *testing.T, ifExists string) {
				killAtEachStep(newSandbox(t), ifExists, `
					printf 'x\ny\n' > in
					job() { mrfs run -q in --lines 1 -j 2 -o out -o side=side --if-exists $mode --map 'tee $MRFS_OUT/side/f' --reducers 1 "$@"; }
					again() { job `+flag+`; }`)
			})
		})
	}
}

func TestTheServerIsKilledAtEachStep(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	const work = `work='for d in main side; do echo x > $MRFS/out/$d/f && echo y > $MRFS/out/$d/g || exit; done'
		outs=(-o out -o side=side --set side.compress=gzip)
		`
	for name, script := range map[string]string{
		"exec": `job() { mrfs exec "${outs[@]}" --if-exists $mode -- sh -c "$work"; }; again() { job; }`,
		// A plain mount leaves the files that had arrived, which only replace clears.
		"mount": `job() { mrfs mount mnt "${outs[@]}" --if-exists ${1:-$mode} && MRFS=mnt sh -c "$work" && mrfs unmount mnt; }
			again() { job || if [ $mode = fail ]; then job replace; else mrfs unmount --abort mnt; fi; }`,
	} {
		t.Run(name, func(t *testing.T) {
			eachIfExists(t, func(t *testing.T, ifExists string) { killAtEachStep(newMountSandbox(t), ifExists, work+script) })
		})
	}
}

func TestATaskIsKilledAtEachStep(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	eachIfExists(t, func(t *testing.T, ifExists string) {
		// A task's steps are to start, to write to each output, and to end.
		newSandbox(t).sh(results+`
			printf 'x\ny\n' > in
			die='die() { if [ "$MRFS_TASK $1" = "$step" -a ! -e killed ]; then touch killed; kill -9 $$; fi; };'
			job() {
				step=$step mrfs-release run -q in --lines 1 -o out -o side=side --if-exists $mode --reducers 1 "$@" \
					--map "$die"'die 1; read -r x; echo $x; die 2; echo $x > $MRFS_OUT/side/f; die 3' \
					--reduce "$die"'die 1; read -r x; echo $x; die 2; cat; die 3' 2> log
			}
			for step in {m-00001,r-00000}\ {1,2,3}; do
				for again in --retries=1 --resume --retries=0; do
					reset $1
					[ $again = --retries=1 ] || { ! job && honest old; } || fail 'the job went on'
					job $again && [ -e killed ] && holds 'x y' && tidy || fail "wrong after $again"
				done
			done`, ifExists)
	})
}
