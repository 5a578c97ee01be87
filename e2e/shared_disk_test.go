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
