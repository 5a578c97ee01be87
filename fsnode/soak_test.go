package fsnode_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"mrfs/fsnode"
	"mrfs/internal/testing/testenv"
	"mrfs/split"
	"mrfs/store"
)

// The shell starts outside the mount, as its server is this process.
func bash(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "-ec", script)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// openFiles counts the descriptors of files under dir, be they unlinked.
func openFiles(dir string) (n int) {
	links, _ := filepath.Glob("/proc/self/fd/*")
	for _, link := range links {
		if target, _ := os.Readlink(link); strings.HasPrefix(target, dir) {
			n++
		}
	}
	return n
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // which empties the pools
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// eventually allows for the kernel, which releases a file after close has returned.
func eventually(condition func() bool) bool {
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func TestReadingLeaksNothing(t *testing.T) {
	testenv.NeedFUSE(t)
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	dir := t.TempDir()
	bash(t, dir, `mkdir mnt data; cd data; seq -f %099g 4000 > plain; gzip -k plain; sed 's/$/\r/' plain > crlf; head -c -9 plain.gz > cut.gz`)
	plan, err := split.NewPlan(store.Local{}, []split.Input{{Name: "main", Paths: []split.Path{{Glob: dir + "/data", MayBeLiteral: true}}}})
	if err != nil {
		t.Fatal(err)
	}
	server, err := fsnode.Mount(dir+"/mnt", fsnode.Config{Plan: plan, Opener: split.NewOpener(store.Local{}, nil), Tmp: dir, CacheSize: 256 << 10})
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := server.Unmount(); err != nil || !eventually(func() bool { return openFiles(dir) == 0 }) {
			t.Errorf("after the unmount, %d files are open; %v", openFiles(dir), err)
		}
	}()

	// Reads that finish, that are abandoned and that fail; none from the kernel's cache.
	const round = `cd mnt; for _ in {1..6}; do
		for f in in/main/*; do dd if=$f iflag=direct bs=1M; dd if=$f iflag=direct bs=4K skip=70 count=1; done || :
		cat records/main/*/{1,3999,4001} meta/main/* meta/status.json || :
	done > /dev/null 2>&1`
	bash(t, dir, round)
	const cacheAndIdleCursors = 5
	goroutines, heap := runtime.NumGoroutine(), liveHeap()
	bash(t, dir, round+"; cd ..; "+round)
	// go-fuse keeps a few readers of requests, each with a buffer of 1 MiB.
	spare := func() int { return max(runtime.NumGoroutine()-goroutines, 0) }
	if !eventually(func() bool {
		return openFiles(dir) <= cacheAndIdleCursors && spare() <= 16 && liveHeap()-heap < int64(2+spare())<<20
	}) {
		t.Errorf("%d files are open; goroutines grew by %d, and the heap by %d", openFiles(dir), spare(), liveHeap()-heap)
	}
	if counters := server.Counters(); counters["splits_opened"] < 100 || counters["errors"] == 0 {
		t.Errorf("the reads did not reach the server: %v", counters)
	}
}
