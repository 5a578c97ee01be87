package e2e

import (
	_ "embed"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"mrfs/internal/testing/testenv"
)

// show prints each file below a directory that is not the commit's own, decompressed.
const show = `show() { (cd "$1"; find . -type f ! -name _SUCCESS ! -name '.m*' | sort | while read -r f; do echo "${f%.gz}: $(zcat -f "$f" | tr '\n\0' '|@')"; done); }; `

func TestAnOutputIsAnOrdinaryDirectory(t *testing.T) {
	t.Parallel()
	const work = `
		{ echo a; /bin/echo b; echo c; } > group
		seq 5 | tee t1 t2 > /dev/null; sort -r -o t1 t1; sed -i s/3/x/ t2
		mkdir -p d/e empty; echo 1 > d/e/f; mv d moved; echo 2 >> moved/e/f; cp -p group moved/copy
		echo old > gone; rm gone; echo long-and-old > again; echo new > again; mv again renamed; : > nothing
		exec 3> both; echo first >&3; echo second >> both; exec 3>&-
		exec 4>> tail; printf 'unfinished' >&4; cat tail; exec 4>&-
		cat group t1 moved/e/f; stat -c %s both; ls -R`
	for _, options := range []string{"", "--atomic", "--compress gzip", "--compress gzip --atomic"} {
		t.Run(options, func(t *testing.T) {
			eachUser(t, func(_ *testing.T, s *sandbox) {
				s.want(`mrfs mount mnt -o out `+options+`; cd mnt/out/main; `+work, s.sh(`mkdir plain; cd plain; `+work))
				s.want(`cd mnt/out/main; for bad in 'ln -s a b' 'ln t1 b' 'mkfifo b' 'touch _SUCCESS' 'mkdir _temporary' 'mv t1 .manifest.json'; do $bad || echo no; done | wc -l`, "6\n")
				s.want(show+`mrfs unmount mnt; show out; ls -d out/_* out/empty; ls "$TMPDIR"`, s.sh(show+`show plain`)+"out/_SUCCESS\nout/empty\n")
			})
		})
	}
}

func TestAppendersNeverTearLines(t *testing.T) {
	t.Parallel()
	eachUser(t, func(_ *testing.T, s *sandbox) {
		s.write("turns.py", "import os\na, b = (os.open('mnt/out/main/turns', os.O_WRONLY | os.O_APPEND | os.O_CREAT) for _ in 'ab')\n"+
			"for fd, text in (a, b'aa'), (b, b'bb'), (a, b'a\\n'), (b, b'b\\n'), (a, b'end'): os.write(fd, text)\n")
		s.want(`
			mrfs mount mnt -o out -o packed=packed --set packed.compress=gzip
			/usr/bin/python3 turns.py
			lines() { seq -f "writer $1 line %g" 20000; }
			for w in {1..8}; do lines $w >> mnt/out/main/all & lines $w >> mnt/out/packed/all & done; wait
			for i in {1..100}; do echo x >> mnt/out/packed/loop; done
			mrfs unmount mnt
			for w in {1..8}; do lines $w; done | sort > want
			sort out/all | cmp - want; zcat packed/all.gz | sort | cmp - want
			zcat packed/loop.gz | wc -l; cat out/turns`, "100\naaa\nbbb\nend")
	})
}

func TestWhenFilesShow(t *testing.T) {
	t.Parallel()
	eachUser(t, func(_ *testing.T, s *sandbox) {
		s.want(show+`
			mrfs mount mnt -o a=a -o b=b --set b.route='{key}/{file}'
			echo 1 > mnt/out/a/f; printf 'x\t1\ny\t2\n' > mnt/out/b/f; mrfs sync mnt; show a; show b
			printf 'z\t3\n' > mnt/out/b/f; mrfs sync mnt; ls b
			mrfs unmount --abort mnt; ls`, "./f: 1|\n./x/f: 1|\n./y/f: 2|\n_temporary\nz\nmnt\n")
		s.want(`mrfs mount mnt -o a --atomic; echo 1 > mnt/out/main/f; mrfs sync mnt; ls a; mrfs unmount mnt; ls a`, "_temporary\n_SUCCESS\nf\n")
		s.wantError(`mrfs mount mnt -o a`, 1, "--if-exists")
		s.want(`mrfs mount mnt -o a --if-exists append; ls mnt/out/main; echo 2 > mnt/out/main/g; mrfs unmount mnt; ls a`, "_SUCCESS\nf\ng\n")
		s.wantError(`mrfs exec -o a --if-exists append -- sh -c '{ echo 3 > "$MRFS"/out/main/f; } 2> /dev/null; true'`, 1, "not overwritten")
		s.want(show+`mrfs mount mnt -o a --if-exists replace; echo 4 > mnt/out/main/h; show a | grep -v _temp`, "./f: 1|\n./g: 2|\n")
		s.wantError(`mrfs mount other -o a --if-exists append`, 1, "locked by another job")
		s.want(show+`mrfs unmount mnt; show a; grep -c '"path": "h"' a/.manifest.json`, "./h: 4|\n1\n")
		s.want(show+`mrfs mount mnt -o kept --compress gzip; echo 5 > mnt/out/main/f; `+endServer("TERM")+`ls kept; show kept`, "f.gz\n./f: 5|\n")
		s.want(`mrfs exec -o unused -- true; mrfs cat unused 2> /dev/null`, "")
	})
}

