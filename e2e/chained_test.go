package e2e

import "testing"

func TestAnUnfinishedResultIsNoInput(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	const fails = ` -j 1 --lines 1 --map 'cat; test $MRFS_TASK = m-00000' 2>/dev/null`
	s.sh(`seq 2 > n; mrfs run -q n -o runs/good --maps 1; mrfs run -q runs/good -o final; ! mrfs run n -o runs/bad` + fails)
	for _, input := range []string{"runs/bad", "runs/*", "runs/bad/*", "runs/*/part-*", "runs/*/part-m-00000", "runs/{good,bad}/part-m-00000", "runs/**"} {
		s.wantError(`mrfs run '`+input+`' -o final --if-exists replace`, 1, "runs/bad is unfinished", "--allow-unfinished")
	}
	s.wantError(`mrfs cat runs --recursive`, 1, "runs/bad is unfinished")
	s.wantError(`mrfs cat runs/bad --allow-unfinished`, 0, "no files", "hidden", "_temporary")
	s.want(`cat final/part-*; mrfs cat 'runs/*' --exclude /bad 2>&1`, "1\n2\n1\n2\n")

	// A good result stays one beside a failed append, and a job may cross its own output.
	s.want(`! mrfs run n -o runs/good --if-exists append`+fails+`; test -d runs/good/_temporary; mrfs cat runs/good 2>&1`, "1\n2\n")
	s.want(`mrfs run -q 'runs/*' -o runs/bad 2>&1; cat runs/bad/part-*`, "1\n2\n")
	s.want(`mkdir -p hadoop/_temporary/0; echo x > hadoop/f; mrfs cat hadoop 2>&1`, "x\n")
}

func TestWhatAMountHasShownIsNoInputYet(t *testing.T) {
	t.Parallel()
	s := newMountSandbox(t)
	s.sh(`mrfs mount m -o out; mkdir m/out/main/day; echo x > m/out/main/day/f; mrfs sync m`)
	for _, input := range []string{"out/day/f", "out/day", "out/*/*"} {
		s.wantError(`mrfs cat '`+input+`'`, 1, "out is unfinished")
	}
	s.want(`mrfs cat out/day --allow-unfinished; mrfs unmount m; mrfs cat out/day 2>&1`, "x\nx\n")
}

func TestAResultThatDiffersFromItsManifestGivesAWarning(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.want(`printf 'a\t1\nb\t2\nc\t3\n' > in; mrfs run -q in --maps 1 -o out --route '{key}/f'; mrfs cat 'out/*' 2>&1`, "1\n2\n3\n")
	s.wantError(`echo more >> out/a/f; mrfs cat out/a/f`, 0, "out/a/f has 7 bytes", "wrote 2")
	s.wantError(`echo 1 > out/a/f; rm -r out/b; mrfs cat 'out/*'`, 0, "out/b/f is missing")
	s.want(`mrfs cat out/c 2>&1; rm out/.manifest.json; mrfs cat 'out/*' 2>&1`, "3\n1\n3\n")
}

func TestALastLineThatHasSinceGrownGivesAWarning(t *testing.T) {
	t.Parallel()
	s := newMountSandbox(t)
	const torn = `printf 'pay 100\npay 25' > log; `
	s.wantError(torn+`mrfs run -q log -o a --map 'cat; echo 000 >> log'`, 0, "log: offset 14", "has since grown")
	s.wantError(torn+`mrfs exec log -o b -- sh -c 'cat $MRFS/in/main/* > $MRFS/out/main/f; echo 000 >> log'`, 0, "has since grown")
	s.want(torn+`mrfs run -q log -o c 2>&1; echo >> log; mrfs run -q log -o d --map 'cat; echo more >> log' 2>&1`, "")
}

func TestSplitsGivesTheBytesOfAPathThatIsNotUTF8(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.want(`mkdir d; echo x > d/$'\xff'; cat "$(mrfs splits d --json | sed 's/.*"path_base64":"\([^"]*\)".*/\1/' | base64 -d)"
		echo y > plain; mrfs splits plain --json | grep -c base64 || true`, "x\n0\n")
}
