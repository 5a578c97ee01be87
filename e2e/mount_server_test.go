package e2e

import (
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"mrfs/internal/testing/testenv"
)

func TestNoChildInheritsTheFUSEDevice(t *testing.T) {
	t.Parallel()
	eachUser(t, func(_ *testing.T, s *sandbox) {
		s.want(`
			mrfs mount mnt --reducers 1 --combiner "ls -l /proc/self/fd > $PWD/inherited; cat"
			printf 'a\t1\n' > mnt/shuffle/map/x
			cat mnt/shuffle/reduce/*
			mrfs unmount mnt
			grep -c ' 0 -> \|/dev/fuse' inherited`, "a\t1\n1\n")
	})
}

func TestAStoppedServer(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	eachUser(t, func(t *testing.T, s *sandbox) {
		t.Parallel()
		s.sh(`mrfs mount mnt -o out; echo a > mnt/out/main/f; pid=` + serverPID + `; echo $pid > pid; kill -STOP $pid`)
		s.wantError(`mrfs mount mnt -o other`, 1, "mounted already")
		s.want(`
			mrfs sync mnt 2> said &
			until grep -q "stopped.*kill -CONT $(cat pid)" said; do sleep 0.05; done
			kill -CONT $(cat pid); wait $!
			kill -STOP $(cat pid)
			mrfs unmount mnt 2> said &
			until grep -q 'stopped.*--abort' said; do sleep 0.05; done
			kill -KILL $!; wait $! 2> /dev/null || true
			mrfs unmount --abort mnt 2>&1 | grep -c 'stopped; waking it'
			ls -A mnt; test ! -e out/f`, "1\n")
	})
}

// A debugger's hold on a process is one that SIGCONT does not end.
func TestAbortKillsAServerThatStaysSilent(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	needRoot(t)
	eachUser(t, func(t *testing.T, s *sandbox) {
		t.Parallel()
		pid := strings.TrimSpace(s.sh(`mrfs mount mnt -o out --atomic; echo a > mnt/out/main/f; pid=` + serverPID + `; echo $pid`))
		holdThreads(t, pid)
		r := s.try(`mrfs unmount --abort mnt`)
		if r.status != 1 || !strings.Contains(r.stderr, "will be killed") || !strings.Contains(r.stderr, "nothing was committed") {
			t.Errorf("unmount --abort: %+v", r)
		}
		s.want(`ls -A mnt; test ! -e out/_SUCCESS`, "")
	})
}

// holdThreads stops each thread of a process, as a debugger does, until the test ends.
func holdThreads(t *testing.T, pid string) {
	t.Helper()
	runtime.LockOSThread() // the tracer is this thread, which ends with the test
	held := map[string]bool{}
	for more := true; more; {
		threads, err := os.ReadDir("/proc/" + pid + "/task")
		must(t, err)
		more = false
		for _, thread := range threads {
			if held[thread.Name()] {
				continue
			}
			held[thread.Name()], more = true, true
			id, err := strconv.Atoi(thread.Name())
			must(t, err)
			must(t, unix.PtraceSeize(id))
			must(t, unix.PtraceInterrupt(id))
			_, err = unix.Wait4(id, nil, unix.WALL, nil)
			must(t, err)
		}
	}
}

func TestUnmountSaysWhichWriterItWaitsFor(t *testing.T) {
	t.Parallel()
	eachUser(t, func(t *testing.T, s *sandbox) {
		t.Parallel()
		s.want(`
			mrfs mount mnt -o out
			exec 3> mnt/out/main/f; sleep 600 & writer=$!; exec 3>&-
			mrfs unmount mnt 2> said &
			until grep -q "waiting for output files to be closed.*(pid $writer)" said; do sleep 0.05; done
			kill $writer; wait $!; ls out`, "_SUCCESS\nf\n")
	})
}
