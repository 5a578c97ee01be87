package e2e

import (
	"strings"
	"testing"
)

func TestATaskThatLostRecordsFails(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.sh(`seq 200000 > n`)
	for job, cause := range map[string]string{
		`--map 'tee >(head -1 > $MRFS_OUT/main/first)'`:       "SIGPIPE",
		`--map 'tee >(head -1 > $MRFS_OUT/main/first) | cat'`: "SIGPIPE",
		`--map 'nosuch | sort; echo done >&2'`:                "127 (not found), from `nosuch | sort`",
		`--reducers 1 --reduce 'nosuch; true'`:                "127",
		`--reduce cat --combiner 'nosuch; true'`:              "the combiner: exit status 127",
		`--timeout 1s --map '(while :; do :; done) & true'`:   "timed out",
	} {
		if r := s.try(`mrfs run n --maps 1 -o out ` + job); r.status != 1 || !strings.Contains(r.stderr, cause) {
			t.Errorf("%s: %+v", job, r)
		}
		s.sh(`test ! -e out/_SUCCESS`)
	}
}

func TestATaskWaitsForItsWriters(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("m.sh", `tee >(sleep 0.2; grep -c 1) >(exec >$MRFS_OUT/zipped/all 2>&1; sort | { sleep 0.4; cat; }) >/dev/null`)
	s.want(`seq 1000 > n; mrfs run -q n -o out -o zipped=zipped --set zipped.compress=gzip --map 'bash m.sh' 2>&1
		cat out/part-*; zcat zipped/all-* | wc -l`, "272\n1000\n")
}

func TestAnUncheckedFailureGivesOneWarning(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.wantError(`seq 5 > n; mrfs run -q n --lines 1 -o out --map 'grep x; (exit $((MRFS_ATTEMPT + 2))); cat'`, 0, "warning: `(exit", "set -e")
	s.want(`mrfs run -q n --lines 1 --map 'grep x; false || true; echo ok' 2>&1 | uniq -c | xargs`, "5 ok\n")
}

func TestAMountsCombinerIsJudgedAsATaskIs(t *testing.T) {
	t.Parallel()
	s := newMountSandbox(t)
	const job = `mrfs exec -o out --reducers 1 --combiner "$1" -- sh -c 'echo a > $MRFS/shuffle/map/m; cat $MRFS/shuffle/reduce/*'`
	if r := s.try(job, "nosuch; cat"); r.status == 0 || !strings.Contains(r.stderr, "not found") {
		t.Errorf("%+v", r)
	}
	if r := s.try(job, `false; sh -c 'read -r line; (sleep 0.2; echo $line) &'`); r.stdout != "a\n" || !strings.Contains(r.stderr, "warning: `false` failed") {
		t.Errorf("%+v", r)
	}
}

func TestADiskWithoutInodesIsFull(t *testing.T) {
	t.Parallel()
	needRoot(t)
	s := newSandbox(t)
	s.sh(`mkdir small; mount -t tmpfs -o size=20m,nr_inodes=60 none small; seq 100 > n`)
	for _, mapper := range []string{
		`while read -r l; do echo $l >> $MRFS_OUT/main/k$l || true; done`,
		`seq -f small/other%g 60 | xargs touch; cat > $MRFS_OUT/main/only || true`,
	} {
		r := s.try(`mrfs run n -o out --compress gzip --tmp small --map "$1"`, mapper)
		if r.status != 1 || !strings.Contains(r.stderr, "inodes") {
			t.Errorf("%s: %+v", mapper, r)
		}
	}
}

func TestTooFewDescriptorsForTheWorkersIsSaidAtTheStart(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.wantError(`seq 24 > n; ulimit -n 200
		mrfs run -q n --lines 1 -j 24 --map 'sleep 0.2; cat' --combiner cat --reducers 1 -o out`, 0, "warning: -j 24", "ulimit -n")
	s.want(`cat out/part-* | wc -l`, "24\n")
}
