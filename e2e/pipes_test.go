package e2e

import "testing"

func TestPipesAreInputs(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.sh(`seq 300000 > n; printf 'id,v\n1,"a\nb"\n2,c\n' > t.csv; mkfifo p q t2.csv.gz`)
	s.want(`seq 3 | mrfs run -q - --map 'wc -l'; : | mrfs run -q - --map 'wc -l'; printf a | mrfs cat -`, "3\n0\na\n")
	s.sh(`for code in cat gzip bzip2; do
			$code < n | mrfs cat - | cmp - n
			$code < n | mrfs run -q - -j 3 --split-size 100K --map '[ $MRFS_TASK != m-00000 ] || sleep 0.2; cat' | cmp - n
		done
		mrfs run -q - --maps 3 --map 'wc -l' < n | cmp - <(mrfs run -q n --maps 3 --map 'wc -l')`)
	s.want(`echo b > b; echo c | mrfs run -q <(echo a) b -i -,b | xargs`, "a b c b\n")
	s.want(`{ cat n > p; echo last > q; } & mrfs run -q -i a=p -i b=q --map 'tail -1' --split-size 1G | xargs`, "300000 last\n")
	s.want(`gzip < t.csv > t2.csv.gz & mrfs cat t.csv t2.csv.gz --header repeat`, "id,v\n1,\"a\nb\"\n2,c\n1,\"a\nb\"\n2,c\n")
	s.want(`gzip < t.csv > t2.csv.gz & mrfs run -q t2.csv.gz --header repeat --lines 1 --map 'wc -l' | xargs`, "3 2\n")
	s.want(`printf 'caf\351\n' | mrfs run -q - --encoding latin1; printf 'a\n' | gzip | mrfs cat - --format whole | gunzip`, "café\na\n")
	s.want(`printf 'k\tv\n' | mrfs run -q - -o seq --out-format sequence; cat seq/part-* | mrfs cat -`, "k\tv\n")
	s.want(`echo a > a; tar cz a | mrfs cat -; tar c a | mrfs run -q - --format csv; mkfifo f.tgz; tar cz a > f.tgz & mrfs cat f.tgz`, "a\na\na\n")
	s.want(`tar cz n | mrfs run -q - --members n --format text --map 'tail -1' --split-size 1G`, "300000\n")
	s.want(`mrfs cat b p --exclude '/p$'; { yes || :; } | mrfs splits - --head 2 --exact --json | grep -o '"records":2'`, "b\n\"records\":2\n")
	s.want(`cat n | mrfs verify - --split-size 100K | awk 'END { print $4 }'; cat n | mrfs cat - --lines 1000 --split 299 | tail -1`, "300000\n300000\n")
	s.want(`cat n | mrfs run - --split-size 100K --map 'cut -c1' --reduce :count -o out 2> log
		sort out/part-* | head -1; grep -c '1.9 MiB, in 20 splits' log; grep -c 1988895 out/.manifest.json; ls -A "$TMPDIR"`, "1\t111111\n1\n1\n")
}

func TestPipesThatFail(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.sh(`seq 900000 > n; gzip < n | head -c -100 > cut.gz`)
	s.sh(`cat n | mrfs run -q - --retries 1 --map '[ $MRFS_ATTEMPT = 1 ] || { head -1; exit 1; }; cat' 2> log | cmp - n`)
	s.wantError(`mrfs run - -o out < cut.gz`, 1, "/dev/stdin", "offset")
	s.wantError(`mrfs cat - < cut.gz > /dev/null`, 1, "/dev/stdin", "offset")
	s.wantError(`mrfs run - --max-record 1M --format text --split-size 1K -o out < <(echo a; cat /dev/zero)`, 1, "max-record")
	s.wantError(`mrfs run - - < n`, 2, "only once")
	s.wantError(`mrfs run - -o out --resume < n`, 2, "pipe")
	s.want(`ls`, "cut.gz\nlog\nn\n")
}

func TestPipesAreStreamed(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.want(waiting+`{ seq 3; await test -e m-00000; seq 2; } | mrfs run -q - --lines 3 --map 'touch $MRFS_TASK; wc -l'`, "3\n2\n")
	s.want(waiting+`{ echo a; await grep -q a seen; echo b; } | mrfs cat - > seen; cat seen`, "a\nb\n")
	s.want(waiting+`mkfifo p; exec 3<> p; echo a >&3; mrfs run p --lines 1 -o out --map 'touch ran' 2> log &
		await test -e ran; kill $!; wait $! || echo $?; test ! -e out`, "1\n")
	// No file may pass 16M, and the mapper counts the entries that the job holds.
	s.want(`ulimit -f 16384; { yes $(seq 200) || :; } |
		{ mrfs run -q - -j 2 --split-size 512K --map 'cat > /dev/null; find "$TMPDIR" 2> /dev/null | wc -l; :' 2> log || echo $? > status; } |
		head -64 | sort -n | awk 'END { print NR, $1 < 60 }'; cat status; ls -A "$TMPDIR"`, "64 1\n141\n")
}

func TestAMountSpoolsItsPipes(t *testing.T) {
	t.Parallel()
	eachUser(t, func(_ *testing.T, s *sandbox) {
		s.want(`seq 90000 > n; gzip < n | mrfs mount mnt - -i other=<(echo a) --split-size 100K
			cat mnt/in/main/* | cmp - n; ls mnt/in/main | wc -l; cat mnt/in/other/*; mrfs unmount mnt
			echo b | mrfs exec - -o out -- sh -c 'cp $MRFS/in/main/* $MRFS/out/main/copy'; cat out/copy; ls -A "$TMPDIR"`, "6\na\nb\n")
	})
}
