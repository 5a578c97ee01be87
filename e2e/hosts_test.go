package e2e

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"mrfs/internal/testing/hadooptest"
	"mrfs/internal/testing/testenv"
)

// sharedDir is the directory that the hosts of scripts/hosts.sh share, and is empty outside them.
var sharedDir = os.Getenv("MRFS_SHARED")

// TestSeveralHosts makes the hosts, and runs itself again on the one that submits.
func TestSeveralHosts(t *testing.T) {
	testenv.Long(t)
	if sharedDir == "" {
		runOnHead(t)
		return
	}
	hadooptest.Export(t, hadooptest.Run(t, testenv.RepoPath("scripts", "slurm.sh"), "start"))
	t.Run("slurm", func(t *testing.T) {
		t.Run("same as local", func(t *testing.T) { engineJobs[0].compare(t, slurm) })
		t.Run("shared tmp", testSharedTmp)
		t.Run("closed directories", testClosedDirectories)
		t.Run("node cut off", slurm.testNodeCutOff)
		t.Run("suite", func(t *testing.T) {
			hadooptest.Slow(t)
			slurm.suite(t)
		})
	})
	t.Run("hadoop", func(t *testing.T) {
		hadooptest.Slow(t)
		hadooptest.Export(t, hadooptest.Script(t, "start", "--yarn"))
		slurmOverHDFS := slurm
		slurmOverHDFS.onHDFS = true
		t.Run("yarn suite", yarn.suite)
		t.Run("container over its limit", testContainerOverItsLimit)
		for _, c := range []cluster{slurmOverHDFS, yarn} {
			t.Run(c.engine+" locality", c.testLocality)
			t.Run(c.engine+" node cut off", c.testNodeCutOff)
		}
	})
}

func runOnHead(t *testing.T) {
	needRoot(t)
	testenv.NeedFUSE(t)
	testenv.NeedTools(t, "ip", "bindfs", "sbatch")
	if out, err := exec.Command("unshare", "--net", "--mount", "--pid", "--fork", "true").CombinedOutput(); err != nil {
		testenv.Missing(t, "this test needs namespaces: "+string(out))
	}
	t.Parallel()
	if os.Getenv("MRFS_SLOW_TESTS") != "" {
		hadooptest.Script(t, "fetch")
	}
	self, err := os.Executable()
	must(t, err)
	pattern := "^" + t.Name() + "$"
	if _, subtests, found := strings.Cut(flag.Lookup("test.run").Value.String(), "/"); found {
		pattern += "/" + subtests
	}
	head := exec.CommandContext(t.Context(), testenv.RepoPath("scripts", "hosts.sh"), "run", self, "-test.v", "-test.run="+pattern)
	head.Env = append(os.Environ(), binDirVariable+"="+binDir)
	head.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	out, err := head.CombinedOutput()
	// The bar keeps tools that read our output from taking these for tests of this process.
	t.Log("|" + strings.ReplaceAll(string(out), "\n", "\n|"))
	must(t, err)
}

// Workers start on each host in turn, while those before them have files in --tmp.
func testSharedTmp(t *testing.T) {
	slurm.sandbox(t).want(waiting+`seq 6 > n; mkdir spills; touch started
		mrfs run -q n --lines 1 --engine slurm --engine-arg=--hold --engine-arg="--comment=$PWD" --retries 0 --tmp spills \
			-o out -o side=side --set side.compress=gzip --map '
			cat > $MRFS_OUT/side/copy; hostname > started.$MRFS_TASK
			until [ -e go ]; do sleep 0.1; done' &
		held() { squeue --noheader --format='%F %k' | awk -v dir="$PWD" '$2 == dir { print $1 }' | grep .; }
		id=$(await held)
		for i in {0..5}; do scontrol release ${id}_$i; await test -s started.m-0000$i; done
		touch go; wait $!
		sort -u started.* | xargs; mrfs cat side | xargs; ls spills`, "n1 n2 n3\n1 2 3 4 5 6\n")
}

// The user's directory and --tmp are in /tmp, where the nodes have another user's of the same name.
func testClosedDirectories(t *testing.T) {
	shared, own := slurm.sandbox(t), newSandbox(t)
	must(t, os.Chown(own.dir, nobody, nobody))
	must(t, os.Chown(own.tmpDir(), nobody, nobody))
	own.sh(`for node in n1 n2 n3; do "$1" on $node mkdir -p -m 700 "$PWD" "$TMPDIR"; done`, testenv.RepoPath("scripts", "hosts.sh"))
	r := own.asNobody().try(`cd -P .; seq 3 > "$1/n"
		mrfs run -q "$1/n" --maps 1 -o "$1/out" --engine slurm --retries 0 --tmp . --map 'touch here; cat'; cat "$1"/out/part-*`, shared.dir)
	if r.status != 0 || r.stdout != "1\n2\n3\n" || !strings.Contains(r.stderr, "cannot write in --tmp") {
		t.Errorf("got %+v", r)
	}
}