func TestEncodingAndRoutingInAMount(t *testing.T) {
	t.Parallel()
	s := newMountSandbox(t)
	s.write("excel.CSV", "\ufeffn;City\r\n1,5;a\r\n\r\n\"2\r\n\";b\r\n3;a")
	for job, want := range map[string]string{
		`--out-header h -- sh -c 'cd $MRFS/out/main; printf "h\n1" > a; echo 2 > b; : > c'`:                 "./a: h|1|\n./b: h|2|\n./c: h|\n",
		`-z --route {key}-{task} -- sh -c 'printf "k\t1\n2\0j\t3" > $MRFS/out/main/f'`:                      "./j-f: 3@\n./k-f: 1|2@\n",
		`-o b=out --route {key} -- sh -c 'printf "k\t2" > $MRFS/out/b/f; printf "k\t1" > $MRFS/out/main/f'`: "./k: 1|2|\n",
		`excel.CSV --header repeat --split-size 8 --route {key} --route-by city --out-header input --compress gzip \
			-- sh -c 'cp $MRFS/in/main/* $MRFS/out/main'`: "./a: n;City|1,5;a|3;a|\n./b: n;City|\"2\r|\";b|\n",
	} {
		s.want(show+`rm -rf out; mrfs exec -o out `+job+`; show out`, want)
	}
	s.want(`
		for codec in gzip deflate bzip2 zstd snappy lz4; do
			job+=(-o $codec=text -o seq-$codec=sequence/$codec --set={,seq-}$codec.compress=$codec --set=seq-$codec.out-format=sequence)
		done
		mrfs exec "${job[@]}" -- sh -c 'printf "k\tv\n" | tee $(printf "%s/f " $MRFS/out/*) > /dev/null'
		ls text | xargs; mrfs cat -i text -i 'sequence=sequence/*' | uniq -c`, "_SUCCESS f.bz2 f.deflate f.gz f.lz4 f.snappy f.zst\n     12 k\tv\n")
	s.sh(`mrfs mount mnt -o bad --out-format sequence --out-types text,int; printf 'k\tmany\n' > mnt/out/main/f`)
	s.wantError(`mrfs sync mnt`, 1, "main/f", "record 1", "many")
	s.wantError(`mrfs unmount mnt`, 1, "not committed")
}

func TestExecAbortsOverAWriterThatStays(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	s := newMountSandbox(t)
	s.wantError(`mrfs exec -o out -- sh -c 'exec 3> $MRFS/out/main/f; sleep 600 > /dev/null 2>&1 & echo $! > pid'`, 1, "still open for writing: main/f")
	s.want(`kill $(< pid); ls`, "pid\n")
}

func TestAnOpenWriterHoldsUpTheCommit(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	s := newMountSandbox(t)
	s.want(`mrfs mount mnt -o out; { sleep 0.3; echo late; } > mnt/out/main/f & until test -e out/f; do sleep 0.01; done; mrfs unmount mnt; cat out/f`, "late\n")
	s.wantError(`mrfs mount mnt -o held; exec 7> mnt/out/main/open; mrfs unmount mnt 7>&-`, 1, "still open for writing: main/open")
	s.want(`mrfs unmount mnt; ls held`, "_SUCCESS\nopen\n")
}

func TestAFullDiskLeavesNoSuccess(t *testing.T) {
	t.Parallel()
	needRoot(t)
	eachUser(t, func(_ *testing.T, s *sandbox) {
		root := *s
		root.user = nil
		root.sh(`mkdir small; mount -t tmpfs -o size=1m,mode=777 none small`)
		for job, out := range map[string]string{
			"-o small/plain": "small/plain", "-o small/packed --compress gzip": "small/packed", "-o big --compress gzip --tmp small": "big",
		} {
			// The tool ignores the error, and the room is there again by the commit.
			s.sh(`mrfs mount mnt ` + job + `; head -c 3M /dev/urandom > mnt/out/main/f || true; mrfs sync mnt || true; rm mnt/out/main/f`)
			s.want(`grep -q 'no space left' mnt/meta/errors`, "")
			s.wantError(`mrfs unmount mnt`, 1, "not committed", "no space left")
			s.sh(`test ! -e ` + out + `/_SUCCESS`)
		}
	})
}

