package e2e

import (
	"testing"

	"mrfs/internal/testing/testenv"
)

func TestALineIsHeldUntilTheLastCopyOfItsDescriptorIsClosed(t *testing.T) {
	t.Parallel()
	eachUser(t, func(_ *testing.T, s *sandbox) {
		s.want(show+`
			mrfs mount mnt -o out -o packed=packed --set packed.compress=gzip
			for o in mnt/out/*; do
				exec 3>> $o/builtin 4>> $o/builtin
				printf aa >&3; printf bb >&4; printf 'a\n' >&3; printf 'b\n' >&4
				exec 3>&- 4>&-
				{ env printf aa; cat $o/group >&3; echo bbb >> $o/group; env printf 'a\n'; } 3> seen >> $o/group
				cat seen
			done
			# Here neither the opener nor the writer has the copy that is left.
			mkfifo go
			exec 3>> mnt/out/main/heir; printf aa >&3
			{ read -r < go; echo a >&3; } &
			exec 3>&-; echo bbb >> mnt/out/main/heir; echo > go; wait
			mrfs unmount mnt; show out; show packed`,
			"aaaa./builtin: aaa|bbb|\n./group: bbb|aaa|\n./heir: bbb|aaa|\n./builtin: aaa|bbb|\n./group: bbb|aaa|\n")
	})
}

// The kernel tells of a last close only after it has returned, in a race with the next command.
func TestUnfinishedAppendsStayInOrder(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	testenv.NeedTools(t, "python3")
	const work = `
		for i in {1..200}; do printf $i >> f; printf ' done\n' >> f; done; cat f
		exec 3>> g; for i in {1..200}; do printf $i >> g; echo >&3; done; exec 3>&-; cat g
		for i in {1..50}; do env printf x >> h; read -r line < h || echo "$line"; done
		for i in {1..50}; do printf old >> i; printf new > i; read -r line < i || echo "$line"; done
		exec 3>> j; printf long >&3; truncate -s 2 j; echo . >&3; printf old >&3; : > j; echo new >&3; exec 3>&-; cat j
		python3 -c 'if 1: # with no copy of the descriptor, whose close would tell of the line
			k = open("k", "ab", 0); k.write(b"long"); k.truncate(2); k.write(b".\nold"); open("k", "r+b", 0).truncate(5); k.write(b"\n")
			l = open("l", "ab", 0); l.write(b"one"); other = open("l", "r+b", 0); other.seek(0, 2); other.write(b"two"); other.close(); l.write(b"\n")'
		cat k l
		printf last >> f`
	for _, options := range []string{"", "--compress gzip"} {
		t.Run(options, func(t *testing.T) {
			eachUser(t, func(_ *testing.T, s *sandbox) {
				s.want(`mrfs mount mnt -o out `+options+`; cd mnt/out/main; `+work, s.sh(`mkdir plain; cd plain; `+work))
				s.want(show+`mrfs sync mnt; show out; mrfs unmount mnt`, s.sh(show+`show plain`))
			})
		})
	}
}