// The node loses its network and its shared directory while a mapper runs there, after others have
// stored their results. When it is back the job is over, and its tasks must change nothing.
func (c cluster) testNodeCutOff(t *testing.T) {
	s := c.sandbox(t)
	s.put("in", s.sh(`seq 800`))
	s.env = append(s.env, "HOSTS="+testenv.RepoPath("scripts", "hosts.sh"))
	t.Cleanup(func() {
		hadooptest.Run(t, "sh", "-c", `for node in n1 n2 n3; do "$0" join $node; done`, testenv.RepoPath("scripts", "hosts.sh"))
	})
	s.want(waiting+`flag=$(mktemp -u -p "$MRFS_HOSTS")
		mrfs run --engine $ENGINE $DATA/in --lines 100 -j 4 -o $DATA/out --reduce :count --reducers 2 --map '
			if [ $MRFS_TASK$MRFS_ATTEMPT = m-000050 ]; then
				echo $$ $PPID > pids; hostname > victim
				until [ -e '$flag' ]; do sleep 0.1; done
			fi
			echo reporter:counter:g,tasks,1 >&2; cat' 2> log &
		until [ -s victim ]; do kill -0 $!; sleep 0.1; done
		"$HOSTS" cut $(cat victim); touch $flag
		wait $! || { cat log >&2; false; }
		"$HOSTS" join $(cat victim); await gone pids
		mrfs cat $DATA/out | sort -n | cmp - <(seq -f $'%g\t1' 800); grep -c 'g,tasks  *8$' log`, "1\n")
	s.wantFiles("in", "out/", "out/.manifest.json", "out/_SUCCESS", "out/part-r-00000", "out/part-r-00001")
	if c.onHDFS {
		s.sh(waiting + `whole() { hdfs dfsadmin -report -live | grep -F 'Live datanodes (3)' && yarn node -list | grep 'Total Nodes:3'; }; await whole`)
	}
	s.sh(waiting + `whole() { [ $(sinfo --noheader --Node --responding --states=idle | wc -l) = 3 ]; }; await whole`)
}

// Each block has one replica, and is a split. Real tasks outlast the start of the
// workers, so the first ones here wait for it. The DataNodes' own files tell who ran locally.
func (c cluster) testLocality(t *testing.T) {
	const blocks = 240
	s := c.sandbox(t)
	out := s.sh(`mark=$(printf %07d $SRANDOM | tail -c 7); seq -f "$mark%0248g" $(($1 * 4)) > in
		hadoop fs -D dfs.replication=1 -D dfs.blocksize=1024 -put in $DATA/in
		mrfs run --engine $ENGINE $DATA/in --split-size 1K -j 6 --map '
			touch started.$MRFS_TASK; until [ $(ls | grep -c started) -ge 6 ]; do sleep 0.2; done
			sleep 1; echo datanode$(hostname | tr -d n) $(sed -n 2p)' 2> log | sort > ran
		blocks() { grep -rs --include='blk_*' "^$mark" "$HADOOP_HOME"/data/datanode? || true; } # the job's own vanish meanwhile
		blocks | sed -E 's|.*/data/(datanode.)/.*:|\1 |' | sort > held
		wc -l < ran; comm -12 ran held | wc -l; grep -o '[0-9]*% of maps ran locally' log`, fmt.Sprint(blocks))
	var ran, local, shown int
	_, err := fmt.Sscanf(out, "%d\n%d\n%d%%", &ran, &local, &shown)
	if t.Logf("%d of %d tasks ran locally", local, ran); err != nil || ran != blocks || shown != 100*local/ran || shown < 85 {
		t.Errorf("the summary says %d%% (%v)", shown, err)
	}
}

// A shuffle that fills its memory fits in the container that mrfs asks for. A greedy command does not.
func testContainerOverItsLimit(t *testing.T) {
	s := yarn.withInput(t)
	s.want(`mrfs run -q --engine yarn $DATA/in --retries 0 --reducers 1 --combiner 'uniq' --map 'id -un > user
		{ yes $(printf %0999d 0) || true; } | head -c 700MB; sleep 3' 2>&1 | uniq | wc -c; cat user`, "1000\nnobody\n")
	r := s.try(`mrfs run -q --engine yarn $DATA/in --retries 0 --map 'dd if=<(sleep 60) bs=4G count=1'`)
	if r.status != 1 || !strings.Contains(r.stderr, "beyond the 'VIRTUAL' memory limit") || !strings.Contains(r.stderr, "mapreduce.map.memory.mb") {
		t.Errorf("got %+v", r)
	}
}