func TestSpoolsKeepToTheirBound(t *testing.T) {
	t.Parallel()
	eachUser(t, func(_ *testing.T, s *sandbox) {
		s.want(`
			mrfs mount mnt -o out --compress zstd --cache-size 300K; cd mnt/out/main
			for i in {1..9}; do seq 20000 > $i; done; mrfs sync ../..
			test "$(cat "$TMPDIR"/mrfs-spool.*/files/* | wc -c)" -le 307200
			cat 1 2> /dev/null || grep -c 'raise --cache-size' ../../meta/errors
			echo replaced > 2; rm 3; mv 4 four; cat 2
			cd ../../..; mrfs unmount mnt; echo out/*; mrfs cat out/2.zst`,
			"1\nreplaced\nout/1.zst out/2.zst out/5.zst out/6.zst out/7.zst out/8.zst out/9.zst out/_SUCCESS out/four.zst\nreplaced\n")
	})
}

func TestManyKeysNeedFewDescriptors(t *testing.T) {
	t.Parallel()
	newMountSandbox(t).want(`
		ulimit -n 64
		mrfs exec -o out --route '{key}.txt' -- sh -c 'for f in b a; do seq 2000 | sed "s/$/\t$f/" > "$MRFS"/out/main/$f; done'
		ls out | wc -l; cat out/*.txt | paste -sd ' \n' | uniq -c`, "2001\n   2000 a b\n")
}

// The same random script runs in out/ and in a plain directory, which is the model.
func TestRandomOperationsOnAnOutput(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	for seed, options := range []string{"", "--atomic", "--compress gzip", "--route {key}/{file}", "--route {key} --compress gzip --atomic"} {
		t.Run(options, func(t *testing.T) {
			eachUser(t, func(_ *testing.T, s *sandbox) {
				routed := strings.Contains(options, "route")
				script := randomOperations(rand.New(rand.NewPCG(uint64(seed), 1)), routed)
				s.want(`mrfs mount mnt -o out `+options+`; sync() { mrfs sync ../..; }; cd mnt/out/main; `+script, s.sh(`mkdir model; cd model; sync() { :; }; `+script))
				if routed {
					to := `$1 "/" FILENAME`
					if !strings.Contains(options, "{file}") {
						to = `$1`
					}
					s.sh(`cd model; find * -type f | tr / '\001' | sort | tr '\001' / | xargs awk -F'\t' '{
						to = "../routed/" ` + to + `; system("mkdir -p $(dirname " to ")"); print $2 > to }'; cd ..; rm -r model; mv routed model`)
				}
				s.want(show+`mrfs unmount mnt; show out`, s.sh(show+`show model`))
			})
		})
	}
}

//go:embed testdata/descriptors.py
var randomCalls string

// Under the writeback cache, handles that append and handles that do not take different ways to one file.
func TestRandomCallsOnOpenFiles(t *testing.T) {
	t.Parallel()
	eachUser(t, func(_ *testing.T, s *sandbox) {
		s.write("calls.py", randomCalls)
		s.sh(`
			mrfs mount mnt -o plain=plain -o packed=packed --set packed.compress=gzip
			for run in {plain,packed}/{1,2}; do
				for dir in model/$run mnt/out/$run; do
					mkdir -p $dir; (cd $dir; /usr/bin/python3 "$OLDPWD"/calls.py ${run#*/} 500) > ${dir%%/*}.log
				done
				diff model.log mnt.log
			done
			mrfs unmount mnt; gunzip -r packed/?; diff -r -x '[._]*' model/plain plain; diff -r -x '[._]*' model/packed packed`)
	})
}

func randomOperations(random *rand.Rand, wholeLines bool) string {
	dir := func() string { return []string{"d", "e", "d/g"}[random.IntN(3)] }
	file := func() string { return []string{"", "", dir() + "/"}[random.IntN(3)] + string(rune('a'+random.IntN(3))) }
	var script strings.Builder
	for i := range 150 {
		line := fmt.Sprintf(`printf 'k%d\tv%d\n'`, random.IntN(3), i)
		operations := []string{
			line + " > " + file(), line + " >> " + file(), line + " >> " + file(), line + " | tee -a " + file(),
			"mkdir -p " + dir(), "rm " + file(), "rmdir " + dir(), "mv -T " + file() + " " + file(), "mv -T " + dir() + " " + dir(),
			"cp " + file() + " " + file(), "cat " + file(), "stat -c %s " + file(), ": > " + file(), "sort -o " + file() + " " + file(), "sync",
			fmt.Sprint("truncate -s ", random.IntN(40), " ", file()), fmt.Sprint("printf xy | dd conv=notrunc bs=1 seek=", random.IntN(30), " of=", file()),
		}
		if wholeLines {
			operations = operations[:len(operations)-2]
		}
		fmt.Fprintf(&script, "(%s) 2> /dev/null || echo failed %d\n", operations[random.IntN(len(operations))], i)
	}
	return script.String() + "find . | sort"
}
