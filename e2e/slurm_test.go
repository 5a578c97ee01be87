package e2e

import (
	"os/exec"
	"testing"

	"mrfs/internal/testenv"
)

// queue gives scripts `queued`, which lists the jobs submitted from the sandbox
// under its own comment, and `drained`.
const queue = waiting + `
slurm=(--engine slurm --engine-arg "--comment=$PWD")
queued() { squeue --noheader --format='%F %k' | awk -v dir="$PWD" '$2 == dir { print $1 }'; }
drained() { [ -z "$(queued)" ]; }
waiting() { ! drained; }
`

func TestSlurmToStdout(t *testing.T) {
	s := newSlurmSandbox(t)
	s.want(`seq 8 > n; mrfs run n --lines 1 -j 1 --engine slurm --engine-arg=--nodelist=n2 --map 'echo $(cat) $SLURMD_NODENAME' | xargs; ls -A`,
		"1 n2 2 n2 3 n2 4 n2 5 n2 6 n2 7 n2 8 n2\nn\n")
	s.wantError(`mrfs run n --engine slurm --engine-arg=--partition=absent`, 1, "sbatch", "partition")
}

func TestSlurmJobEndsWithTheRunner(t *testing.T) {
	for _, signal := range []string{"INT", "KILL"} {
		newSlurmSandbox(t).want(queue+`seq 9 > n
			mrfs run n --lines 1 -o out "${slurm[@]}" --map 'echo $$ >> pids; sleep 600' &
			await test -s pids; kill -`+signal+` $!; ! wait $!
			await drained; await gone pids; find . -name _SUCCESS`, "")
	}
}

func TestSlurmJobCancelledWhilePending(t *testing.T) {
	s := newSlurmSandbox(t)
	s.wantError(queue+`seq 9 > n; mrfs run n -o out "${slurm[@]}" --engine-arg=--hold &
		await waiting; scancel $(queued); wait $!`, 1, "cancelled")
	s.want(`ls`, "n\n")
}

// A mount namespace gives the runner a directory that the nodes do not see.
func TestSlurmPathsThatNodesCannotSee(t *testing.T) {
	s := newSlurmSandbox(t)
	if s.try(`mkdir private; seq 9 > n; unshare --mount mount -t tmpfs none private`).status != 0 {
		testenv.Missing(t, "this test needs a mount namespace")
	}
	for _, job := range []string{"private/n -o out", "n -o private/out", "n -o out -o side=private/side"} {
		s.wantError(`unshare --mount sh -c 'mount -t tmpfs none private; cp n private; mrfs run --engine slurm `+job+`'`, 1, "cannot see", "/private/")
	}
}

// The dead node's task goes on until its copy has started, and then both commit.
func TestSlurmNodeDiesWithItsTasksRunning(t *testing.T) {
	s := newSlurmSandbox(t)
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
			elif grep -qs $MRFS_TASK stalled; then touch copied; fi
			echo reporter:counter:g,tasks,1 >&2; tee $MRFS_OUT/side/copy' 2> log &
		await test -s stalled; kill -9 $(cat "$MRFS_SLURM_DIR/n2.pid")
		wait $! || { cat log >&2; false; }
		await gone pids; test -e copied; cat out/part-* | cmp - n; cat side/copy-* | cmp - n
		grep -c -e NODE_FAIL -e 'g,tasks  *8$' log; find out side -mindepth 1 -type d`, "2\n")
}
