package e2e

import "testing"

func TestShuffleInAMount(t *testing.T) {
	t.Parallel()
	eachUser(t, func(_ *testing.T, s *sandbox) {
		s.want(`
			seq 30000 | awk '{ print "k" $1 % 97 "\t" $1 }' > pairs
			mrfs mount mnt pairs -o out --split-size 50K --reducers 3 --memory 1M --cache-size 1
			echo 'of a failed try' > mnt/shuffle/map/split-00000; echo gone > mnt/shuffle/map/x; rm mnt/shuffle/map/x
			ls -l mnt/shuffle/reduce > /dev/null
			ls mnt/in/main | xargs -P4 -I{} cp mnt/in/main/{} mnt/shuffle/map/{}
			mrfs run pairs --reducers 3 -o by-run -q
			for i in 0 1 2; do tac mnt/shuffle/reduce/part-0000$i | tac | cmp - by-run/part-r-0000$i; done
			cat mnt/shuffle/map/* | cmp - pairs
			mrfs unmount mnt; ls out; ls "$TMPDIR"`, "_SUCCESS\n")
	})
}

func TestOpeningAReduceFileWaitsAndThenSeals(t *testing.T) {
	t.Parallel()
	eachUser(t, func(_ *testing.T, s *sandbox) {
		s.want(`
			mrfs mount mnt -o out --reducers 1 --sort 1,2n
			exec 7> mnt/shuffle/map/a; printf 'b\t10\nb\t9' >&7
			timeout -s INT 0.2 cat mnt/shuffle/reduce/part-00000 || echo interrupted
			exec 7>&-; sleep 0.1
			exec 7>> mnt/shuffle/map/b
			cat mnt/shuffle/reduce/part-00000 7>&- &
			sleep 0.2; printf 'a\t1\n' >&7; exec 7>&-; wait $!
			cd mnt/shuffle/map; for late in 'echo x > c' 'echo x >> a' 'rm a' 'mv a d'; do sh -c "$late" 2> /dev/null || echo refused; done | uniq -c`,
			"interrupted\na\t1\nb\t9\nb\t10\n      4 refused\n")
		s.wantError(`mrfs unmount mnt`, 1, "not committed", "finish all mappers first")
	})
}

func TestAMountsShuffleFlags(t *testing.T) {
	t.Parallel()
	s := newMountSandbox(t)
	s.write("job", `printf 'a\t1\nb\tx\na\t2\n' | grep "$1" > "$MRFS"/shuffle/map/f; cat "$MRFS"/shuffle/reduce/* 2> /dev/null`)
	s.want(`mrfs exec --reducers 2 --reduce :sum -- sh job a`, "a\t3\n")
	s.want(`mrfs exec --reducers 1 --combiner 'grep b' -- sh job .`, "b\tx\n")
	s.wantError(`mrfs exec --reducers 1 --reduce :sum -- sh job .`, 1, "shuffle/reduce/part-00000", `"x"`)
	s.wantError(`mrfs exec --reducers 1 --combiner 'echo oops >&2; exit 3' -- sh job .`, 1, "the combiner", "oops")
	s.wantError(`mrfs mount mnt job --reducers 1 --reduce cat`, 2, "built-in")
	s.wantError(`mrfs mount mnt job --key-fields 2`, 2, "--reducers")
}
