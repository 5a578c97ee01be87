package e2e

import "testing"

func TestHead(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.sh(`seq 100000 > n; seq 2 > two; gzip -k n; bzip2 -k n; head -c -100 n.gz > cut.gz
		printf 'id,v\n1,"a\nb"\n2,c\n3,d\n' > t.csv; printf 'a\nb' > open
		seq 5000 | sed 's/$/\tv/' > kv; mrfs run -q kv -o seq --out-format sequence --compress gzip
		seq 5 > huge; truncate -s 1T huge`)
	for _, file := range []string{"n", "n.gz", "n.bz2", "cut.gz", "huge", "n --lines 2", "n --split-size 1"} {
		s.want(`mrfs cat --head 3 `+file+`; mrfs run -q --head 3 --map 'wc -l' `+file, "1\n2\n3\n3\n")
	}
	s.want(`mrfs cat two open n --head 5 | xargs; mrfs cat two --head 5 | xargs`, "1 2 a b 1\n1 2\n")
	s.want(`mrfs cat t.csv --header repeat --head 2`, "id,v\n1,\"a\nb\"\n2,c\n")
	s.want(`mrfs cat seq --head 2`, "1\tv\n2\tv\n")
	s.want(`mrfs cat two open n --format whole --head 2`, "1\n2\na\nb")
	s.want(`mrfs cat -i a=n -i b=two --set a.head=1 | xargs`, "1 1 2\n")
	s.want(`mrfs verify two n.gz n --head 7 | awk 'END { print $4 }'; mrfs inspect two n.gz n --head 7 > /dev/null`, "7\n")
	s.wantError(`mrfs cat n --head 0`, 2, "head")
}

func TestHeadInAMount(t *testing.T) {
	t.Parallel()
	eachUser(t, func(_ *testing.T, s *sandbox) {
		s.want(`seq 9000 > n; gzip -k n
			for file in n n.gz; do
				mrfs exec $file --head 3000 -- sh -c 'ls $MRFS/in/main; tail -1 $MRFS/in/main/*; ls $MRFS/records/main/* | wc -l' 2> log
			done | xargs`, "split-00000 3000 3000 split-00000 3000 3000\n")
	})
}
