package e2e

import "testing"

// compressedFiles makes n, and the same text in each kind of file that can be cut.
const compressedFiles = `seq 300000 > n; gzip < n > n.gz; xz -0 --block-size=100K < n > n.xz
	split -b 100K --filter 'zstd -q' n > n.zst
	`

// ownCache keeps indexes out of the home of whoever runs the tests.
const ownCache = `export XDG_CACHE_HOME=$PWD/cache; `

func TestSplitCompressedInEachCommand(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.sh(compressedFiles)
	for _, name := range []string{"n.gz", "n.zst", "n.xz"} {
		job := ownCache + `job="` + name + ` --split-compressed --maps 4"; `
		s.want(job+`mrfs cat $job | cmp - n; mrfs run -q $job -j 3 --map 'wc -l' | awk '$1 > 0 { n += $1; filled++ } END { print filled, n }'`, "4 300000\n")
		s.want(job+`mrfs verify $job | awk 'END { print $3, $4 }'; mrfs inspect $job | grep -c 'can be entered only at a'`, "4 300000\n3\n")
	}
	s.want(`stat -c %a cache/mrfs/index cache/mrfs/index/*`, "700\n600\n")
	s.want(`XDG_CACHE_HOME=/dev/null mrfs run -q n.gz --split-compressed --maps 9 | cmp - n; mrfs splits n.gz --maps 9 --json | wc -l`, "1\n")
	s.wantError(ownCache+`printf X | dd of=n.gz bs=1 seek=300000 conv=notrunc status=none
		mrfs run n.gz --split-compressed --maps 4 -o out`, 1, "n.gz", "corrupt gzip data")
}

func TestSplitCompressedAndDecodeInAMount(t *testing.T) {
	t.Parallel()
	eachUser(t, func(_ *testing.T, s *sandbox) {
		s.sh(compressedFiles + `cp n.gz n.hidden; mkdir m; printf '#!/bin/sh\nexec gzip -dc\n' > reveal; chmod +x reveal`)
		s.want(ownCache+`mrfs mount m -i a=n.gz -i b=n.hidden --set a.split-compressed=true --set b.decode=./reveal --split-size 200K
			tail -n 1 m/in/a/split-00003; cat m/in/a/* | cmp - n; cmp m/in/b/split-00000 n; mrfs unmount m`, "300000\n")
	})
}

func TestGuessesAreShownAndDoubtedOnce(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.sh(`printf '\377\376a\0,\0b\0\n\0' > wide.csv; mkdir bin; for i in 1 2 3; do printf 'ab\0cd\n' > bin/$i; done`)
	s.want(`mrfs run wide.csv --dry-run | grep -c '^guess .*the format csv.*UTF-16'; mrfs inspect wide.csv | grep -c '^Guessed: .*UTF-16'`, "1\n1\n")
	s.want(`for command in cat 'run -q' 'run -q --format text'; do mrfs $command bin 2> log > /dev/null; wc -l < log; done`, "1\n1\n0\n")
}
