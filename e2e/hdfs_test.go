package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"mrfs/internal/testing/hadooptest"
	"mrfs/internal/testing/testenv"
	"mrfs/split"
)

// onHDFS gives a sandbox's scripts $H, a new directory on the cluster, and $CLUSTER,
// the script that controls it. New files get blocks of this size.
func onHDFS(s *sandbox, blockSize string) *sandbox {
	s.t.Helper()
	hadooptest.Need(s.t)
	s.env = append(s.env, "H=hdfs://"+hadooptest.Path(), "CLUSTER="+testenv.RepoPath("scripts", "hadoop.sh"),
		"HADOOP_CONF_DIR="+hadooptest.Config(s.t, "dfs.blocksize="+blockSize))
	return s
}

// healsCluster brings back, when the test ends, the daemons that it killed.
func healsCluster(t *testing.T) { t.Cleanup(func() { hadooptest.Script(t, "start") }) }

func TestHDFSPlanIsHadoops(t *testing.T) {
	t.Parallel()
	s := onHDFS(newSandbox(t), "64k")
	s.sh(`seq 90000 > a; seq 13500 > b; seq 99000 | gzip > c.gz; seq 50000 > d
		hadoop fs -D dfs.blocksize=100k -put d $H.d; mkdir in; mv a b c.gz in; hadoop fs -put in $H`)
	want := s.sh(`java -XX:TieredStopAtLevel=1 -cp "$(hadoop classpath)" "$1" "$H,$H.d" 1000000 30000`,
		testenv.RepoPath("e2e", "testdata", "GetSplits.java"))
	var got strings.Builder
	for line := range strings.Lines(s.sh(`mrfs splits --json --max-split 1000000 -i $H,$H.d; mrfs splits --json --max-split 30000 $H $H.d`)) {
		var d split.Description
		must(t, json.Unmarshal([]byte(line), &d))
		fmt.Fprintln(&got, d.Parts[0].Path, d.Parts[0].Start, d.Parts[0].Length, d.Parts[0].Hosts)
	}
	if got.String() != want || strings.Count(want, "\n") < 40 {
		t.Errorf("our plan:\n%s\nHadoop's:\n%s", &got, want)
	}
	s.sh(`mrfs splits $H | grep -c localhost; mrfs cat $H/'{a,b}' $H/c.gz d | cmp - <(cat in/a in/b; zcat in/c.gz; cat d)`)
}

func TestHDFSThroughTheMount(t *testing.T) {
	t.Parallel()
	eachUser(t, func(_ *testing.T, s *sandbox) {
		onHDFS(s, "256k").want(`seq 500000 > numbers
			mrfs exec -o $H/in -- sh -c 'cp numbers "$MRFS"/out/main/'
			mrfs mount mnt -i remote=$H/in -i local=numbers -o $H/out -o here=here
			ls mnt/in/remote | wc -l
			cat mnt/in/remote/* | cmp - numbers
			tac $(ls -r mnt/in/remote/*) | cmp - <(tac mnt/in/local/*)
			ls mnt/in/remote | xargs -P4 -I{} sh -c 'awk /7/ mnt/in/remote/{} | tee mnt/out/here/{} > mnt/out/main/{}'
			for i in $(seq 100); do echo x >> mnt/out/main/appended; done
			mkdir mnt/out/main/d; echo old > mnt/out/main/f; echo gone > mnt/out/main/g
			mrfs sync mnt
			echo new > mnt/out/main/f; mv mnt/out/main/f mnt/out/main/d/; rm mnt/out/main/g
			mrfs unmount mnt
			mrfs cat $H/out/'split-*' | cmp - <(grep 7 numbers)
			cat here/split-* | cmp - <(grep 7 numbers)
			mrfs cat $H/out/appended | uniq -c | xargs
			mrfs cat $H/out/d $H/out/'{f,g,d/none,d/f}'`, "13\n100 x\nnew\nnew\n")
	})
}

