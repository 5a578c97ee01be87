package e2e

import (
	"strings"
	"testing"
)

// waiting gives scripts `await COMMAND…`, which waits until it succeeds, and
// `gone FILE`, which succeeds once the processes listed there have ended.
const waiting = `
await() { for _ in {1..1200}; do "$@" && return; sleep 0.05; done; echo "never: $*" >&2; return 1; }
gone() { for pid in $(cat "$1"); do ! grep -qs ') [^Z]' /proc/$pid/stat || return 1; done; }
`

func TestRunFailures(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.sh(`seq 100000 > n; gzip < n | head -c -100 > cut.gz`)
	r := s.try(`mrfs run n -o out --split-size 300K -j 1 --map '[ $MRFS_TASK = m-00000 ] || { seq 100 >&2; exit 3; } | cat'`)
	for _, want := range []string{"m-00001: 100\nmrfs: task m-00001", "/n, bytes 307200-588895", "exit status 3", "--resume"} {
		if r.status != 1 || !strings.Contains(r.stderr, want) || strings.Contains(r.stderr, ": 50\n") {
			t.Errorf("no %q in %+v", want, r)
		}
	}
	s.want(`ls out`, "_temporary\n")
	s.wantError(`mrfs run cut.gz -o bad --map 'cat; true'`, 1, "cut.gz", "offset")
	s.wantError(`mrfs run n -o bad --map 'sleep 600' --timeout 200ms`, 1, "timed out")
	s.wantError(`mrfs run n -o bad --map 'touch $MRFS_OUT/typo'`, 1, "typo")
	s.wantError(`mrfs run n --combiner false --reduce cat`, 1, "combiner")
	s.wantError(`mrfs run n --map 'sed "s/$/\tx/"' --reduce :sum`, 1, "x")
	s.wantError(`mrfs run n > /dev/full`, 1, "no space")
	s.wantError(`seq 999999 > m; mrfs run m -j 1 --maps 1 -o bad --retries 3 --map 'truncate -s 100 m; cat >/dev/null'`, 1, "shortened")
	s.wantError(`mrfs run n -o changed --reducers 1 --reduce 'cat; echo other > n'`, 1, "changed")
	s.want(`ls -A "$TMPDIR"; test ! -e bad -a ! -e changed/_SUCCESS`, "")
}

func TestRunKeepsOnlyTheAttemptThatFinished(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("in", "x\n")
	s.want(`mrfs run in -o out -o side=side --retries 2 --timeout 3s --map '
		echo a; echo a >> $MRFS_OUT/side/f; echo reporter:counter:g,n,1 >&2
		case $MRFS_ATTEMPT in 0) touch $MRFS_OUT/side/stale; kill -9 $$;; 1) sleep 600;; esac
		echo b; echo b >> $MRFS_OUT/side/f' 2> log
		cat out/part-m-00000 side/f-m-00000; ls side; grep -c -e 'SIGKILL; trying again' -e 'timed out' -e '2 retries' -e 'g,n  *1$' log`,
		"a\nb\na\nb\n_SUCCESS\nf-m-00000\n4\n")
	s.want(`! mrfs run in --retries 2 --map 'echo $MRFS_ATTEMPT >> tries; false' 2> log; cat tries; grep -c 'after 3 attempts' log`, "0\n1\n2\n1\n")
}

func TestRunStopsAndResumes(t *testing.T) {
	t.Parallel()
	for signal, status := range map[string]string{"INT": "1", "TERM": "1", "KILL": "137"} {
		t.Run(signal, func(t *testing.T) {
			s := newSandbox(t)
			s.sh(`seq 6 > n; touch stall`)
			const job = `job=(n -o out --lines 1 --reduce :count --map 'echo $MRFS_TASK >> ran; echo reporter:counter:g,n,1 >&2
				if [ $MRFS_TASK = m-00003 -a -e stall ]; then sleep 600 & echo $$ $! > new; mv new pids; wait; fi; cat');`
			s.want(waiting+job+`mrfs run "${job[@]}" -j 1 &
				await test -e pids; kill -`+signal+` $!; wait $! || echo $?
				await gone pids; ls out; rm stall`, status+"\n_temporary\n")
			s.wantError(job+`mrfs run "${job[@]}" --resume --key offset`, 1, "options have changed")
			s.wantError(job+`cp n m; mrfs run "${job[@]}" --resume --include /m --exclude /n m`, 1, "cannot resume")
			s.want(job+`mrfs run "${job[@]}" -j 3 --resume 2> log; grep -c -e '1 reduce task, 3 resumed' -e 'g,n  *6$' log
				sort ran | cut -c7 | xargs; xargs < out/part-r-00000; find out "$TMPDIR" -mindepth 1 -type d`,
				"2\n0 1 2 3 3 4 5\n1 1 2 1 3 1 4 1 5 1 6 1\n")
		})
	}
}

func TestRunResumesOnlyTheSameInput(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	const job = `mrfs run -q logs -o out -j 1 --map 'cat; [ $MRFS_TASK = m-00000 -o -e fixed ]' `
	s.sh(`mkdir logs; echo a > logs/a; echo b > logs/b; ! ` + job + `; touch fixed`)
	s.wantError(`echo c > logs/c; `+job+`--resume`, 1, "cannot resume")
	s.wantError(`rm logs/c; echo A > logs/a; `+job+`--resume`, 1, "cannot resume", "logs/a")
	s.want(job+`; cat out/part-*`, "A\nb\n")
}
