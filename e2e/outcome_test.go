package e2e

import (
	"strings"
	"testing"

	"mrfs/internal/testing/testenv"
)

// signalling returns a sandbox whose mrfs obeys $SIGNAL_AT; see testdata/signals.go.
func signalling(s *sandbox) *sandbox {
	must(s.t, buildKillable())
	s.sh(`mkdir bin; ln -s "$(command -v mrfs-killable)" bin/mrfs; seq 3 > in`)
	s.env = append(s.env, "PATH="+s.path("bin")+":"+binDir+":"+strings.TrimSpace(s.sh(`echo "$PATH"`)))
	return s
}

const copyAll = `sh -c 'cat "$MRFS"/in/main/* > "$MRFS"/out/main/part-$$'`

func TestASignalLetsABegunCommitFinish(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	eachUser(t, func(_ *testing.T, s *sandbox) {
		signalling(s)
		const whole = `; rm signalled; cat o/part*; ls -A o | grep -v part | xargs; rm -r o`
		const want = "1\n2\n3\n.manifest.json _SUCCESS\n"
		for _, signal := range []string{"2", "15"} {
			at := `SIGNAL_AT='journal.json 1 ` + signal + ` 2 `
			s.want(at+`self' mrfs run -q in -o o --if-exists append`+whole, want)
			s.want(at+`both' mrfs exec in -o o --if-exists append -- `+copyAll+whole, want)
			s.want(`exec 2> >(:); wait $!; `+at+`both' mrfs exec in -o o -- `+copyAll+whole, want) // nobody reads what it says of the signal
			s.want(at+`pid' mrfs mount mnt -o o --atomic; cp in mnt/out/main/part; sh -c 'echo $$ > pid; exec mrfs unmount mnt'`+whole, want)
		}
	})
}

func TestARetriedAppendAddsNothingTwice(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	const other = `echo 9 > other; mrfs run -q other -o o --if-exists append`
	for name, job := range map[string]string{
		"run":  `job() { mrfs run -q -o o --if-exists append "$@"; }; `,
		"exec": `job() { mrfs exec -o o --if-exists append "$@" -- ` + copyAll + `; }; `,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := signalling(newMountSandbox(t))
			whom := map[string]string{"run": "self", "exec": "both"}[name]
			// The job is killed as it lets go of its lock, when all else is cleared up.
			killed := job + `rm -rf o in*; seq 3 > in; ! SIGNAL_AT='release: 1 9 1 ` + whom + `' job in 2> /dev/null
				while grep -qs '^State:.[^Z]' /proc/$(< signalled)/task/*/status; do sleep 0.01; done; `
			const records = `; sort o/part* | xargs`
			for between, want := range map[string]string{
				`:`: "1 2 3", other: "1 2 3 9", `echo 4 >> in`: "1 2 3",
				`! mrfs run -q in -o o --if-exists append --map false 2> /dev/null`: "1 2 3",
			} {
				s.want(killed+between+`; job in 2>&1 | grep -c 'already committed'`+records, "1\n"+want+"\n")
			}
			s.want(killed+`echo 4 >> in; mv in in.1; job in.1 2>&1 | grep -c 'in.1 has gained'`+records, "1\n1 2 3\n")
			// Once it has been told, or the records are gone or are others, the job runs.
			s.want(killed+`job in; job in`+records, "1 1 2 2 3 3\n")
			s.want(killed+`rm o/part*; job in`+records, "1 2 3\n")
			s.want(killed+`seq 4 7 > in; job in`+records, "1 2 3 4 5 6 7\n")
			// Where it would repeat some records, or may, it is refused with advice that works.
			s.wantError(killed+`echo 4 > in2; job in in2`, 1, "name only the new files", "to append them all")
			s.want(job+`job in2`+records, "1 2 3 4\n")
			s.wantError(killed+`cp in copy; mv copy in; job in`, 1, "may be a copy", "remove "+s.path("o/.mrfs-receipt-"))
			s.want(job+`rm o/.mrfs-receipt-*; job in`+records, "1 1 2 2 3 3\n")
		})
	}
	signalling(newSandbox(t)).want(`printf 4 > b; tar cf t.tar in b; job() { mrfs run -q -o o --if-exists append "$@"; }
		! SIGNAL_AT='release: 1 9 1 self' job t.tar --members in
		! SIGNAL_AT='release: 1 9 1 self' job b; echo 5 >> b
		job t.tar --members b; job t.tar --members in; job b; sort o/part* | xargs`, "1 2 3 4 4\n")
	newSandbox(t).want(`seq 3 > in; job() { mrfs run -q in -o o --if-exists append "$@"; }; job; `+other+`; job --resume; sort o/part* | xargs`, "1 2 3 9\n")
}

