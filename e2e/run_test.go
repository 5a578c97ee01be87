package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// words is text with a skewed vocabulary, the same on every call.
func words(lines int) string {
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	for range lines {
		for range 1 + random.IntN(8) {
			fmt.Fprintf(&text, "w%d ", int(random.ExpFloat64()*300))
		}
		text.WriteString("end\n")
	}
	return text.String()
}

func TestRunToStdout(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.sh(`seq 1000 > n; printf 'b\t2\na\t1\nb\t-5\na\t1' > kv; printf 'id,v\n2,x\n1,y\n3,z\n' > t.csv; mkdir none`)
	// The first task finishes last.
	s.sh(`mrfs run n --split-size 500 -j 4 --map '[ $MRFS_TASK != m-00000 ] || sleep 0.3; cat' | cmp - n`)
	s.sh(`gzip -k n; mrfs run n.gz | cmp - n`)
	s.want(`mrfs run kv --reducers 1 --split-size 4`, "a\t1\na\t1\nb\t2\nb\t-5\n")
	s.want(`mrfs run kv --reducers 1 --sort 1r,2n`, "b\t-5\nb\t2\na\t1\na\t1\n")
	s.want(`for r in :count :sum :min :max 'cut -f1 | uniq'; do mrfs run kv --split-size 4 --reduce "$r"; done | xargs`,
		"a 2 b 2 a 2 b -3 a 1 b -5 a 1 b 2 a b\n")
	s.want(`mrfs run kv --combiner uniq --reduce 'wc -l'`, "3\n")
	s.want(`mrfs run kv --split-size 8 --map 'printf x' --reduce cat`, "x\nx\n")
	s.want(`mrfs run n --map 'grep nothing | sort'`, "")
	s.want(`mrfs run none --reduce 'wc -l'; mrfs run none`, "0\n")
	s.want(`mrfs run t.csv --header repeat --split-size 4`, "id,v\n2,x\n1,y\n3,z\n")
	s.want(`mrfs run t.csv --header repeat --split-size 4 --reducers 1`, "1,y\n2,x\n3,z\n")
	s.want(`mrfs run t.csv --header repeat --lines 2 --map 'head -1'`, "id,v\nid,v\n")
	s.want(`seq 900000 > big; { mrfs run big 2>&1 || echo $? > status; } | head -1; cat status`, "1\n141\n")
	s.want(`ls -A "$TMPDIR"`, "")
}

func TestRunGivesTheSameRecordsHoweverItIsCut(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("text", words(30_000))
	s.sh(`tr ' ' '\n' < text | sort | uniq -c | awk '{print $2 "\t" $1}' > counts
		awk '{print $1 "\t" NR}' text > numbered; sort -s -k1,1 numbered > stable`)
	for _, how := range []string{"", "-j 1", "-j 7 --split-size 50K --memory 1M", "-j 3 --maps 5 --memory 64K --reducers 5"} {
		s.sh(`rm -rf a b c
			mrfs run text $1 -o a --map 'tr " " "\n"' --reduce :count
			mrfs run text $1 -o b --map 'tr " " "\n"' --reduce 'uniq -c | awk -v OFS="\t" "{print \$2, \$1}"'
			mrfs run numbered $1 -o c --reduce cat
			sort -m a/part-* | cmp - counts; sort -m b/part-* | cmp - counts; sort -m -s -k1,1 c/part-* | cmp - stable`, how)
	}
}

func TestRunNeverTearsRecords(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("t.csv", "b,\"1\n2\"\na,3\n")
	s.write("r.fastq", "@b\nAC\n+\nII\n@a\nGT\n+\nII\n")
	s.write("list", "b;a;c")
	s.wantError(`mrfs run t.csv --reducers 1 --retries 2`, 1, "t.csv", "-z")
	s.wantError(`mrfs run r.fastq --reducers 1`, 2, "-z")
	s.wantError(`mrfs run list --record-size 1 --reducers 1`, 2, "--map")
	s.want(`mrfs run t.csv --reducers 1 -z`, "a,3\x00b,\"1\n2\"\x00")
	s.want(`mrfs run r.fastq --reducers 1 -z`, "@a\nGT\n+\nII\x00@b\nAC\n+\nII\x00")
	s.want(`mrfs run list --delimiter ';' --reducers 1`, "a\nb\nc\n")
}

