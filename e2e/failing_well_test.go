package e2e

import (
	"strings"
	"testing"
)

// replaying gives scripts `replay COMMAND…`, which runs a job that must fail, and
// then pastes the command that its error ends with.
const replaying = `replay() {
	if "$@" > /dev/null 2> log; then return 1; fi
	sed -n 's/.*; replay its input with: //p' log > pasted; bash pasted
}
`

func TestAFailedTaskCanBeReplayed(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.sh(`seq 250000 > big; seq 3000 > n; gzip -k n; cp n "it's [a]"$'\n\xff'; mkdir many; for i in {1..30}; do echo $i > many/$i; done
		{ echo id,v; seq 3000 | sed 's/$/,"a\nb"/'; } > t.csv; cp t.csv t.txt
		printf '[in.a]\npaths = "n"\n[in.b]\npaths = "t.csv"\nheader = "repeat"\nlines = 700\n' > job.toml
		printf '#!/bin/sh\n[ $MRFS_TASK != $1 ] || { cat > got; exit 1; }; cat' > fail; chmod +x fail`)
	for job, form := range map[string]string{
		`run n big -j 3 --map './fail m-00002'`:                                    "mrfs cat",
		`run it* -o out --split-size 4K --key offset -z --map './fail m-00001'`:    "mrfs cat",
		`run -f job.toml --map './fail m-00003'`:                                   "mrfs cat",
		`run n.gz n --head 3005 --map './fail m-00000'`:                            "mrfs cat",
		`run many --combine --split-size 40 --map './fail m-00001'`:                "--replay",
		`run t.csv t.txt --header drop --split-size 9K --map './fail m-00006'`:     "--replay",
		`run n --reducers 3 --map 'cut -c1' --reduce './fail r-00001'`:             "--replay",
		`--reducers 3 run n --reduce './fail r-00001'`:                             "--replay",
		`run n --reducers 3 --combiner uniq -o out --reduce './fail r-00002'`:      "--replay",
		`streaming -fs file:/// -input n -output out -mapper './fail m-00001' -q`:  "mrfs",
		`run <(cat big) --split-size 100K --key offset --map './fail m-00003'`:     "cat /",
		`run n -o out -j 1 --lines 2000 --map 'echo more >> n; ./fail m-00001' -q`: "--replay",
	} {
		if r := s.try(replaying + `rm -rf out got; replay mrfs ` + job + ` > replayed; cmp replayed got; test -s got -a ! -e out/_SUCCESS`); r.status != 0 || !strings.Contains(s.read("pasted"), form) {
			t.Errorf("%s: %+v\n%s", job, r, s.read("log"))
		}
	}
	s.wantError(`mrfs run n --map cat --replay m-00009`, 1, "no task")
	s.wantError(`mrfs run n --replay m-00000`, 1, "no command")
}

func TestResumeSaysWhatChanged(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	const job = `mrfs run n -o out -j 1 --lines 1 --resume `
	s.sh(`seq 3 > n; ! ` + job + `--map 'grep -v 3 | grep .; [ $MRFS_TASK != m-00002 ]'`)
	s.wantError(job+`--map cat`, 1, "the mapper has changed", "m-00002", "finished tasks", "without --resume")
	s.wantError(job+`--map 'grep -v 3 | grep .; [ $MRFS_TASK != m-00002 ]' --key offset`, 1, "(key, of input main)")
}

func TestALoneTasksStderrShowsAsItComes(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.sh(`seq 9 > n`)
	for _, how := range []string{"--head 2", "--lines 5 -j 1", "--lines 5 -j 2"} {
		s.want(`mrfs run -q n `+how+` --timeout 5m --map '[ $MRFS_TASK = m-00000 ] || exit 0
			echo reporter:counter:g,n,1 >&2; echo waiting >&2; until grep -q waiting log; do sleep 0.05; done; echo done >&2' 2> log; cat log`,
			"m-00000: waiting\nm-00000: done\n")
	}
}

// picky fails on lines with an x, having passed on the others. It counts its runs.
const picky = `--map 'echo >> runs; echo reporter:counter:g,tasks,1 >&2; awk "/x/ { exit 3 } 1" | tee $MRFS_OUT/side/copy' -o side=side `

func TestSkipBad(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.sh(`seq 4096 | sed '1s/^/x/; 3000s/^/x/; 4096s/^/x/' > n; grep -v x n > good; gzip -k n; bzip2 -k n`)
	const rows = "0\t1\tx1\n13889\t3000\tx3000\n19370\t4096\tx4096\n"
	for _, input := range []string{"n --split-size 5K", "n.gz", "<(cat n.bz2) --lines 1000"} {
		s.want(`rm -rf out side runs; mrfs run `+input+` -o out --skip-bad 3 `+picky+`2> log
			cat out/part-* | cmp - good; cat side/copy-* | cmp - good; cut -f2- out/_skipped/*; test ! -e side/_skipped
			[ $(wc -l < runs) -le $((3 * 2 * 12 + 8)) ]
			grep -c '"skipped": 3' out/.manifest.json; grep -c '^skipped.*3 records' log
			awk '/map task/ { maps = $4 } $2 == "g,tasks" { print $3 == maps }' log; ls -A "$TMPDIR"`, rows+"1\n1\n1\n")
	}
	s.want(`mrfs run -q good -o out --if-exists replace; ls out`, "_SUCCESS\npart-m-00000\n")
	s.wantError(`mrfs run n -o zero --skip-bad 0 --map 'awk "/x3/ { exit 1 }"'`, 1, "/n: offset 13889, line 3000", "x3000")
	s.wantError(`mrfs run n -o two --skip-bad 2 --split-size 5K --map 'awk "/x/ { exit 1 }"'`, 1, "more than the 2 records")
	s.wantError(`mrfs run n -o none --skip-bad 9 --map 'exit 4'`, 1, "exit status 4", "no input")
	s.wantError(`mrfs run n -o pairs --skip-bad 9 --map 'awk "NR > 1 { exit 1 }"'`, 1, "no single record")
	s.want(`find . -name _SUCCESS | sort | xargs`, "./out/_SUCCESS ./side/_SUCCESS\n")
}

func TestSkipBadKeepsHeadersAndWholeRecords(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("t.csv", "id,v\n1,\"a\nb\"\n2,\"x\ny\"\n3,c\n")
	s.want(`mrfs run -q t.csv --header repeat --skip-bad 1 --map 'awk "/x/ || NR == 1 && !/^id/ { exit 1 } 1"' 2> log; sed "s|$PWD||" log`,
		"id,v\n1,\"a\nb\"\n3,c\nmrfs: warning: skipped /t.csv: offset 13, line 4: 2,\"x\\ny\"\n")
	s.want(`seq 4 > n; mrfs run -q n --skip-bad 1 --retries 1 --reduce :count --map 'awk "/4/ { exit 1 } { print 0 }"' 2> log`, "0\t3\n")
}

func TestAResumedTotalOrderKeepsItsCutsOrSaysWhyNot(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	const job = `mrfs run -q n -j 1 --split-size 100K --sort 1n --total-order --reducers 4 -o out -o side=side ` +
		`--map 'echo x > $MRFS_OUT/side/x; cat' --reduce '[ $MRFS_TASK != r-00002 -o -e mended ] && cat' `
	s.sh(`seq 100000 > n; ! ` + job + `; touch mended; rm -r side`) // so the mappers must run again
	s.wantError(job+`--resume --memory 256K`, 1, "total order", "without --resume")
	s.sh(job + `; cat out/part-* | cmp - n`)
}