// Each case fails with an error, and then does in turn each thing that it advises.
func TestAdviceOnOutputsWorksWhenFollowed(t *testing.T) {
	t.Parallel()
	const (
		run       = `mrfs run -q in -o o `
		deadMount = `mrfs mount mnt -o o; mkdir mnt/out/main/d; printf torn > mnt/out/main/d/f; `
	)
	for name, c := range map[string]struct {
		before, fails string
		// advice maps words of the error to what they ask for. The error has none of never.
		advice map[string]string
		never  []string
	}{
		"an earlier result": {run, run, map[string]string{
			"another directory": `mrfs run -q in -o p`, "--if-exists append": run + `--if-exists append`, "or replace": run + `--if-exists replace`}, nil},
		"files that no job made":     {`mkdir o; echo > o/f`, run, map[string]string{"--if-exists append": run + `--if-exists append`}, []string{"replace"}},
		"a directory with the input": {run + `; cp in o/f`, run + `o/f`, map[string]string{"--if-exists append": run + `o/f --if-exists append`}, []string{"replace"}},
		"a file for each key": {run + `--route {key}`, run + `--route {key}`,
			map[string]string{"--if-exists replace": run + `--route {key} --if-exists replace`}, []string{"append"}},
		"a replace of files that no job made": {`mkdir o; echo > o/f`, run + `--if-exists replace`,
			map[string]string{"remove it yourself": `rm -r o; ` + run + `--if-exists replace`}, nil},
		"a key's file is taken": {`printf 'x\t0\n' | cat - in > more; ` + run + `--route {key}`,
			`mrfs run -q more -o o --route {key} --if-exists append --lines 1 -j 1 --retries 2`, map[string]string{
				"move it away": `mv o/[ab] .; ` + run + `--route {key} --if-exists append`,
				"put {task}":   run + `--route {key}-{task} --if-exists append`}, []string{"--resume", "attempts"}},
		"a file where a key needs a directory": {run + `--route {key}`, run + `--route {key}/{file} --if-exists replace`, map[string]string{
			"move it away":       `mv o/[ab] .; ` + run + `--route {key}/{file} --if-exists replace`,
			"write another name": run + `--route k={key}/{file} --if-exists replace`}, []string{"--resume"}},
		"a name of the commit's": {``, run + `--map 'mkdir $MRFS_OUT/main/_SUCCESS; cat > $MRFS_OUT/main/_SUCCESS/f'`,
			map[string]string{"choose another": run + `--map 'mkdir $MRFS_OUT/main/d; cat > $MRFS_OUT/main/d/f'`}, []string{"--resume"}},
		"two values of if-exists": {``, run + `-o side=o --set main.if-exists=append --set side.if-exists=replace`,
			map[string]string{"give both the same": run + `-o side=o --if-exists append`}, nil},
		"a failed task": {``, run + `--lines 1 -j 1 --map 'grep a || test -e mended'`,
			map[string]string{"--resume keeps": `touch mended; ` + run + `--lines 1 --map 'grep a || test -e mended' --resume`}, nil},
		"other outputs to resume": {`! ` + run + `--lines 1 -j 1 --map 'grep a'' || exit 3' 2> log`, run + `--compress gzip --resume`,
			map[string]string{"without --resume": run + `--compress gzip`}, nil},
		"a damaged journal": {`mkdir -p o/_temporary/j; echo > o/_temporary/j/journal.json`, run, map[string]string{"and remove": `rm -r o/_temporary; ` + run}, nil},
		"a dead mount": {deadMount + endServer("KILL"), `mrfs unmount mnt`,
			map[string]string{"--if-exists replace": `mrfs mount mnt -o o --if-exists replace; mrfs unmount mnt`}, nil},
		"a dead mount's files": {deadMount + endServer("TERM"), run, map[string]string{
			"--if-exists replace": run + `--if-exists replace --route {key}/{file}; test ! -e o/d`}, []string{"append"}},
		"a run's append to them": {deadMount + endServer("TERM"), run + `--if-exists append`, map[string]string{
			"--if-exists replace": run + `--if-exists replace; test ! -e o/d`,
			"o/.mrfs-unfinished":  `rm o/.mrfs-unfinished; ` + run + `--if-exists append; test -e o/d/f`}, nil},
		"a mount's append to them": {deadMount + endServer("TERM"), `mrfs mount mnt -o o --if-exists append`,
			map[string]string{"o/.mrfs-unfinished": `rm o/.mrfs-unfinished; mrfs mount mnt -o o --if-exists append; mrfs unmount mnt`}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for words, follow := range c.advice {
				s := newMountSandbox(t).withRelease()
				s.sh(`printf 'a\t1\nb\t2\n' > in; ` + c.before)
				r := s.try(c.fails)
				message := strings.ReplaceAll(r.stderr, s.dir, "")
				if r.status != 1 || !strings.Contains(message, words) {
					t.Fatalf("got status %d and %q, want 1 and the advice %q", r.status, message, words)
				}
				for _, wrong := range c.never {
					if strings.Contains(message, wrong) {
						t.Errorf("%q says %q", message, wrong)
					}
				}
				s.sh(follow + `; ls ?/_SUCCESS`)
			}
		})
	}
}

func TestATakenNameFailsTheJobAtOnce(t *testing.T) {
	t.Parallel()
	s := newMountSandbox(t)
	s.sh(`printf 'a\t1\nb\t2\nc\t3\n' > in; head -1 in > first; mrfs run -q first -o o --route {key}`)
	s.wantError(`mrfs run -q in -o o --route {key} --if-exists append --lines 1 -j 1 --map 'echo $MRFS_TASK >> ran; cat'`, 1, "o/a exists")
	s.want(`cat ran`, "m-00000\n")
	s.wantError(`mrfs mount mnt -o o --route {key} --if-exists append; cp in mnt/out/main; mrfs sync mnt`, 1, "o/a exists")
	s.want(`mrfs unmount --abort mnt; ls o | xargs`, "_SUCCESS a\n")
}

func TestARoutedReplaceOfNothingWarns(t *testing.T) {
	t.Parallel()
	s := newMountSandbox(t)
	const job = ` -o o --route {key}/{file} --if-exists replace `
	s.want(`printf 'a\t1\n' > in; mrfs run -q in`+job+`--map true 2>&1; mrfs run -q in`+job+`2>&1; mrfs run -q in`+job+`2>&1`, "")
	s.wantError(`mrfs run -q in`+job+`--map true`, 0, "warning", "old files stay", "a/part-m-00000")
	s.wantError(`mrfs exec`+job+`-- true`, 0, "warning", "old files stay")
	s.wantError(`mrfs mount mnt`+job+`; mrfs unmount mnt`, 0, "warning", "old files stay")
}
