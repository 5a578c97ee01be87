package e2e

import "testing"

// fetchedFunc defines fetched, which runs a command and says how much of a split
// of 32M the kernel had to ask the server for: nothing, or most of it.
const fetchedFunc = `
	served() { sed 's/.*"bytes_read":\([0-9]*\).*/\1/' mnt/meta/status.json; }
	fetched() {
		local before=$(served)
		"$@" > /dev/null
		local mib=$((($(served) - before) >> 20))
		if ((mib < 4)); then echo nothing; elif ((mib > 16)); then echo most; else echo "$mib MiB"; fi
	}
	f=mnt/in/main/split-00000
`

// mountZeros mounts a file that takes no disk, and whose splits need no scan.
func mountZeros(size, splitSize string) string {
	return `truncate -s ` + size + ` zeros; mrfs-release mount mnt zeros --format fixed --record-size 1024 --split-size ` + splitSize + fetchedFunc
}

func TestOnlyASinglePassIsDroppedFromTheCache(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ splitSize, first, want string }{
		"one pass": {"32M", `cat $f`, "most\nnothing\n"},
		"small":    {"16M", `cat $f`, "nothing\nnothing\n"},
		"sought":   {"32M", `tail -c 1 $f; cat $f`, "nothing\nnothing\n"},
		"shared":   {"32M", `cat $f 3< $f`, "nothing\nnothing\n"},
		"mapped": {"32M", `/usr/bin/python3 -c 'import mmap, sys; f = open(sys.argv[1]); mmap.mmap(f.fileno(), 0, prot=mmap.PROT_READ).find(b"x", 0)' $f`,
			"nothing\nnothing\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			eachUser(t, func(_ *testing.T, s *sandbox) {
				s.want(mountZeros("32M", c.splitSize)+`{ `+c.first+`; } > /dev/null; fetched cat $f; fetched cat $f; mrfs unmount mnt`, c.want)
			})
		})
	}
}

func TestOnePassOverSmallSplitsLeavesOnlyTheLastCached(t *testing.T) {
	t.Parallel()
	eachUser(t, func(_ *testing.T, s *sandbox) {
		s.want(mountZeros("192M", "8M")+`
			cat mnt/in/main/* > /dev/null
			fetched cat mnt/in/main/split-0002[0-3]
			fetched cat mnt/in/main/split-0000[0-3]
			mrfs unmount mnt`, "nothing\nmost\n")
	})
}

func TestDroppingPagesChangesNoBytes(t *testing.T) {
	t.Parallel()
	eachUser(t, func(_ *testing.T, s *sandbox) {
		s.sh(`
			seq 3000000 > plain; gzip -1 < plain > packed.gz
			mrfs-release mount mnt plain packed.gz
			for f in mnt/in/main/*; do
				{ head -c 12M; cmp plain "$f" >&2; cat; } < "$f" | cmp plain -
			done
			mrfs unmount mnt`)
	})
}

// Each split is large enough for a file of its own in the cache, which holds two of them.
func TestLargeDecodedSplitsAreOrdinaryFilesBeforeAndAfterEviction(t *testing.T) {
	t.Parallel()
	eachUser(t, func(_ *testing.T, s *sandbox) {
		s.want(`
			for i in {0..3}; do head -c 1200K /dev/urandom | base64 > $i; gzip -1k $i; done
			mrfs mount mnt *.gz --cache-size 4M
			f=mnt/in/main/split-0000
			exec 3< ${f}0
			for i in 1 2 3 1 0 2; do
				cmp $i $f$i 4< $f$i; tac $f$i | cmp - <(tac $i); cp -f $f$i copy; cmp $i copy
				/usr/bin/python3 -c 'import mmap, sys; f = open(sys.argv[1]); sys.stdout.buffer.write(mmap.mmap(f.fileno(), 0, prot=mmap.PROT_READ))' $f$i | cmp - $i
			done
			cmp 0 - <&3
			echo more >> 0; gzip -1 < 0 > new; mv new 0.gz; ! cat ${f}0 2> /dev/null
			grep -c replaced mnt/meta/errors
			mrfs unmount --abort mnt`, "1\n")
	})
}
