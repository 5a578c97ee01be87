package e2e

import (
	"testing"

	"mrfs/internal/testing/testenv"
)

// onTwoHosts starts a script in which `on a CMD` and `on b CMD` run on hosts with those
// names. Each has the directory export mounted at shared, with flocks of its own.
const onTwoHosts = `
	mkdir export shared a b
	bindfs export a; bindfs export b
	on() { unshare -mu sh -c 'hostname $0 && mount --bind $0 shared && exec "$@"' "$@"; }
	await() { for _ in {1..600}; do test -e $1 && return; sleep 0.1; done; return 1; }
	trap 'touch go' EXIT
`

func newBindfsSandbox(t *testing.T) *sandbox {
	t.Helper()
	needRoot(t)
	testenv.NeedTools(t, "bindfs", "unshare")
	return newMountSandbox(t)
}

func TestAnotherHostsSpoolsAndLockAreLeftAlone(t *testing.T) {
	t.Parallel()
	newBindfsSandbox(t).want(onTwoHosts+`
		seq 4 > in
		on a mrfs run -q in -o shared/out --compress gzip --tmp shared --map '
			cat > $MRFS_OUT/main/side; touch begun; until test -e go; do sleep 0.1; done; mkdir -p $MRFS_OUT/main' &
		await begun
		on b mrfs run -q in -o shared/other --tmp shared
		on b mrfs run -q in -o shared/out --tmp shared 2>&1 | grep -c 'locked by another job' || true
		touch go; wait $!
		mrfs cat export/out; ls export`,
		"1\n1\n2\n3\n4\nother\nout\n")
}

func TestThisHostsDeadJobIsClearedOnASharedDisk(t *testing.T) {
	t.Parallel()
	newBindfsSandbox(t).want(onTwoHosts+`
		seq 2 > in
		on a mrfs run -q in -o shared/out --tmp shared --map 'kill -9 $(grep -o "^process [0-9]*" shared/out/.mrfs-lock | cut -c9-)' || true
		ls export | grep -c spool
		on b mrfs run -q in -o shared/other --tmp shared; ls export | grep -c spool
		on a mrfs run -q in -o shared/out --tmp shared; ls export; cat export/out/part*`,
		"1\n1\nother\nout\n1\n2\n")
}

func TestAVanishedSpoolFailsTheJob(t *testing.T) {
	t.Parallel()
	eachUser(t, func(_ *testing.T, s *sandbox) {
		s.sh(`seq 4 > in`)
		for _, flags := range []string{"", "--compress gzip"} {
			s.wantError(`mrfs run -q in -o out `+flags+` --map 'cat > $MRFS_OUT/main/side; rm -r $TMPDIR/*; mkdir -p $MRFS_OUT/main'`,
				1, "was removed while it was in use", "--tmp")
			s.sh(`test ! -e out/_SUCCESS`)
		}
		s.want(`mrfs run -q in -o out --map 'rm -r $MRFS_OUT; mkdir -p $MRFS_OUT/main; wc -l > $MRFS_OUT/main/n'; cat out/n-*`, "4\n")
	})
}

// renumbering starts a script whose directory in is on FUSE, where `remount` gives each file another inode number.
const renumbering = `
	rm in; mkdir in disk; seq 1 3 > disk/a; seq 1 6 > disk/b; seq 7 9 | gzip > disk/c.gz
	bindfs disk in
	remount() { umount in; cp -a disk copy; rm -r disk; mv copy disk; bindfs disk in; }
`

func TestFilesThatARemountRenumbersAreTheSameFiles(t *testing.T) {
	t.Parallel()
	const failing = `job() { mrfs run -q in -o out -j 1 --map 'test -e mended -o $MRFS_TASK != m-00002 && echo $MRFS_TASK >> ran && cat' "$@"; }
		! job 2> log; touch mended; `
	for name, c := range map[string]struct{ script, stdout string }{
		"resume":                 {failing + `echo 0 >> disk/a; remount; job --resume; xargs < ran; cat out/* | wc -l`, "m-00000 m-00001 m-00002\n12\n"},
		"resume, after a change": {failing + `seq 11 19 > disk/a; remount; job --resume 2>&1 | grep -c 'in/a was' || true`, "1\n"},
		"resumed append": {`job() { mrfs run -q in -o out --if-exists append "$@"; }
			job; remount; job --resume 2>&1 | grep -c 'already committed'; cat out/* | wc -l`, "1\n12\n"},
		"retried append": {`job() { mrfs run -q in -o out --if-exists append; }
			! SIGNAL_AT='release: 1 9 1 self' job
			echo 0 >> disk/a; remount; job 2>&1 | grep -c 'already committed'; cat out/* | wc -l`, "1\n12\n"},
		"only-new": {`: > disk/empty; ln -s a disk/link; job() { mrfs run -q in -o out --only-new --format whole --map 'echo ${MRFS_FILE##*/}'; }
			job; remount; echo new > disk/new; job; cat out/* | sort | xargs`, "a b c.gz empty new\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			signalling(newBindfsSandbox(t)).want(renumbering+c.script, c.stdout)
		})
	}
}

func TestAVanishedTaskFailsTheCommit(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	const job = `mrfs run -q in -o out --lines 1 -j 1 --map 'cat; if test $MRFS_TASK = m-00002; then rm -r out/_temporary/*/tasks/m-00000; fi'`
	s.wantError(`seq 3 > in; `+job, 1, "only 2 of the 3 tasks", "--resume")
	s.want(`test ! -e out/_SUCCESS; `+job+` --resume; cat out/*`, "1\n2\n3\n")
}