func TestRunOutputs(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.sh(`printf '1\n2\n3\n' > n`)
	r := s.try(`mrfs run n --lines 1 -o out -o odd=odd -o unused=unused --map 'read n
		echo "reporter:counter:numbers,sum,$n" >&2; echo "reporter:status:busy" >&2
		if ((n % 2)); then mkdir $MRFS_OUT/odd/d; echo $n > $MRFS_OUT/odd/d/n; else echo $n; echo note >&2; fi'`)
	summary := strings.Join(strings.Fields(r.stderr), " ")
	for _, want := range []string{"m-00001: note done in", "3 map tasks", "main 1 file, 2 B", "odd 2 files, 4 B", "unused 0 files", "counter numbers,sum 6"} {
		if r.status != 0 || r.stdout != "" || !strings.Contains(summary, want) {
			t.Errorf("no %q in %+v", want, r)
		}
	}
	s.want(`find out odd unused -type f ! -name .manifest.json | sort | xargs`,
		"odd/_SUCCESS odd/d/n-m-00000 odd/d/n-m-00002 out/_SUCCESS out/part-m-00001 unused/_SUCCESS\n")
	s.want(`grep -c '"numbers,sum": *6' out/.manifest.json`, "1\n")
	s.wantError(`mrfs run n -o out`, 1, "if-exists")
	s.want(`mrfs run n -q -o out --if-exists append 2>&1; cat out/part-m-00000-*; ls out | wc -l`, "1\n2\n3\n3\n")
	s.want(`mrfs run n -q -o out --if-exists replace --reducers 1; ls out`, "_SUCCESS\npart-r-00000\n")
	s.want(`mrfs run n -j 2 -o dry --map 'touch ran' --reduce :count --dry-run | grep -c -e '1 map task, 2 reduce tasks' -e 'm-00000.*/n, bytes 0-6'
		test ! -e dry -a ! -e ran`, "2\n")
}

func TestRunEnvironment(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.sh(`printf 'a\nb\n' > in; mkdir lib; printf '#!/bin/sh\ncat in' > lib/tool; chmod +x lib/tool`)
	s.want(`mrfs run -i logs=in --split-size 2 --map 'echo $MRFS_TASK $MRFS_ATTEMPT $MRFS_INPUT $MRFS_FILE $map_input_file \
		$mapreduce_map_input_start $mapreduce_map_input_length $mapreduce_task_partition $mapreduce_task_ismap $(pwd)' | sed "s|$PWD|.|g"`,
		"m-00000 0 logs ./in file:./in 0 2 0 true .\nm-00001 0 logs ./in file:./in 2 2 1 true .\n")
	s.want(`LC_ALL=C.UTF-8 mrfs run in --reduce 'echo $MRFS_TASK $mapreduce_task_ismap $LC_COLLATE ${LC_ALL-unset} $LANG'`, "r-00000 false C unset C.UTF-8\n")
	s.want(`mrfs run in --file lib/tool --map './tool; lib/tool'; ls -A "$TMPDIR"`, "a\nb\na\nb\n")
}

func TestRunWrongCalls(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("in", "a\n")
	for call, word := range map[string]string{
		`--engine condor`:           "slurm",
		`--engine-arg=-pdebug`:      "--engine",
		`--resume`:                  "-o DIR",
		`--combiner uniq`:           "--reduce",
		`--map :count`:              "--reduce",
		`--reduce :average`:         ":average",
		`--file a/same --file same`: "same",
	} {
		s.wantError("mrfs run in "+call, 2, word)
	}
	s.wantError(`mrfs run in --file absent`, 1, "absent")
}

func TestRunRefusesOneHeaderForFilesThatDiffer(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("a.csv", "id,city\n1,Oslo\n")
	s.write("b.csv", "city,id\nRome,2\n")
	s.write("c.csv", "\xef\xbb\xbfid,city\r\n3,Oslo\r\n")
	s.write("empty.csv", "")
	for _, options := range []string{
		"--header repeat --out-header input",
		"--header drop --out-header input --combine",
		"--header drop --route {key} --route-by city",
	} {
		s.wantError("mrfs run a.csv b.csv -o out "+options, 1, "b.csv: offset 0: its header differs")
	}
	s.want(`mrfs run -q a.csv b.csv --header drop -o any --route {key} --route-by 1; cat any/1 any/Rome`, "1,Oslo\nRome,2\n")
	s.want(`mrfs run -q empty.csv a.csv c.csv --header repeat -o out --route {key} --route-by city --out-header input; cat out/Oslo`,
		"id,city\n1,Oslo\n3,Oslo\n")
}

func TestRunReplacesAnUnroutedOutputBesideARoutedOne(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	s.write("in", "a\t1\n")
	const job = `mrfs run -q in -o out -o keys=out --set keys.route={key}/{file} --if-exists replace `
	s.want(job+`--map 'tee $MRFS_OUT/keys/x'; find out -name '*-m-*' | sort`, "out/a/x-m-00000\nout/part-m-00000\n")
	s.want(job+`--map 'echo b > $MRFS_OUT/keys/x'; find out -name '*-m-*' | sort`, "out/a/x-m-00000\nout/b/x-m-00000\n")
}
