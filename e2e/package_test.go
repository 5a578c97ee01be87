package e2e

import (
	"runtime"
	"testing"

	"mrfs/internal/testing/testenv"
)

func TestThePackageRunsTheDemosJob(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	testenv.NeedTools(t, "dpkg-deb")
	s := newMountSandbox(t)
	s.sh(`"$1"/scripts/package.sh dist "$2"; cp -r "$1"/testdata/logs .`, testenv.RepoPath(), runtime.GOARCH)
	s.want(`
		dpkg-deb -x dist/*.deb root
		tar -xzf dist/*.tar.gz
		diff -r root/usr mrfs-*
		PATH=$PWD/root/usr/bin:$PATH
		ldd root/usr/bin/mrfs 2>&1 | grep -c 'not a dynamic' || true
		mrfs version | grep -c '^mrfs [0-9]'
		zgrep -c 'split-size SIZE' root/usr/share/man/man1/mrfs-cat.1.gz
		bash -n root/usr/share/bash-completion/completions/mrfs
		mrfs mount mnt -i logs='logs/2024/05/*/*/' --split-size 12K -o errors=errors
		ls mnt/in/logs | xargs -P4 -I{} sh -c 'awk /ERROR/ mnt/in/logs/{} > mnt/out/errors/{}'
		mrfs unmount mnt
		awk /ERROR/ logs/2024/05/*/*/* | cmp - <(cat errors/split-*)`, "1\n1\n1\n")
}

func TestEveryCommandHasExamples(t *testing.T) {
	t.Parallel()
	newSandbox(t).want(`
		for command in $(mrfs __complete '' 2> /dev/null | cut -sf1 | grep -vx -e help -e completion); do
			mrfs "$command" --help | sed -n '/^Examples:/,$p' | grep -c "mrfs $command" > /dev/null || echo "$command"
		done`, "")
}
