package e2e

import (
	"os"
	"os/exec"
	"testing"

	"mrfs/internal/testing/testenv"
)

var slurm = cluster{
	engine: "slurm", absentQueue: "--partition=absent",
	jobID:     `echo $SLURM_ARRAY_JOB_ID`,
	cancelled: `[ "$(squeue --noheader --states=all --format=%T --jobs=$(cat job))" = CANCELLED ]`,
}

func needSlurm(t *testing.T) {
	t.Helper()
	if os.Getenv("MRFS_SLURM_DIR") == "" {
		testenv.Missing(t, `no Slurm cluster; run eval "$(scripts/slurm.sh start)"`)
	}
}

// Slurm's tests mostly wait, so they run beside others. They take turns, as the last kills a node.
func TestSlurm(t *testing.T) {
	needSlurm(t)
	t.Parallel()
	slurm.suite(t)
	t.Run("over HDFS", func(t *testing.T) { engineJobs[0].compare(t, cluster{engine: "slurm", onHDFS: true}) })
	t.Run("one shuffle file a mapper, resumed locally", testSlurmShuffleFiles)
	t.Run("cancelled while pending", testSlurmJobCancelledWhilePending)
	t.Run("exported function", testSlurmExportedFunction)
	t.Run("prolog fails", testSlurmPrologFails)
	t.Run("paths that nodes cannot see", testSlurmPathsThatNodesCannotSee)
	t.Run("node dies with its tasks running", testSlurmNodeDies)
}

func testSlurmShuffleFiles(t *testing.T) {
	newSandbox(t).want(`seq 90 > n; job=(n --lines 30 --reducers 4 --retries 0 -o out --reduce 'test -e fixed && cat')
		if mrfs run "${job[@]}" --engine slurm; then exit 1; fi
		find out -type f -name '*shuffle*' | wc -l
		touch fixed; mrfs run "${job[@]}" --resume 2>&1 | grep -o '3 resumed'; sort -n out/part-* | cmp - n`, "3\n3 resumed\n")
}

func testSlurmJobCancelledWhilePending(t *testing.T) {
	s := newSandbox(t)
	s.want(waiting+`seq 9 > n; mrfs run n -o out --engine slurm --engine-arg=--hold 2> log &
		await grep -qs pending log; id=$(cut -d' ' -f4 log); scancel $id
		wait $! || echo $?; sed "s/ $id / ID /" log; ls`,
		"1\nmrfs: Slurm job ID is pending: JobHeldUser\nmrfs: the Slurm job ID was cancelled\nlog\nn\n")
}

func testSlurmExportedFunction(t *testing.T) {
	newSandbox(t).want(`module() { echo "$@"; }; export -f module; seq 9 > n
		mrfs run -q n --maps 1 --engine slurm --map 'module load x'`, "load x\n")
}

// The only element, whose ID is the array's too, starts on the first node.
func testSlurmPrologFails(t *testing.T) {
	newSandbox(t).want(waiting+`idle() { [ "$(sinfo --noheader --nodes=n1 --format=%t)" = idle ]; }; await idle
		touch "$MRFS_SLURM_DIR/n1.broken"; trap 'rm "$MRFS_SLURM_DIR/n1.broken"; scontrol update nodename=n1 state=resume' EXIT
		seq 9 > n; mrfs run -q n --maps 1 --engine slurm --map 'echo $SLURMD_NODENAME' 2> log
		grep -c 'launch failed.*trying again' log`, "n2\n1\n")
}

// A mount namespace gives the runner a directory that the nodes do not see.
func testSlurmPathsThatNodesCannotSee(t *testing.T) {
	s := newSandbox(t)
	if s.try(`mkdir private; seq 9 > n; unshare --mount mount -t tmpfs none private`).status != 0 {
		testenv.Missing(t, "this test needs a mount namespace")
	}
	for _, job := range []string{"private/n -o out", "n -o private/out", "n -o out -o side=private/side"} {
		s.wantError(`unshare --mount sh -c 'mount -t tmpfs none private; cp n private; mrfs run --engine slurm `+job+`'`, 1, "cannot see", "/private/")
	}
}

// The dead node's task goes on until its copy has started, and then both commit.
func testSlurmNodeDies(t *testing.T) {
	s := newSandbox(t)
	t.Cleanup(func() {
		if out, err := exec.Command(testenv.RepoPath("scripts", "slurm.sh"), "start").CombinedOutput(); err != nil {
			t.Errorf("restarting the node: %v\n%s", err, out)
		}
	})
	s.want(waiting+`seq 800 > n
		mrfs run n --lines 100 -o out -o side=side --engine slurm --retries 0 --map '
			if [ $SLURMD_NODENAME = n2 ]; then
				echo $$ >> pids; echo $MRFS_TASK >> stalled
				while [ ! -e copied ] && [ -e n ]; do sleep 0.05; done
			else
				until [ -s stalled ]; do sleep 0.05; done
				if grep -q $MRFS_TASK stalled; then touch copied; fi
			fi
			echo reporter:counter:g,tasks,1 >&2; tee $MRFS_OUT/side/copy' 2> log &
		await test -s stalled; kill -9 $(cat "$MRFS_SLURM_DIR/n2.pid")
		wait $! || { cat log >&2; false; }
		await gone pids; test -e copied; cat out/part-* | cmp - n; cat side/copy-* | cmp - n
		grep -c -e 'was requeued' -e 'g,tasks  *8$' log; find out side -mindepth 1 -type d`, "2\n")
}