func TestHadoopReadsWhatWeWrite(t *testing.T) {
	t.Parallel()
	s := onHDFS(newSandbox(t), "64k")
	// Hadoop's zstd needs its native library, which Maven does not have.
	s.want(`seq 30000 | awk '{ print "key" $1 "\t" $1 * $1 }' > pairs
		for codec in "" gzip deflate bzip2 snappy lz4; do
			mrfs run -q pairs --maps 1 -o $H/text-$codec ${codec:+--compress $codec}
			mrfs run -q pairs --maps 1 -o $H/sequence-$codec ${codec:+--compress $codec} --out-format sequence --out-types text,long
		done
		hadoop fs -text $H/'*/part-*' | cmp - <(for i in $(seq 12); do cat pairs; done)
		hadoop fs -ls -C $H/text-gzip | xargs -n1 basename`, ".manifest.json\n_SUCCESS\npart-m-00000.gz\n")
}

func TestHDFSOutputRules(t *testing.T) {
	t.Parallel()
	s := onHDFS(newSandbox(t), "1m")
	s.want(`printf '12:00\ta\n\xff\tb\n12:00\tc\n' > in
		mrfs run -q in -o $H --route '{key}.txt'; mrfs cat $H`, "b\na\nc\n")
	s.wantError(`mrfs run -q in -o $H`, 1, "if-exists")
	s.want(`mrfs run -q in -o $H --if-exists append --map 'echo d' --maps 1; mrfs cat $H`, "b\na\nc\nd\n")
	s.wantError(`mrfs run -q $H -o $H --if-exists replace`, 1, "input")
	s.want(`mrfs run -q in -o $H --if-exists replace --map 'cut -f2' --reduce :count --reducers 1; mrfs cat $H`, "a\t1\nb\t1\nc\t1\n")
	s.wantError(`HADOOP_USER_NAME=stranger mrfs run -q in -o $H/sub`, 1, "permission denied", "stranger")
	s.wantError(`mrfs cat $H/'nothing*'`, 1, "nothing*")
	s.wantError(`mrfs run -q in --maps 1 -o $H/busy --map 'mrfs run -q in -o $H/busy 2> inner || true'; cat inner >&2; false`, 1, "another job")
}

func TestSlowDataNodeKilledDuringAJob(t *testing.T) {
	hadooptest.Slow(t)
	s := onHDFS(newMountSandbox(t), "4m")
	healsCluster(t)
	// run streams its input, and the mount has a large file to deliver, when the DataNode dies.
	s.sh(`seq 3000000 > numbers
		mrfs-release run -q numbers --maps 1 -o $H/in
		mrfs-release mount mnt $H/in -o $H/out
		mrfs-release run -q $H/in --min-split 1G -o $H/copy --map '
			head -c 6000000; cp numbers mnt/out/main/; sleep 0.1; "$CLUSTER" kill datanode2; cat'
		cat mnt/in/main/* | cmp - numbers
		mrfs-release unmount mnt
		for dir in out copy; do mrfs-release cat $H/$dir | cmp - numbers; done`)
}

func TestNameNodeRestartedDuringAJob(t *testing.T) {
	s := onHDFS(newSandbox(t), "64k")
	healsCluster(t)
	s.sh(`seq 100000 > numbers
		mrfs run -q numbers --maps 1 -o $H/in
		mrfs run -q $H/in -j 2 -o $H/out --map '
			if [ $MRFS_TASK = m-00003 ]; then "$CLUSTER" kill namenode; touch killed; fi; cat' &
		until [ -e killed ]; do kill -0 $!; sleep 0.1; done
		"$CLUSTER" restart namenode
		wait $!
		mrfs cat $H/out | cmp - numbers
		hadoop fs -test -e $H/out/_SUCCESS`)
}

func TestSlowNameNodeLostDuringAJob(t *testing.T) {
	hadooptest.Slow(t)
	s := onHDFS(newSandbox(t), "64k")
	healsCluster(t)
	s.wantError(`seq 100000 > numbers
		mrfs run -q numbers --maps 8 -j 2 -o $H --map '[ $MRFS_TASK != m-00003 ] || "$CLUSTER" kill namenode; cat'`,
		1, "cannot reach the NameNode at 127.0.0.1:")
	s.want(`"$CLUSTER" restart namenode; hadoop fs -ls -C $H | grep -c -e _SUCCESS -e part- || true`, "0\n")
	s.wantError(`mrfs run -q numbers -o $H`, 1, "another job")
	s.sh(`sleep 62; mrfs run -q numbers -o $H; mrfs cat $H | cmp - numbers`)
}
